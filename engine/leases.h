/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What follows a delivery with a lease: acks, retries, death and revival. */
#ifndef TIMEWHEEL_LEASES_H
#define TIMEWHEEL_LEASES_H

#include "request.h"
#include "timer.h"

void tw_lease_grant(struct tw_engine *engine, struct tw_timer *timer, u64 periods, u32 attempt);
int tw_leases_run_out(struct tw_engine *engine, int budget);
void tw_lease_hold_back(struct tw_engine *engine, struct tw_timer *timer, u64 tick);

/* @timer is the one that @request names, or NULL. */
int tw_lease_settle(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request, struct tw_request *full);
int tw_lease_ack(struct tw_engine *engine, struct tw_timer *timer, u32 *link,
		 struct tw_request *request);
int tw_lease_revive(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request);
void tw_lease_restore(struct tw_engine *engine, struct tw_timer *timer, s64 due,
		      struct tw_request *request);
void tw_lease_resume(struct tw_engine *engine, struct tw_timer *timer, u64 receipt, s64 until);

/* The tick at which a reader loses this timer, or the one that it replaced; 0 if none has it. */
static inline u64 tw_lease_running_until(const struct tw_engine *engine,
					 const struct tw_timer *timer)
{
	u64 tick = timer->entry.tick;

	return tw_timer_is(timer, TW_IN_LEASE) && tick > engine->now_tick ? tick : 0;
}

/* False while the lease rings are known to be empty. */
static inline bool tw_leases_may_run_out(const struct tw_engine *engine)
{
	const struct tw_rings *rings = engine->lease_rings;

	return rings && (rings->next != TW_NEVER || rings->due.first);
}

/* Every lease that ended before this tick has been dealt with. For when some may run out. */
static inline u64 tw_leases_reached(const struct tw_engine *engine)
{
	const struct tw_rings *rings = engine->lease_rings;

	return rings->due.first ? tw_timer_at(engine, rings->due.first)->entry.tick : rings->hand;
}

#endif
