/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fetching into the cache the timers that a batch of requests will touch. */
#ifndef TIMEWHEEL_PREFETCH_H
#define TIMEWHEEL_PREFETCH_H

#include "timer.h"

/* For at most TW_CHUNK @requests, each with its entry in @lookups. */
void tw_prefetch_timers(const struct tw_engine *engine, const struct timewheel_request *requests,
			const struct tw_lookup *lookups, size_t count);

#endif
