/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rate and max_running. Both only keep due events from being shown, so those stay in order. */
#ifndef TIMEWHEEL_THROTTLE_H
#define TIMEWHEEL_THROTTLE_H

#include "state.h"

#define TW_BURSTS	64

/*
 * Deliveries that came close together. All count as made with the last of them. That errs
 * on the safe side, by a 62nd of the rate at most, and lets any rate have the same memory.
 */
struct tw_burst {
	s64 last;
	u32 count;
};

struct tw_throttle {
	u32 max_running, rate;	/* either may be 0 */
	u64 rate_ns;
	u32 used;		/* by all the bursts */
	u32 oldest, nr_bursts;	/* in the ring below */
	s64 newest_began;
	struct tw_burst bursts[TW_BURSTS];
};

/* These are for an engine that has a throttle. */
u32 tw_throttle_allowance(const struct tw_engine *engine);
void tw_throttle_count(struct tw_engine *engine, u32 deliveries, s64 when);
u64 tw_throttle_idle_ns(const struct tw_engine *engine);
void tw_throttle_update(struct tw_engine *engine);
s64 tw_throttle_next_change(const struct tw_engine *engine);

/* For when time has passed, or a lease has begun or ended. */
static inline void tw_throttle_review(struct tw_engine *engine)
{
	if (unlikely(engine->throttle))
		tw_throttle_update(engine);
}

/* How many of the due events may be delivered now. */
static inline u32 tw_throttle_passable(const struct tw_engine *engine)
{
	u32 due = tw_rings_due_count(engine->rings);

	return unlikely(engine->throttle) ? min(due, tw_throttle_allowance(engine)) : due;
}

static inline bool tw_throttle_has_room_to_run(const struct tw_engine *engine)
{
	return !engine->throttle || !engine->throttle->max_running ||
	       engine->leases < engine->throttle->max_running;
}

#endif
