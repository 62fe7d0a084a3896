/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What follows a delivery with a lease: acks, retries, death and revival. */
#ifndef TIMEWHEEL_LEASES_H
#define TIMEWHEEL_LEASES_H

#include "request.h"
#include "timer.h"

void tw_lease_grant(struct tw_engine *engine, struct tw_timer *timer, u64 periods, u32 attempt);
void tw_leases_run_out(struct tw_engine *engine, int budget);
void tw_lease_hold_back(struct tw_engine *engine, struct tw_timer *timer, u64 tick);

/* @timer is the one that @request names, or NULL. */
int tw_lease_settle(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request);
int tw_lease_revive(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request);
void tw_lease_restore(struct tw_engine *engine, struct tw_timer *timer, s64 due,
		      const struct tw_request *request);
void tw_lease_resume(struct tw_engine *engine, struct tw_timer *timer, u64 receipt, s64 until);

/* The tick at which a reader loses this timer, or the one that it replaced; 0 if none has it. */
static inline u64 tw_lease_running_until(const struct tw_engine *engine,
					 const struct tw_timer *timer)
{
	u64 tick = timer->entry.tick;

	return tw_timer_is(timer, TW_HAS_RECEIPT | TW_LAST) && tick > engine->now_tick ? tick : 0;
}

/* False while the last rings are known to be empty. */
static inline bool tw_leases_may_run_out(const struct tw_engine *engine)
{
	const struct tw_rings *rings = engine->last_rings;

	return rings && (rings->next != TW_NEVER || rings->due.first);
}

#endif
