// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What passes between the engine and its host: time and memory. */
#include "engine.h"
#include "trace.h"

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

static bool spend_a_block(struct tw_engine *engine)
{
	void *block = tw_pool_take_block(&engine->pool);

	if (block)
		tw_engine_spend(engine, block, TW_POOL_BLOCK_BYTES);
	return block;
}

static bool spend_a_level(struct tw_engine *engine)
{
	void *level = tw_index_take_level(&engine->index);

	if (level)
		tw_engine_spend(engine, level, tw_index_level_bytes(&engine->index));
	return level;
}

/* Returns -EBUSY, and leaves @rings to the host, unless there is no timer. A turn must follow. */
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings)
{
	if (!tw_engine_is_empty(engine))
		return -EBUSY;
	while (spend_a_block(engine))
		;
	tw_engine_spend(engine, engine->rings, tw_engine_rings_bytes(&engine->settings));
	adopt(engine, settings, rings);
	return 0;
}

/* Ends the engine. Each call hands out one more piece of its memory, until NULL. */
struct tw_spent *tw_engine_dismantle(struct tw_engine *engine)
{
	struct tw_spent *spent;

	if (!engine->spent && !spend_a_block(engine) && !spend_a_level(engine) && engine->rings) {
		tw_engine_spend(engine, engine->rings, tw_engine_rings_bytes(&engine->settings));
		engine->rings = NULL;
	}
	spent = engine->spent;
	if (spent)
		engine->spent = spent->next;
	return spent;
}

/* Brings the hand towards @now, which never goes back, moving about @budget entries at most. */
void tw_engine_turn(struct tw_engine *engine, s64 now, int budget)
{
	struct tw_rings *rings = engine->rings;
	u32 was_due;
	bool lagging;

	engine->now = now;
	engine->now_tick = div64_u64(now, engine->settings.tick_ns);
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

/* Fits the index to the timers, by a bounded step. Returns a list for the host to free. */
struct tw_spent *tw_engine_tidy(struct tw_engine *engine)
{
	struct tw_spent *spent;

	if (tw_index_is_crowded(&engine->index) || tw_index_is_sparse(&engine->index))
		tw_index_resize(&engine->index);
	while (tw_index_has_spare_level(&engine->index))
		spend_a_level(engine);
	spent = engine->spent;
	engine->spent = NULL;
	return spent;
}

/* What a new timer lacks, or 0. A block must be aligned to its size. */
size_t tw_engine_wanted_bytes(const struct tw_engine *engine)
{
	if (tw_index_needs_level(&engine->index))
		return tw_index_level_bytes(&engine->index);
	return tw_pool_has_room(&engine->pool) ? 0 : TW_POOL_BLOCK_BYTES;
}

/* Takes memory that was wanted once. If it is no longer, it is spent at once. */
void tw_engine_give(struct tw_engine *engine, void *memory, size_t bytes)
{
	engine->counters.bytes += bytes;
	if (bytes != tw_engine_wanted_bytes(engine))
		tw_engine_spend(engine, memory, bytes);
	else if (tw_index_needs_level(&engine->index))
		tw_index_give_level(&engine->index, memory);
	else
		tw_pool_give_block(&engine->pool, memory);
}
