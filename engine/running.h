/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The leases that run: how many, and since when. A timer has no room for the time of its
 * delivery, so receipts count time, and each tells when it was given.
 */
#ifndef TIMEWHEEL_RUNNING_H
#define TIMEWHEEL_RUNNING_H

#include "timer.h"

/* A receipt for each 256 ns. From a random start in their first quarter they last 200 years. */
#define TW_RECEIPT_SHIFT	8
#define TW_COHORTS		24

/* Leases that began at about one time. */
struct tw_cohort {
	s64 first, last;
	u32 count;
};

struct tw_running {
	u32 holding_back;	/* those whose timer has been replaced */
	u32 nr_cohorts;
	s64 inherited_at;	/* stands for the start of those that an earlier engine granted */
	struct tw_cohort cohorts[TW_COHORTS];	/* oldest first, with no overlap */
};

/* For a timer in the lease rings: just after it has joined them, and just before it leaves. */
void tw_running_add(struct tw_engine *engine, const struct tw_timer *timer);
void tw_running_remove(struct tw_engine *engine, const struct tw_timer *timer);
void tw_running_describe(const struct tw_engine *engine, struct timewheel_counters *counters);

static inline u64 tw_next_receipt(const struct tw_engine *engine)
{
	return max_t(u64, engine->last_receipt + 1,
		     engine->first_receipt + (engine->now >> TW_RECEIPT_SHIFT));
}

/* Returns -1 for another engine's. After a burst of deliveries it may lie a little ahead. */
static inline s64 tw_receipt_time(const struct tw_engine *engine, u64 receipt)
{
	if (receipt < engine->first_receipt || receipt > engine->last_receipt)
		return -1;
	return (receipt - engine->first_receipt) << TW_RECEIPT_SHIFT;
}

#endif
