/* SPDX-License-Identifier: MIT */
/* What was promised of each job, and what became of it. A broken promise ends the program. */
#ifndef TESTS_KILLS_LEDGER_H
#define TESTS_KILLS_LEDGER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <timewheel.h>

#define MS	((int64_t)TIMEWHEEL_MILLISECOND)

enum promise { MAY_RUN, MUST_RUN, MUST_NOT_RUN };

/* One set. Its number is the job's data. */
struct entry {
	struct entry *first;	/* the first set of its key */
	int64_t earliest;
	size_t payload_size;
	enum promise promise;
	atomic_int runs;
	atomic_int running;	/* in the first entry, for all of that key */
};

int64_t now(void);

/* @first is NULL for a new key. Returns the result of the set. */
int ledger_set(struct timewheel *wheel, struct entry **entry, struct entry *first, int64_t delay,
	       size_t payload_size);
void ledger_cancel(struct timewheel *wheel, struct entry *entry);
struct entry *ledger_begin_run(const struct timewheel_job *job);
void ledger_end_run(struct entry *entry);
/* Once the wheel is empty. */
void ledger_close(void);

#endif
