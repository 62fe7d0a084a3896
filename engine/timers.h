/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rules for timers: set, cancel, ack, delivery, periods and leases. */
#ifndef TIMEWHEEL_TIMERS_H
#define TIMEWHEEL_TIMERS_H

#include "engine.h"

/* Not an error: give the engine a block, and try again. */
#define TW_NEEDS_MEMORY	1

/* Other clocks less the engine's. */
struct tw_offsets {
	s64 caller;	/* the wheel's clock as the caller sees it */
	s64 wall;
};

int tw_timers_submit(struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *requests, unsigned int count,
		     unsigned int *applied);
bool tw_timers_clear_some(struct tw_engine *engine, u64 *cursor);

/* Both in one frame, so that nothing can come between them. */
unsigned int tw_timers_peek(const struct tw_engine *engine, s64 caller_offset,
			    struct timewheel_event *events, unsigned int most);
void tw_timers_deliver(struct tw_engine *engine, unsigned int count);

#endif
