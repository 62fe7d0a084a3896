// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What passes between the engine and its host: time and memory. */
#include "bodies.h"
#include "leases.h"
#include "trace.h"
#include "wall.h"

/* Holes often fill again, or their blocks empty, so compacting waits. */
#define COMPACT_AFTER_NS	(3LL * NSEC_PER_SEC)
#define COMPACT_WITHIN_NS	(3LL * NSEC_PER_SEC)
/* Against a budget, in which moving an entry between rings costs 1. */
#define COMPACT_COST		26

static u64 last_tick(const struct timewheel_settings *settings)
{
	return div64_u64(S64_MAX, settings->tick_ns) + 1;
}

static size_t rings_bytes(const struct timewheel_settings *settings)
{
	return tw_rings_bytes(settings->slots, last_tick(settings));
}

/* They come with the first timer, so that an empty wheel is small. */
static size_t slot_bytes(const struct timewheel_settings *settings)
{
	return tw_rings_slot_bytes(settings->slots, last_tick(settings));
}

/* They are as small as can be, since few leases get there and most end in an ack. */
static size_t last_rings_bytes(const struct timewheel_settings *settings)
{
	return settings->attempts ? tw_rings_whole_bytes(TW_MIN_SLOTS, last_tick(settings)) : 0;
}

size_t tw_engine_rings_bytes(const struct timewheel_settings *settings)
{
	bool realtime = settings->clock == TIMEWHEEL_CLOCK_REALTIME;

	return rings_bytes(settings) + last_rings_bytes(settings) +
	       (realtime ? tw_wall_bytes(last_tick(settings)) : 0);
}

/* The hand starts at 0; the first turn brings it to the present in one step. */
static void adopt(struct tw_engine *engine, const struct timewheel_settings *settings, void *rings)
{
	engine->settings = *settings;
	engine->rings = rings;
	engine->last_rings = NULL;
	engine->wall = NULL;
	engine->compact_at = S64_MAX;
	engine->counters.bytes += tw_engine_rings_bytes(settings);
	tw_rings_init(rings, &engine->refs, settings->slots, last_tick(settings), 0);
	rings += rings_bytes(settings);
	if (settings->attempts) {
		engine->last_rings = rings;
		tw_rings_init_whole(rings, &engine->refs, TW_MIN_SLOTS, last_tick(settings));
	}
	if (settings->clock == TIMEWHEEL_CLOCK_REALTIME) {
		engine->wall = rings + last_rings_bytes(settings);
		tw_wall_init(engine->wall, &engine->refs, last_tick(settings));
	}
	engine->has_more_rings = engine->last_rings || engine->wall;
	engine->reads_wall = engine->wall;
	engine->index.lends_spare = settings->lease_ns;
	tw_refs_init(&engine->refs,
		     sizeof(struct tw_timer) + (settings->lease_ns ? sizeof(struct tw_lease) : 0));
	tw_pool_init(&engine->pool, engine->refs.stride, engine->pool.key, &engine->refs);
}

void tw_engine_init(struct tw_engine *engine, u32 kind, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets)
{
	memset(engine, 0, sizeof(*engine));
	engine->instance = secrets->instance ?: 1;
	engine->last_receipt = secrets->first_receipt >> (64 - TW_RECEIPT_BITS + 2);
	engine->kind = kind;
	engine->jitter = secrets->jitter;
	engine->text_key = secrets->text_key;
	engine->pool.key = secrets->pool_key;
	tw_index_init(&engine->index, secrets->index_key);
	adopt(engine, settings, rings);
}

/* Has tw_engine_take_spent() hand out @memory. */
static void spend(struct tw_engine *engine, void *memory, size_t bytes)
{
	struct tw_spent *spent = memory;

	*spent = (struct tw_spent){ engine->spent, bytes };
	engine->spent = spent;
	engine->counters.bytes -= bytes;
}

void tw_engine_spend(struct tw_engine *engine, void *block)
{
	spend(engine, block, TW_BLOCK_BYTES);
	engine->spent->is_block = true;
}

/* Passes on whether there is a @block. */
static bool spend_block(struct tw_engine *engine, void *block)
{
	if (block)
		tw_engine_spend(engine, block);
	return block;
}

