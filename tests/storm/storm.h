/* SPDX-License-Identifier: MIT */
#ifndef STORM_H
#define STORM_H

#include <err.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <timewheel.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define require(condition) do {							\
	if (!(condition))							\
		errx(1, "%s:%d: %s (errno %d)", __FILE__, __LINE__, #condition, errno); \
} while (0)

static inline unsigned int below(unsigned int *seed, unsigned int limit)
{
	return rand_r(seed) % limit;
}

/* ledger.c: several processes and threads on one wheel, with every timer accounted for */
struct ledger;
struct ledger *ledger_new(struct timewheel *wheel, bool with_clearing);
void ledger_work(struct ledger *ledger, int process, unsigned int seed);
void ledger_stop(struct ledger *ledger);
uint64_t ledger_balance(struct ledger *ledger);
#define LEDGER_PROCESSES 2

/* chaos.c: random records, text and ioctls, until the process is killed */
void chaos_work(unsigned int seed, atomic_ulong *calls);

#endif
