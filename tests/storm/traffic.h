/* SPDX-License-Identifier: MIT */
/* What traffic.c shares with its writers and readers. */
#ifndef STORM_TRAFFIC_H
#define STORM_TRAFFIC_H

#include "storm.h"

#define CLOSING_ID	UINT64_MAX

struct traffic {
	struct calls calls;
	struct ledger *ledger;
	uint32_t clock, kind;
	bool with_clearing, with_limits;
	atomic_bool stopping, closed;
	atomic_int writing;	/* processes */
	atomic_uint events;
	int closed_fd;
};

struct worker {
	struct traffic *traffic;
	int process;
	unsigned int seed;
};

/* Up to a second, with every order of magnitude as likely. */
static inline uint64_t any_duration(unsigned int *seed)
{
	return below(seed, 1U << below(seed, 21)) * 1000ULL;
}

/* writer.c */
void *writer_work(void *worker);
void writer_scatter(struct traffic *traffic);
int writer_set_new(struct traffic *traffic, uint64_t id, uint64_t delay);

/* reader.c */
void *reader_work(void *worker);

#endif
