/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Where a timer that no reader has waits: for its deadline, a retry or its next period. */
#ifndef TIMEWHEEL_WAITING_H
#define TIMEWHEEL_WAITING_H

#include "timer.h"

/* Before any deadline, with room to add a clock's offset. */
#define TW_LONG_AGO	(S64_MIN / 2)

void tw_wait_for_deadline(struct tw_engine *engine, struct tw_timer *timer, s64 due,
			  unsigned int kept);
void tw_wait_for_period_after(struct tw_engine *engine, struct tw_timer *timer, s64 moment,
			      u64 periods_tried);
void tw_wait_after_extra(struct tw_engine *engine, struct tw_timer *timer);

/* @timer is the one that @request names, or NULL. A move's @when is on the clock of its @flags. */
int tw_move_check(const struct tw_timer *timer, const struct timewheel_request *request);
void tw_move(struct tw_engine *engine, struct tw_timer *timer, s64 when, unsigned int flags);
int tw_run_now(struct tw_engine *engine, struct tw_timer *timer,
	       const struct timewheel_request *request);

#endif
