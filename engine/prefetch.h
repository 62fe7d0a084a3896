/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Looking up a batch of requests at once, so that their cache misses overlap. */
#ifndef TIMEWHEEL_PREFETCH_H
#define TIMEWHEEL_PREFETCH_H

#include "timer.h"

void tw_prefetch_timers(const struct tw_engine *engine, const struct timewheel_request *requests,
			struct tw_lookup *lookups, size_t count);

/*
 * Fills in @lookups for at most TW_INDEX_ABREAST @requests. They stay right while those are
 * applied in order, until the engine is turned or fitted or its index gets a block.
 */
static __always_inline void tw_look_up_batch(const struct tw_engine *engine,
					     const struct timewheel_request *requests,
					     struct tw_lookup *lookups, size_t count)
{
	const struct timewheel_request *request, *end = requests + count;
	struct tw_lookup *lookup = lookups;

	for (request = requests; request < end; request++, lookup++) {
		*lookup = tw_index_look_up(&engine->index, request->id);
		prefetch(lookup->link);
	}
	if (tw_index_is_large(&engine->index))
		tw_prefetch_timers(engine, requests, lookups, count);
}

#endif
