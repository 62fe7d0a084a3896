/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The timers of one wheel, and the rules for them. The engine has no lock, clock
 * or allocator. Its host keeps calls apart, and frames each group of them:
 *
 *	tw_engine_turn()	hands in the time
 *	tw_timers_*(), tw_events_*(), tw_query_*()
 *	tw_engine_fit()		if that is needed; it may have a frame to itself, with no turn
 *	tw_engine_take_spent()	hands out memory to free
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
#define TW_FULL_BUDGET	576
#define TW_SMALL_BUDGET	88

#define TW_RECEIPT_BITS	58

/* The last bucket of the histogram has no bound. */
#define TW_LATENESS_BUCKETS	10

/*
 * Written over memory that the engine is done with. A long payload is the host's
 * to store: it is a "blob" that begins with one of these, filled in but for @next.
 */
struct tw_spent {
	struct tw_spent *next;
	u32 bytes;
	bool is_blob;
	bool is_block;	/* if neither, it is rings or an array */
};

/* How long delivered events had waited for their reader. */
struct tw_lateness {
	u64 events[TW_LATENESS_BUCKETS];
	u64 sum_us;
};

struct tw_feed;
struct tw_wall;

/* Random numbers, from the host. */
struct tw_secrets {
	u64 instance;
	u64 first_receipt;
	u64 index_key[2];
	u64 pool_key;
	u64 jitter;
	siphash_key_t text_key;
};

struct tw_engine {
	s64 now;		/* at the last turn */
	u64 now_tick;		/* the last tick that had ended by then */
	bool lagging;		/* the last turn left the hand behind */
	bool has_more_rings;	/* last ones, or the wall clock's */
	bool reads_wall;	/* the host is to set wall_offset before each turn */
	u32 receipts;		/* living timers that have one */
	u64 last_receipt;	/* starts in the first quarter of its bits, so it never wraps */
	s64 wall_offset;	/* the wall clock less the engine's */
	s64 compact_at;		/* S64_MAX while the pools are dense enough */
	u64 jitter;		/* the state of its generator */
	struct tw_spent *spent;
	struct tw_rings *rings;
	struct tw_feed *feed;	/* the host's to give; NULL unless the wheel is kept */
	/* With a limit on attempts: leases that end in death, not in another event. */
	struct tw_rings *last_rings;
	struct tw_wall *wall;	/* on a realtime wheel */
	struct timewheel_settings settings;
	struct timewheel_counters counters;	/* but pending, due, leased and oldest_due_ns */
	struct tw_refs refs;
	struct tw_pool pool;
	struct tw_pool *body_pools;	/* one for each size; NULL until a timer has a body */
	struct tw_index index;
	struct tw_lateness lateness;	/* on named wheels, as only sysfs shows it */

	/* Constant, so the host may use them outside a frame. */
	u64 instance;
	u32 kind;
	siphash_key_t text_key;
};

/* Settings are complete ones, and @rings is tw_engine_rings_bytes() long. */
size_t tw_engine_rings_bytes(const struct timewheel_settings *settings);
void tw_engine_init(struct tw_engine *engine, u32 kind, const struct timewheel_settings *settings,
		    void *rings, const struct tw_secrets *secrets);
int tw_engine_configure(struct tw_engine *engine, const struct timewheel_settings *settings,
			void *rings);
struct tw_spent *tw_engine_dismantle(struct tw_engine *engine);

void tw_engine_work(struct tw_engine *engine, int budget);
void tw_engine_end_last_leases(struct tw_engine *engine, s64 now);
void tw_engine_fit(struct tw_engine *engine);

/* Brings the hand towards @now, which never goes back, moving about @budget entries at most. */
static __always_inline void tw_engine_turn(struct tw_engine *engine, s64 now, int budget)
{
	u64 tick = div64_u64(now, engine->settings.tick_ns);

	engine->now = now;
	engine->now_tick = tick;
	if (tick != engine->rings->hand || tick >= engine->rings->next ||
	    now >= engine->compact_at || engine->has_more_rings)
		tw_engine_work(engine, budget);
}

