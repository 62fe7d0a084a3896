// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "query.h"

void tw_query_status(const struct tw_engine *engine, u32 kind, struct timewheel_status *status)
{
	struct timewheel_counters *counters = &status->counters;

	*status = (struct timewheel_status){
		.instance = engine->instance,
		.kind = kind,
		.settings = engine->settings,
		.counters = engine->counters,
	};
	counters->due = tw_rings_due_count(engine->rings);
	counters->leased = engine->receipts - engine->rings->due_tally.by_receipt[true];
	counters->pending = engine->index.count - counters->due - counters->leased;
}

static void describe(const struct tw_engine *engine, s64 caller_offset,
		     const struct tw_timer *timer, struct timewheel_timer *out)
{
	*out = (struct timewheel_timer){
		.id = timer->node.id,
		.data = timer->data,
		.deadline_ns = timer->deadline + caller_offset,
		.period_ns = timer->period,
		.state = timer->entry.has_receipt ? TIMEWHEEL_STATE_LEASED :
						    TIMEWHEEL_STATE_PENDING,
		.attempt = timer->entry.has_receipt ? timer->lease->attempt : 0,
	};
	if (tw_rings_is_due(engine->rings, &timer->entry))
		out->state = TIMEWHEEL_STATE_DUE;
	tw_rings_locate(engine->rings, &timer->entry, &out->slot, &out->rounds);
}

/* Fills in @out for the id that it holds. */
int tw_query_timer(const struct tw_engine *engine, s64 caller_offset, struct timewheel_timer *out)
{
	struct tw_index_node *node = *tw_index_find(tw_index_bucket(&engine->index, out->id),
						    out->id);

	if (!node)
		return -ENOENT;
	describe(engine, caller_offset, container_of(node, struct tw_timer, node), out);
	return 0;
}

/*
 * Goes by the pool, not the index. Ids in hash order would give away which of
 * them collide, and would all land in a few chains if set again in that order.
 */
unsigned int tw_query_list(const struct tw_engine *engine, s64 caller_offset, u64 *cursor,
			   struct timewheel_timer *out, unsigned int most)
{
	void *timers[TW_LIST_CHUNK];
	unsigned int found, i;

	found = tw_pool_walk(&engine->pool, cursor, timers, min_t(u32, most, TW_LIST_CHUNK));
	for (i = 0; i < found; i++)
		describe(engine, caller_offset, timers[i], &out[i]);
	return found;
}
