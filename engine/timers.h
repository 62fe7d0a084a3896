/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests: their checks, and the rules for setting and cancelling. */
#ifndef TIMEWHEEL_TIMERS_H
#define TIMEWHEEL_TIMERS_H

#include "request.h"

/* Other clocks less the engine's. */
struct tw_offsets {
	s64 caller;	/* the wheel's clock as the caller sees it */
	s64 wall;
};

/* Each returns 0, a refusal, or a need for a block. */
int tw_timers_submit(struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *requests, unsigned int count,
		     unsigned int *applied);
int tw_timers_submit_one(struct tw_engine *engine, const struct tw_offsets *offsets,
			 const struct timewheel_request *request);
int tw_timers_apply(struct tw_engine *engine, const struct tw_offsets *offsets,
		    struct tw_request *request);

bool tw_timers_clear_some(struct tw_engine *engine, u64 *cursor);

#endif
