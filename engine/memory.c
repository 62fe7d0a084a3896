// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "bodies.h"
#include "failures.h"
#include "memory.h"
#include "throttle.h"
#include "wall.h"

/* Against a budget, in which moving an entry between rings costs 1. */
#define COMPACT_COST	26

/* The slots come with the first timer, so that an empty wheel is small. */
static size_t slot_bytes(const struct tw_engine *engine)
{
	return tw_rings_slot_bytes(engine->settings.slots, tw_last_tick(&engine->settings));
}

/* These two take NULL or no bytes for nothing, and return whether there was something. */
static bool spend_block(struct tw_engine *engine, void *block)
{
	if (block)
		tw_engine_spend_block(engine, block);
	return block;
}

static bool spend_array(struct tw_engine *engine, struct tw_array array)
{
	if (array.bytes)
		tw_engine_spend(engine, array.memory, array.bytes);
	return array.bytes;
}

static void shrink_directory(struct tw_engine *engine, struct tw_directory *directory)
{
	while (spend_array(engine, tw_directory_shrink(directory)))
		;
}

/* With no timer, the blocks' numbers can start afresh. */
static void spend_empty_pool(struct tw_engine *engine)
{
	while (spend_block(engine, tw_pool_take_block(&engine->pool)))
		;
	shrink_directory(engine, &engine->refs.directory);
	tw_refs_init(&engine->refs, engine->refs.stride);
}

static void timer_moved(void *from, void *to, void *context)
{
	struct tw_engine *engine = context;
	u32 ref = tw_timer_ref(engine, to);
	struct tw_timer *old = from;
	struct tw_rings *rings = tw_timer_is(old, TW_IN_LEASE) ? engine->lease_rings :
								 engine->rings;

	*tw_timer_link(engine, old) = ref;
	if (tw_timer_is(old, TW_ON_WALL))
		tw_list_moved(&engine->refs, tw_wall_list_of(engine, old), ref);
	else if (!tw_timer_is(old, TW_DEAD))
		tw_list_moved(&engine->refs, tw_rings_list_of(rings, &old->entry), ref);
}

/* Moves a few timers or bodies out of the newest blocks, so that those can be freed. */
void tw_engine_compact(struct tw_engine *engine, int budget)
{
	struct tw_pool *pool = &engine->pool;
	void *emptied = NULL;

	if (tw_pool_needs_compacting(pool))
		tw_pool_compact(pool, budget / COMPACT_COST, timer_moved, engine, &emptied);
	else if (!tw_bodies_compact(engine, budget / (2 * COMPACT_COST), &emptied))
		engine->compact_at = S64_MAX;
	spend_block(engine, emptied);
}

/* Fits the memory to the timers, by a bounded step. */
void tw_engine_fit(struct tw_engine *engine)
{
	struct tw_index *index = &engine->index;

	if (tw_index_is_crowded(index)) {
		tw_index_resize(index, &engine->refs);
	} else if (tw_index_is_sparse(index)) {
		tw_index_resize(index, &engine->refs);
		while (spend_block(engine, tw_index_take_block(index, index->size)))
			if (index->segments.size <= TW_DIRECTORY_SMALL / 2)
				shrink_directory(engine, &index->segments);
	}
	if (tw_engine_is_empty(engine) && !tw_directory_is_small(&engine->refs.directory))
		spend_empty_pool(engine);
	if (tw_pool_is_sparse(&engine->pool))
		tw_engine_plan_compacting(engine);
}

/* The directory that the next block for timers may make longer. */
static struct tw_directory *growing_directory(const struct tw_engine *engine)
{
	if (tw_index_needs_block(&engine->index))
		return (struct tw_directory *)&engine->index.segments;
	return (struct tw_directory *)&engine->refs.directory;
}

/* What a new timer needs first: 0, a need, or -ENOSPC. */
int tw_engine_need(const struct tw_engine *engine)
{
	if (!tw_rings_have_slots(engine->rings))
		return (int)slot_bytes(engine);
	if (!tw_index_needs_block(&engine->index)) {
		if (tw_pool_has_room(&engine->pool))
			return 0;
		if (tw_refs_are_used_up(&engine->refs))
			return -ENOSPC;
	}
	return (int)tw_directory_need(growing_directory(engine)) ?: TW_NEEDS_TIMER;
}

static bool is_for_wall(const struct tw_engine *engine, int need)
{
	return engine->reads_wall && !engine->wall && need == tw_wall_bytes(engine);
}

/* Whether @need is still there. */
bool tw_engine_wants_block(const struct tw_engine *engine, int need)
{
	if (need > TW_NEEDS_TIMER && need < TW_NEEDS_ARRAY)
		return tw_bodies_want_block(engine, need);
	return is_for_wall(engine, need) || need == tw_engine_need(engine);
}

/* Only while it wants one. */
void tw_engine_give_block(struct tw_engine *engine, int need, void *block)
{
	struct tw_directory *directory = growing_directory(engine);

	engine->counters.bytes += tw_need_bytes(need);
	if (need > TW_NEEDS_TIMER && need < TW_NEEDS_ARRAY)
		tw_bodies_give_block(engine, need, block);
	else if (is_for_wall(engine, need))
		tw_wall_give_memory(engine, block);
	else if (!tw_rings_have_slots(engine->rings))
		tw_rings_give_slots(engine->rings, block);
	else if (need != TW_NEEDS_TIMER)
		tw_directory_give(directory, block);
	else if (tw_index_needs_block(&engine->index))
		tw_index_give_block(&engine->index, block);
	else
		tw_pool_give_block(&engine->pool, block);
	spend_array(engine, tw_directory_catch_up(directory));
}

/* Spends what an engine with no timer has been given since it was configured. */
void tw_engine_spend_growth(struct tw_engine *engine)
{
	spend_empty_pool(engine);
	if (tw_rings_have_slots(engine->rings))
		tw_engine_spend(engine, engine->rings->ring->slots, slot_bytes(engine));
	if (engine->wall)
		tw_engine_spend(engine, engine->wall, tw_wall_bytes(engine));
}

/* Spends one more piece of an engine that is ending, whatever it holds. False if none was left. */
bool tw_engine_spend_some(struct tw_engine *engine)
{
	if (engine->throttle) {
		tw_engine_spend(engine, engine->throttle, sizeof(*engine->throttle));
		engine->throttle = NULL;
		return true;
	}
	if (tw_failures_dismantle(engine) || spend_block(engine, tw_bodies_dismantle(engine)) ||
	    spend_block(engine, tw_pool_take_block(&engine->pool)) ||
	    spend_block(engine, tw_index_take_block(&engine->index, 0)))
		return true;
	shrink_directory(engine, &engine->index.segments);
	return false;
}