static __always_inline bool tw_engine_needs_fitting(const struct tw_engine *engine)
{
	return tw_index_is_crowded(&engine->index) || tw_index_is_sparse(&engine->index) ||
	       (engine->compact_at == S64_MAX && tw_pool_is_sparse(&engine->pool)) ||
	       (!engine->index.count && !tw_table_is_small(&engine->refs.table));
}

/* Returns a list for the host to free. */
static __always_inline struct tw_spent *tw_engine_take_spent(struct tw_engine *engine)
{
	struct tw_spent *spent = engine->spent;

	engine->spent = NULL;
	return spent;
}

/*
 * The engine lives mostly on blocks of TW_BLOCK_BYTES, aligned to that. A request
 * that lacks memory changes nothing and returns a positive "need": the first of
 * these for its timer, or a higher number for its body. From the second on, the
 * need is for a zeroed array of that many bytes, with no special alignment.
 */
#define TW_NEEDS_TIMER	1
#define TW_NEEDS_ARRAY	64

static inline size_t tw_need_bytes(int need)
{
	return need < TW_NEEDS_ARRAY ? TW_BLOCK_BYTES : need;
}

int tw_engine_need(const struct tw_engine *engine);
bool tw_engine_wants_block(const struct tw_engine *engine, int need);
void tw_engine_give_block(struct tw_engine *engine, int need, void *block);
void tw_engine_spend(struct tw_engine *engine, void *block);
void tw_engine_plan_compacting(struct tw_engine *engine);

/* Times on the engine's clock. They may have passed, and are S64_MAX if there is no work. */
struct tw_plan {
	s64 when;	/* the next turn has work to do */
	s64 deadline;	/* that work must be done, or a timer will be late */
	s64 wall_when;	/* another turn is needed once the wall clock shows this */
};

struct tw_plan tw_engine_plan(struct tw_engine *engine);
bool tw_wall_is_behind(const struct tw_wall *wall);

static inline bool tw_engine_is_behind(const struct tw_engine *engine)
{
	return engine->lagging || (engine->wall && tw_wall_is_behind(engine->wall));
}

/* Whether the last plan is now too late. One that is too early only costs a turn. */
static inline bool tw_engine_needs_plan(const struct tw_engine *engine)
{
	return engine->rings->sooner;
}

static inline bool tw_engine_has_event(const struct tw_engine *engine)
{
	return engine->rings->due.first && !engine->counters.paused;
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

/*
 * How many timers to handle in one frame, so that it stays short where each takes
 * longer. It needs no frame itself.
 */
static inline unsigned int tw_engine_chunk(const struct tw_engine *engine)
{
	/* Any of the answers will do. */
	if (data_race(engine->feed))
		return TW_CHUNK / 8 * 3;
	/* Likewise. */
	if (data_race(engine->index.count > TW_INDEX_LARGE || engine->settings.lease_ns))
		return TW_CHUNK / 4 * 3;
	return TW_CHUNK;
}

static inline bool tw_engine_is_empty(const struct tw_engine *engine)
{
	return !engine->index.count;
}

/*
 * A @caller_offset is the caller's time namespace less the host's; or this, for a
 * keeper, who sees each time on the clock that the engine holds it on.
 */
#define TW_AS_HELD	S64_MIN

/* The wheel's clock as a caller sees it, less the engine's. */
static inline s64 tw_engine_offset_for(const struct tw_engine *engine, s64 caller_offset)
{
	if (caller_offset == TW_AS_HELD)
		return 0;
	return engine->wall ? engine->wall_offset : caller_offset;
}

static inline s64 tw_engine_time_of(const struct tw_engine *engine, u64 tick)
{
	return tick == TW_NEVER ? S64_MAX : tick * engine->settings.tick_ns;
}

#endif
