/* SPDX-License-Identifier: MIT */
/*
 * The timers that every facility is given. Each pass over them has a process of
 * its own, so that no facility needs code to tear itself down.
 */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "bench.h"

#define LEAST_DELAY_NS	(600 * SECOND)
#define DELAY_RANGE_NS	(1200 * SECOND)
/* In a wheel, this takes as many moves as 10 to 30 minutes do. */
#define EXPIRY_AHEAD_NS	(40 * SECOND)

struct run {
	const struct facility *facility;
	size_t timers;
	bool icount, in_user_space;
	struct operation *first, *again;	/* the same timers in another order */
	double *totals;				/* NR_COSTS of them, shared with the passes */
};

/* A short run would show the kernel's occasional work of its own, so its best round counts. */
static inline int rounds_for(size_t timers)
{
	return timers < 1000000 ? 3 : 1;
}

static inline operate_fn *step_of(const struct facility *facility, enum cost step)
{
	return step == SET_COST ? facility->set :
	       step == RESET_COST ? facility->reset : facility->cancel;
}

uint64_t random_below(uint64_t limit);
void *shared(size_t bytes);

struct run prepare(const struct facility *facility, size_t timers, bool sequential);
void release(struct run *run);
void shuffle(struct operation *operations, size_t count);
void choose_delays(struct operation *operations, size_t count, int64_t least, int64_t range);

void in_child(void (*pass)(const struct run *), const struct run *run);
void warm_up(const struct facility *facility);

/* These return how long they took. */
int64_t apply(operate_fn *operate, const struct operation *operations, size_t count);
int64_t collect(const struct facility *facility, size_t count);

/* costs.c */
void improve_costs(const struct run *run, double best[NR_COSTS]);

/* perf sorts its samples by the name that the process had. */
void name_samples(const char *name);

#endif