static bool spend_array(struct tw_engine *engine, struct tw_array array)
{
	if (array.bytes)
		spend(engine, array.memory, array.bytes);
	return array.bytes;
}

static void shrink_table(struct tw_engine *engine, struct tw_table *table)
{
	while (spend_array(engine, tw_table_shrink(table)))
		;
}

/* With no timer, the blocks' numbers can start afresh. */
static void spend_empty_pool(struct tw_engine *engine)
{
	while (spend_block(engine, tw_pool_take_block(&engine->pool)))
		;
	shrink_table(engine, &engine->refs.table);
	tw_refs_init(&engine->refs, engine->refs.stride);
}

static void spend_rings(struct tw_engine *engine)
{
	if (tw_rings_have_slots(engine->rings))
		spend(engine, engine->rings->ring->slots, slot_bytes(&engine->settings));
	spend(engine, engine->rings, tw_engine_rings_bytes(&engine->settings));
	engine->rings = NULL;
}

/* Returns -EBUSY, and leaves @rings to the host, unless there is no timer. A turn must follow. */
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings)
{
	if (!tw_engine_is_empty(engine))
		return -EBUSY;
	spend_empty_pool(engine);
	spend_rings(engine);
	adopt(engine, settings, rings);
	return 0;
}

/* Ends the engine. Each call hands out one more piece of its memory, until NULL. */
struct tw_spent *tw_engine_dismantle(struct tw_engine *engine)
{
	struct tw_spent *spent;

	if (!engine->spent && !spend_block(engine, tw_bodies_dismantle(engine)) &&
	    !spend_block(engine, tw_pool_take_block(&engine->pool)) &&
	    !spend_block(engine, tw_index_take_block(&engine->index, 0)) && engine->rings) {
		spend_empty_pool(engine);
		shrink_table(engine, &engine->index.segments);
		spend_rings(engine);
	}
	spent = engine->spent;
	if (spent)
		engine->spent = spent->next;
	return spent;
}

static void timer_moved(void *from, void *to, void *context)
{
	struct tw_engine *engine = context;
	u32 ref = tw_timer_ref(engine, to);
	struct tw_timer *old = from;
	struct tw_rings *rings = tw_timer_is(old, TW_LAST) ? engine->last_rings : engine->rings;

	*tw_timer_link(engine, old) = ref;
	if (tw_timer_is(old, TW_ON_WALL))
		tw_list_moved(&engine->refs, tw_wall_list_of(engine, old), ref);
	else if (!tw_timer_is(old, TW_DEAD))
		tw_list_moved(&engine->refs, tw_rings_list_of(rings, &old->entry), ref);
}

static void compact(struct tw_engine *engine, int budget)
{
	struct tw_pool *pool = &engine->pool;
	void *emptied = NULL;

	if (tw_pool_needs_compacting(pool))
		tw_pool_compact(pool, budget / COMPACT_COST, timer_moved, engine, &emptied);
	else if (!tw_bodies_compact(engine, budget / (2 * COMPACT_COST), &emptied))
		engine->compact_at = S64_MAX;
	spend_block(engine, emptied);
}

/* For when a pool has turned sparse. */
void tw_engine_plan_compacting(struct tw_engine *engine)
{
	if (engine->compact_at != S64_MAX)
		return;
	engine->compact_at = engine->now + COMPACT_AFTER_NS;
	engine->rings->sooner = true;
}

static void turn_rings(struct tw_engine *engine, int budget)
{
	struct tw_rings *rings = engine->rings;
	u32 was_due;
	bool lagging;

	if (engine->now_tick == rings->hand && engine->now_tick < rings->next)
		return;

	was_due = tw_rings_due_count(rings);
	tw_rings_turn(rings, engine->now_tick, budget);
	lagging = rings->hand < engine->now_tick;
	engine->counters.behind += lagging && !engine->lagging;
	engine->lagging = lagging;
	if (tw_rings_due_count(rings) != was_due)
		trace_timewheel_expire(engine, tw_rings_due_count(rings) - was_due);
}

