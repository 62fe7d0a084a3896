/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What follows a delivery on a wheel with a lease: acks, retries, death and revival. */
#ifndef TIMEWHEEL_LEASES_H
#define TIMEWHEEL_LEASES_H

#include "request.h"
#include "timer.h"

void tw_lease_grant(struct tw_engine *engine, struct tw_timer *timer, u64 periods, u32 attempt);
void tw_leases_run_out(struct tw_engine *engine, int budget);

/* @timer is the one that @request names, or NULL. */
int tw_lease_settle(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request);
int tw_lease_revive(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request);
void tw_lease_restore(struct tw_engine *engine, struct tw_timer *timer, s64 due,
		      const struct tw_request *request);

#endif
