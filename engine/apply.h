/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests: their checks, and the rules for setting and cancelling. */
#ifndef TIMEWHEEL_APPLY_H
#define TIMEWHEEL_APPLY_H

#include "request.h"

/* Other clocks less the engine's. */
struct tw_offsets {
	s64 caller;	/* the wheel's clock as the caller sees it */
	s64 wall;
};

/* Each returns 0, a refusal, or a need for memory (see TW_NEEDS_TIMER). */
int tw_apply(struct tw_engine *engine, const struct tw_offsets *offsets,
	     struct tw_request *request);
int tw_apply_jobs(struct tw_engine *engine, const struct tw_offsets *offsets,
		  struct tw_request *requests, unsigned int count, unsigned int *applied);
/* The same rules, compiled apart for records with no key or payload: the fast path. */
int tw_apply_plain(struct tw_engine *engine, const struct tw_offsets *offsets,
		   const struct timewheel_request *request);
int tw_apply_batch(struct tw_engine *engine, const struct tw_offsets *offsets,
		   const struct timewheel_request *requests, unsigned int count,
		   unsigned int *applied);
int tw_apply_looked_up(struct tw_engine *engine, const struct tw_offsets *offsets,
		       const struct timewheel_request *requests, const struct tw_lookup *lookups,
		       unsigned int count, unsigned int *applied);

struct tw_timer;

/* @link, in the index, holds its reference. */
void tw_cancel(struct tw_engine *engine, struct tw_timer *timer, u32 *link, u32 cause);

#endif
