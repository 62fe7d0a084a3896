// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "prefetch.h"

/* In a large index, hashes in one chain have one remainder by this. Few others in a batch do. */
#define CHAIN_CLASSES	(32 * TW_INDEX_ABREAST)

/* A timer's first link and its last may lie in different cache lines. @timer may be NULL. */
static __always_inline void prefetch_links(const struct tw_timer *timer)
{
	prefetch(timer);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): C has no offsets from NULL */
	prefetch((void *)((unsigned long)timer + offsetof(struct tw_timer, node.next)));
}

/* The choice is made by an index, as a compiler might otherwise branch. */
static __always_inline void advance(struct tw_lookup *lookup, struct tw_timer *timer, bool passes)
{
	u32 *links[] = { lookup->link, &timer->node.next };

	lookup->link = links[passes];
	lookup->passed += passes;
}

/* A set only adds to the end of a chain, but another request may take out a later one's link. */
static void restart_unsafe_lookups(const struct tw_index *index,
				   const struct timewheel_request *requests,
				   struct tw_lookup *lookups, size_t count)
{
	unsigned long may_shorten[BITS_TO_LONGS(CHAIN_CLASSES)] = {};
	size_t i;

	for (i = 0; i < count; i++) {
		u32 class = lookups[i].hash % CHAIN_CLASSES;

		if (unlikely(may_shorten[class / BITS_PER_LONG] & BIT(class % BITS_PER_LONG)))
			lookups[i] = tw_index_look_up(index, requests[i].id);
		if (requests[i].op != TIMEWHEEL_OP_SET)
			__set_bit(class, may_shorten);
	}
}

/*
 * Walks the chains side by side, so that the misses of each step overlap. A walk
 * is written down whether or not it goes on, since a branch could not be predicted.
 */
void tw_prefetch_timers(const struct tw_engine *engine, const struct timewheel_request *requests,
			struct tw_lookup *lookups, size_t count)
{
	/* A copy, which stays in registers. */
	const struct tw_refs refs = { engine->refs.stride, { engine->refs.directory.words } };
	struct tw_timer *walks[TW_INDEX_ABREAST], *found[TW_INDEX_ABREAST + 1];
	struct tw_lookup *owners[TW_INDEX_ABREAST];
	size_t i, walking, kept = 0, nr_found = 0;
	u64 ids[TW_INDEX_ABREAST];

	for (i = 0; i < count; i++) {
		u32 first = *lookups[i].link;

		walks[kept] = tw_deref(&refs, first);
		ids[kept] = requests[i].id;
		owners[kept] = &lookups[i];
		prefetch_links(walks[kept]);
		kept += !!first;
	}
	while ((walking = kept)) {
		for (i = 0, kept = 0; i < walking; i++) {
			struct tw_timer *timer = walks[i];
			bool is_it = timer->node.id == ids[i];
			u32 next = timer->node.next & (is_it - 1U);

			if (TW_LOOKUPS_ADVANCE)
				advance(owners[i], timer, !is_it);
			found[nr_found] = timer;
			nr_found += is_it;
			walks[kept] = tw_deref(&refs, next);
			ids[kept] = ids[i];
			owners[kept] = owners[i];
			prefetch_links(walks[kept]);
			kept += !!next;
		}
	}
	for (i = 0; i < nr_found; i++) {
		if (requests->op == TIMEWHEEL_OP_SET)	/* the first stands for all */
			prefetch(&found[i]->data);
		else
			prefetch(tw_block_of(found[i]));
		prefetch(tw_deref(&refs, found[i]->entry.link.next));
		prefetch(tw_deref(&refs, found[i]->entry.link.prev));
	}
	if (TW_LOOKUPS_ADVANCE)
		restart_unsafe_lookups(&engine->index, requests, lookups, count);
}
