/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking at a wheel and its timers. */
#ifndef TIMEWHEEL_QUERY_H
#define TIMEWHEEL_QUERY_H

#include "engine.h"

/* Descriptions are larger than requests, and share the stack's limit. */
#define TW_LIST_CHUNK	(TW_CHUNK / 2)

void tw_query_status(const struct tw_engine *engine, u32 kind, struct timewheel_status *status);
int tw_query_timer(const struct tw_engine *engine, s64 caller_offset, struct timewheel_timer *out);
unsigned int tw_query_list(const struct tw_engine *engine, s64 caller_offset, u64 *cursor,
			   struct timewheel_timer *out, unsigned int most);

#endif
