/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The timers of one wheel, and the rules for them. The engine has no lock, clock or
 * allocator. Its host, which is the module or the library, keeps calls apart. One
 * "hold" of the host's lock goes:
 *
 *	tw_engine_turn()	hands in the time
 *	apply.h, events.h, query.h
 *	tw_engine_fit()		if that is needed; it may have a hold to itself, with no turn
 *	tw_engine_take_spent()	hands out memory to free
 *
 * Afterwards the host sees to another turn as tw_engine_plan() says.
 */
#ifndef TIMEWHEEL_ENGINE_H
#define TIMEWHEEL_ENGINE_H

#include "memory.h"
#include "wall.h"

/* Random numbers, from the host. */
struct tw_secrets {
	u64 instance;
	u64 first_receipt;
	u64 index_key[2];
	u64 pool_key;
	u64 jitter;
	siphash_key_t text_key;
};

/* Settings are complete ones, and @rings is tw_engine_rings_bytes() long. */
size_t tw_engine_rings_bytes(u32 kind, const struct timewheel_settings *settings);
void tw_engine_init(struct tw_engine *engine, u32 kind, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets);
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings);
struct tw_piece *tw_engine_dismantle(struct tw_engine *engine);

void tw_engine_work(struct tw_engine *engine, int budget);
void tw_engine_end_leases(struct tw_engine *engine, s64 now);
struct tw_plan tw_engine_plan(struct tw_engine *engine);

/* Brings the hand towards @now, which never goes back, moving about @budget entries at most. */
static __always_inline void tw_engine_turn(struct tw_engine *engine, s64 now, int budget)
{
	u64 tick = div64_u64(now, engine->settings.tick_ns);

	engine->now = now;
	engine->now_tick = tick;
	if (tick != engine->rings->hand || tick >= engine->rings->next ||
	    now >= engine->compact_at || engine->has_more_work)
		tw_engine_work(engine, budget);
}

static inline bool tw_engine_is_behind(const struct tw_engine *engine)
{
	return engine->lagging || (engine->wall && tw_wall_is_behind(engine));
}

/* Whether the last plan is now too late. One that is too early only costs a turn. */
static inline bool tw_engine_needs_plan(const struct tw_engine *engine)
{
	return engine->rings->sooner;
}

/* Whether an event waits, and one has come since the last time of asking. */
static inline bool tw_engine_take_news(struct tw_engine *engine)
{
	bool news = engine->rings->newly_due && tw_engine_has_event(engine);

	engine->rings->newly_due = false;
	return news;
}

#endif