/* For tw_engine_turn(). */
void tw_engine_work(struct tw_engine *engine, int budget)
{
	if (engine->now >= engine->compact_at && engine->now_tick < engine->rings->next)
		compact(engine, budget);
	if (engine->last_rings)
		tw_leases_run_out(engine, budget);
	turn_rings(engine, budget);
	if (engine->wall)
		tw_wall_turn(engine, budget);
}

/*
 * Before a turn to @now, for a host that may have missed many. It ends all the last
 * leases that are over, however long that takes, so that no call sees them running.
 */
void tw_engine_end_last_leases(struct tw_engine *engine, s64 now)
{
	if (!engine->last_rings)
		return;
	engine->now = now;
	engine->now_tick = div64_u64(now, engine->settings.tick_ns);
	do
		tw_leases_run_out(engine, S32_MAX);
	while (engine->last_rings->due.first);
}

static void plan_for(const struct tw_engine *engine, const struct tw_rings *rings,
		     struct tw_plan *plan)
{
	plan->when = min(plan->when, tw_engine_time_of(engine, rings->next));
	plan->deadline = min(plan->deadline, tw_engine_time_of(engine, rings->urgent));
}

struct tw_plan tw_engine_plan(struct tw_engine *engine)
{
	struct tw_plan plan = { S64_MAX, S64_MAX, S64_MAX };

	plan_for(engine, engine->rings, &plan);
	if (engine->last_rings) {
		plan_for(engine, engine->last_rings, &plan);
		if (engine->last_rings->due.first)
			plan = (struct tw_plan){ engine->now, engine->now, S64_MAX };
	}
	if (engine->wall)
		tw_wall_plan(engine, &plan);
	if (engine->compact_at != S64_MAX) {
		plan.when = min(plan.when, engine->compact_at);
		plan.deadline = min_t(s64, plan.deadline,
				      max(engine->compact_at, engine->now) + COMPACT_WITHIN_NS);
	}
	engine->rings->sooner = false;
	return plan;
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
			if (index->segments.size <= TW_TABLE_SMALL / 2)
				shrink_table(engine, &index->segments);
	}
	if (tw_engine_is_empty(engine) && !tw_table_is_small(&engine->refs.table))
		spend_empty_pool(engine);
	if (tw_pool_is_sparse(&engine->pool))
		tw_engine_plan_compacting(engine);
}

/* The table that the next block for timers may make longer. */
static struct tw_table *growing_table(const struct tw_engine *engine)
{
	return (struct tw_table *)(tw_index_needs_block(&engine->index) ? &engine->index.segments :
									  &engine->refs.table);
}

/* What a new timer needs first: 0, a need, or -ENOSPC. */
int tw_engine_need(const struct tw_engine *engine)
{
	if (!tw_rings_have_slots(engine->rings))
		return (int)slot_bytes(&engine->settings);
	if (!tw_index_needs_block(&engine->index)) {
		if (tw_pool_has_room(&engine->pool))
			return 0;
		if (tw_refs_are_used_up(&engine->refs))
			return -ENOSPC;
	}
	return (int)tw_table_need(growing_table(engine)) ?: TW_NEEDS_TIMER;
}

/* Whether @need is still there. */
bool tw_engine_wants_block(const struct tw_engine *engine, int need)
{
	if (need > TW_NEEDS_TIMER && need < TW_NEEDS_ARRAY)
		return tw_bodies_want_block(engine, need);
	return need == tw_engine_need(engine);
}

/* Only while it wants one. */
void tw_engine_give_block(struct tw_engine *engine, int need, void *block)
{
	struct tw_table *table = growing_table(engine);

	engine->counters.bytes += tw_need_bytes(need);
	if (need > TW_NEEDS_TIMER && need < TW_NEEDS_ARRAY)
		tw_bodies_give_block(engine, need, block);
	else if (!tw_rings_have_slots(engine->rings))
		tw_rings_give_slots(engine->rings, block);
	else if (need != TW_NEEDS_TIMER)
		tw_table_give(table, block);
	else if (tw_index_needs_block(&engine->index))
		tw_index_give_block(&engine->index, block);
	else
		tw_pool_give_block(&engine->pool, block);
	spend_array(engine, tw_table_catch_up(table));
}
