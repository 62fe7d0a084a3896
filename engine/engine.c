// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What passes between the engine and its host: time and memory. */
#include "engine.h"
#include "trace.h"

/* Holes often fill again, or their blocks empty, so compacting waits. */
#define COMPACT_AFTER_NS	(3 * NSEC_PER_SEC)
#define COMPACT_WITHIN_NS	(3 * NSEC_PER_SEC)
/* Against a budget, in which moving an entry between rings costs 1. */
#define COMPACT_COST		8

static u64 last_tick(const struct timewheel_settings *settings)
{
	return div64_u64(S64_MAX, settings->tick_ns) + 1;
}

size_t tw_engine_rings_bytes(const struct timewheel_settings *settings)
{
	return tw_rings_bytes(settings->slots, last_tick(settings));
}

/* The hand starts at 0; the first turn brings it to the present in one step. */
static void adopt(struct tw_engine *engine, const struct timewheel_settings *settings, void *rings)
{
	engine->settings = *settings;
	engine->rings = rings;
	engine->compact_at = S64_MAX;
	engine->counters.bytes += tw_engine_rings_bytes(settings);
	tw_rings_init(rings, settings->slots, last_tick(settings), 0);
	tw_pool_init(&engine->pool,
		     sizeof(struct tw_timer) + (settings->lease_ns ? sizeof(struct tw_lease) : 0),
		     engine->pool.key);
}

void tw_engine_init(struct tw_engine *engine, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets)
{
	memset(engine, 0, sizeof(*engine));
	engine->instance = secrets->instance ?: 1;
	engine->last_receipt = secrets->first_receipt >> 2;
	engine->pool.key = secrets->pool_key;
	tw_index_init(&engine->index, secrets->index_key);
	adopt(engine, settings, rings);
}

/* Has tw_engine_tidy() hand out @memory. */
void tw_engine_spend(struct tw_engine *engine, void *memory, size_t bytes)
{
	struct tw_spent *spent = memory;

	*spent = (struct tw_spent){ engine->spent, bytes };
	engine->spent = spent;
	engine->counters.bytes -= bytes;
}

/* Passes on whether there is a @block. */
static bool spend_block(struct tw_engine *engine, void *block)
{
	if (block)
		tw_engine_spend(engine, block, TW_BLOCK_BYTES);
	return block;
}

/* Returns -EBUSY, and leaves @rings to the host, unless there is no timer. A turn must follow. */
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings)
{
	if (!tw_engine_is_empty(engine))
		return -EBUSY;
	while (spend_block(engine, tw_pool_take_block(&engine->pool)))
		;
	tw_engine_spend(engine, engine->rings, tw_engine_rings_bytes(&engine->settings));
	adopt(engine, settings, rings);
	return 0;
}

/* Ends the engine. Each call hands out one more piece of its memory, until NULL. */
struct tw_spent *tw_engine_dismantle(struct tw_engine *engine)
{
	struct tw_spent *spent;

	if (!engine->spent && !spend_block(engine, tw_pool_take_block(&engine->pool)) &&
	    !spend_block(engine, tw_index_take_block(&engine->index, 0)) && engine->rings) {
		tw_engine_spend(engine, engine->rings, tw_engine_rings_bytes(&engine->settings));
		engine->rings = NULL;
	}
	spent = engine->spent;
	if (spent)
		engine->spent = spent->next;
	return spent;
}

static void timer_moved(void *from, void *to, void *context)
{
	struct tw_index *index = context;
	struct tw_timer *timer = to;

	tw_rings_moved(&timer->entry);
	*tw_index_find(tw_index_bucket(index, timer->node.id), timer->node.id) = &timer->node;
}

static void compact(struct tw_engine *engine, int budget)
{
	void *emptied;

	if (!tw_pool_compact(&engine->pool, budget / COMPACT_COST, timer_moved, &engine->index,
			     &emptied))
		engine->compact_at = S64_MAX;
	spend_block(engine, emptied);
}

/* Brings the hand towards @now, which never goes back, moving about @budget entries at most. */
void tw_engine_turn(struct tw_engine *engine, s64 now, int budget)
{
	struct tw_rings *rings = engine->rings;
	u32 was_due;
	bool lagging;

	engine->now = now;
	engine->now_tick = div64_u64(now, engine->settings.tick_ns);
	if (unlikely(now >= engine->compact_at) && engine->now_tick < rings->next)
		compact(engine, budget);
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

static s64 time_of(const struct tw_engine *engine, u64 tick)
{
	return tick == TW_NEVER ? S64_MAX : tick * engine->settings.tick_ns;
}

struct tw_plan tw_engine_plan(struct tw_engine *engine)
{
	struct tw_rings *rings = engine->rings;
	struct tw_plan plan = { time_of(engine, rings->next), time_of(engine, rings->urgent) };

	rings->sooner = false;
	if (engine->compact_at != S64_MAX) {
		plan.when = min(plan.when, engine->compact_at);
		plan.deadline = min_t(s64, plan.deadline,
				      max(engine->compact_at, engine->now) + COMPACT_WITHIN_NS);
	}
	return plan;
}

/* Fits the memory to the timers, by a bounded step. Returns a list for the host to free. */
struct tw_spent *tw_engine_tidy(struct tw_engine *engine)
{
	struct tw_index *index = &engine->index;
	struct tw_spent *spent;

	if (tw_index_is_crowded(index)) {
		tw_index_resize(index);
	} else if (tw_index_is_sparse(index)) {
		tw_index_resize(index);
		while (spend_block(engine, tw_index_take_block(index, index->size)))
			;
	}
	if (tw_pool_is_sparse(&engine->pool) && engine->compact_at == S64_MAX) {
		engine->compact_at = engine->now + COMPACT_AFTER_NS;
		engine->rings->sooner = true;
	}
	spent = engine->spent;
	engine->spent = NULL;
	return spent;
}

/* Whether a new timer would have to wait for one. */
bool tw_engine_wants_block(const struct tw_engine *engine)
{
	return tw_index_needs_block(&engine->index) || !tw_pool_has_room(&engine->pool);
}

/* Only while it wants one. */
void tw_engine_give_block(struct tw_engine *engine, void *block)
{
	engine->counters.bytes += TW_BLOCK_BYTES;
	if (tw_index_needs_block(&engine->index))
		tw_index_give_block(&engine->index, block);
	else
		tw_pool_give_block(&engine->pool, block);
}
