/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Timers that follow a calendar; see struct timewheel_series. The rule is only
 * stored and compared. Readers that understand it say when the next event is.
 */
#ifndef TIMEWHEEL_SERIES_H
#define TIMEWHEEL_SERIES_H

#include "bodies.h"

/* @timer is the one that @request names, or NULL. */
bool tw_series_is_running(const struct tw_timer *timer, const struct tw_request *request);
void tw_series_replace_body(struct tw_engine *engine, struct tw_timer *timer,
			    struct tw_request *request);
int tw_series_plan(struct tw_engine *engine, struct tw_timer *timer,
		   const struct tw_request *request);

bool tw_series_needs_plan(const struct tw_engine *engine, const struct tw_timer *timer,
			  const void *reader);
void tw_series_go_on(struct tw_engine *engine, struct tw_timer *timer);
void tw_series_abandon(struct tw_engine *engine, struct tw_timer *timer, s64 moment);
void tw_series_discount(struct tw_timer *timer, u64 count);

#endif
