/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The timers of one wheel, and the rules for them. The engine has no lock, clock
 * or allocator. Its host keeps calls apart, and frames each group of them:
 *
 *	tw_engine_turn()	hands in the time
 *	tw_timers_*(), tw_query_*()
 *	tw_engine_tidy()	hands out memory to free
 *
 * Afterwards the host sees to another turn as tw_engine_plan() says.
 */
#ifndef TIMEWHEEL_ENGINE_H
#define TIMEWHEEL_ENGINE_H

#include "index.h"
#include "pool.h"
#include "wheel.h"

/* Most timers handled in one frame. Their records sit on the stack. */
#define TW_CHUNK	(BITS_PER_LONG / 2)

/* Entries for a turn to move when it is made for that, and when made in passing. */
#define TW_FULL_BUDGET	256
#define TW_SMALL_BUDGET	16

/* Only on wheels with a lease, and only valid between delivery and ack. */
struct tw_lease {
	u64 receipt;
	u64 periods;	/* in the occurrence delivered; does not saturate */
	u32 attempt;
} __aligned(8);

struct tw_timer {
	struct tw_entry entry;
	struct tw_index_node node;
	s64 deadline;	/* on the engine's clock */
	u64 period;
	u64 data;
	struct tw_lease lease[];
} __aligned(8);

/* Written over memory that the engine is done with. */
struct tw_spent {
	struct tw_spent *next;
	size_t bytes;
};

/* Random numbers, from the host. */
struct tw_secrets {
	u64 instance;
	u64 first_receipt;
	u64 index_key[2];
	u64 pool_key;
};

struct tw_engine {
	s64 now;		/* at the last turn */
	u64 now_tick;		/* the last tick that had ended by then */
	bool lagging;		/* the last turn left the hand behind */
	u32 receipts;		/* timers that have one */
	u64 last_receipt;	/* starts below 2^62, so it never wraps */
	s64 compact_at;		/* S64_MAX while the pool is dense enough */
	u64 instance;
	struct tw_spent *spent;
	struct tw_rings *rings;
	struct timewheel_settings settings;
	struct timewheel_counters counters;	/* but pending, due and leased */
	struct tw_pool pool;
	struct tw_index index;
};

/* Settings are complete ones, and @rings is tw_engine_rings_bytes() long. */
size_t tw_engine_rings_bytes(const struct timewheel_settings *settings);
void tw_engine_init(struct tw_engine *engine, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets);
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings);
struct tw_spent *tw_engine_dismantle(struct tw_engine *engine);

void tw_engine_turn(struct tw_engine *engine, s64 now, int budget);
struct tw_spent *tw_engine_tidy(struct tw_engine *engine);

/* Apart from its rings, the engine lives on blocks of TW_BLOCK_BYTES, aligned to that. */
bool tw_engine_wants_block(const struct tw_engine *engine);
void tw_engine_give_block(struct tw_engine *engine, void *block);
void tw_engine_spend(struct tw_engine *engine, void *memory, size_t bytes);

/* Times on the engine's clock. They may have passed, and are S64_MAX if there is no work. */
struct tw_plan {
	s64 when;	/* the next turn has work to do */
	s64 deadline;	/* that work must be done, or a timer will be late */
};

struct tw_plan tw_engine_plan(struct tw_engine *engine);

/* Whether the last plan is now too late. One that is too early only costs a turn. */
static inline bool tw_engine_needs_plan(const struct tw_engine *engine)
{
	return engine->rings->sooner;
}

static inline bool tw_engine_has_event(const struct tw_engine *engine)
{
	return !list_empty(&engine->rings->due);
}

/* Whether an event waits, and one has come since the last time of asking. */
static inline bool tw_engine_take_news(struct tw_engine *engine)
{
	bool news = engine->rings->newly_due && tw_engine_has_event(engine);

	engine->rings->newly_due = false;
	return news;
}

/* Makes whatever still waits count as news again. */
static inline void tw_engine_repeat_news(struct tw_engine *engine)
{
	engine->rings->newly_due = true;
}

static inline bool tw_engine_is_empty(const struct tw_engine *engine)
{
	return !engine->index.count;
}

#endif
