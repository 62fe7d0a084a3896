// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "prefetch.h"

/*
 * Walks the chains side by side, so that the misses of each step overlap. A walk
 * is written down whether or not it goes on, since a branch could not be predicted.
 */
void tw_prefetch_timers(const struct tw_engine *engine, const struct timewheel_request *requests,
			const struct tw_lookup *lookups, size_t count)
{
	struct walk {
		const struct tw_timer *timer;
		u64 id;
	} walks[TW_CHUNK + 1];
	const struct tw_timer *found[TW_CHUNK + 1];
	size_t i, kept = 0, nr_found = 0;

	for (i = 0; i < count; i++) {
		u32 first = *lookups[i].bucket;

		walks[kept] = (struct walk){ tw_timer_at(engine, first), requests[i].id };
		prefetch(&walks[kept].timer->node);
		kept += !!first;
	}
	while ((count = kept)) {
		for (i = 0, kept = 0; i < count; i++) {
			struct walk walk = walks[i];
			bool is_it = walk.timer->node.id == walk.id;
			u32 next = is_it ? TW_NONE : walk.timer->node.next;

			found[nr_found] = walk.timer;
			nr_found += is_it;
			walks[kept] = (struct walk){ tw_timer_at(engine, next), walk.id };
			prefetch(&walks[kept].timer->node);
			kept += !!next;
		}
	}
	for (i = 0; i < nr_found; i++) {
		prefetch(&found[i]->data);
		if (requests->op != TIMEWHEEL_OP_SET)	/* the first stands for all */
			prefetch(tw_block_of(found[i]));
		prefetch(tw_timer_at(engine, found[i]->entry.link.next));
		prefetch(tw_timer_at(engine, found[i]->entry.link.prev));
	}
}
