/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that an engine holds. The files that have its rules stand on this one; hosts use engine.h. */
#ifndef TIMEWHEEL_STATE_H
#define TIMEWHEEL_STATE_H

#include "index.h"
#include "pool.h"
#include "settings.h"
#include "wheel.h"

/* Most timers handled in one hold. Their records sit on the stack. */
#define TW_CHUNK	(BITS_PER_LONG / 2)
/* The same for requests with keys or payloads, which take longer and are larger. */
#define TW_JOBS_A_HOLD	(TW_CHUNK / 5)

/* Entries for a turn to move when it is made for that, and when made in passing. */
#define TW_FULL_BUDGET	576
#define TW_SMALL_BUDGET	88

/* In 2236, beyond any time that the system clock can be set to. Sums of times stay in range. */
#define TW_WALL_MAX	8400000000000000000LL

#define TW_LATENESS_BUCKETS	TIMEWHEEL_LATENESS_BUCKETS

/*
 * The head of a piece of the host's memory, by which the engine hands that back. It is
 * written over memory that is spent. A long payload, or "blob", is the host's to store, and
 * begins with one all its life.
 */
struct tw_piece {
	struct tw_piece *next;
	u32 bytes;
	bool is_blob;
	bool is_block;	/* if neither, it is rings or an array */
};

/* How long delivered events had waited for their reader. */
struct tw_lateness {
	u64 events[TW_LATENESS_BUCKETS];
	u64 sum_us;
};

/* A plan by a reader who may not write holds only if that reader takes the event. */
struct tw_private_plan {
	const void *reader;	/* NULL if there is no such plan */
	u64 id;			/* of its timer, which was the next event */
};

struct tw_error;
struct tw_feed;
struct tw_running;
struct tw_throttle;
struct tw_wall;

struct tw_engine {
	s64 now;		/* at the last turn */
	u64 now_tick;		/* the last tick that had ended by then */
	bool lagging;		/* the last turn left the hand behind */
	bool has_more_work;	/* than the rings show, so that no turn may be skipped */
	bool reads_wall;	/* the host is to set wall_offset before each turn */
	bool rechecks_due;	/* after a step back, the due list may hold timers that are early */
	bool is_throttled;	/* the rate or max_running lets no event through */
	bool is_relayed;	/* see TIMEWHEEL_FEED_RELAYED */
	bool saves_leases;	/* its readers outlive it, so its keeper is shown their receipts */
	u32 leases;		/* timers in the lease rings */
	u32 failures;		/* timers whose last attempt failed */
	u64 first_receipt, last_receipt;
	s64 wall_offset;	/* the wall clock less the engine's */
	s64 compact_at;		/* S64_MAX while the pools are dense enough */
	u64 jitter;		/* the state of its generator */
	struct tw_piece *spent;
	struct tw_rings *rings;
	struct tw_feed *feed;	/* the host's to give; NULL unless the wheel is kept */
	/* These two are NULL unless the wheel can lease. */
	struct tw_rings *lease_rings;
	struct tw_running *running;
	struct tw_throttle *throttle;	/* NULL with no rate and no max_running */
	struct tw_error *errors;	/* the root of their tree */
	struct tw_wall *wall;	/* NULL until a deadline follows the wall clock */
	struct timewheel_settings settings;
	struct tw_lease_terms terms;
	struct tw_private_plan private_plan;
	u64 history_ns, history_rows;	/* only held, for the keeper */
	struct timewheel_counters counters;	/* but those that tw_query_status() works out */
	struct tw_refs refs;
	struct tw_pool pool;
	struct tw_pool *body_pools;	/* one for each size; NULL until a timer has a body */
	struct tw_index index;
	struct tw_lateness lateness;	/* on named wheels, as only sysfs shows it */

	/* Constant, so the host may use them outside a hold. */
	u64 instance;
	u32 kind;
	siphash_key_t text_key;
};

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

/* Leaves @memory for the host to free, once it has dropped its lock. */
static inline void tw_engine_spend(struct tw_engine *engine, void *memory, size_t bytes)
{
	struct tw_piece *spent = memory;

	*spent = (struct tw_piece){ engine->spent, bytes };
	engine->spent = spent;
	engine->counters.bytes -= bytes;
}

static inline void tw_engine_spend_block(struct tw_engine *engine, void *block)
{
	tw_engine_spend(engine, block, TW_BLOCK_BYTES);
	engine->spent->is_block = true;
}

/* Holes often fill again, or their blocks empty, so compacting waits. */
#define TW_COMPACT_AFTER_NS	(3LL * NSEC_PER_SEC)

/* For when a pool has turned sparse. */
static inline void tw_engine_plan_compacting(struct tw_engine *engine)
{
	if (engine->compact_at != S64_MAX)
		return;
	engine->compact_at = engine->now + TW_COMPACT_AFTER_NS;
	engine->rings->sooner = true;
}

/* Times on the engine's clock. They may have passed, and are S64_MAX if there is no work. */
struct tw_plan {
	s64 when;	/* the next turn has work to do */
	s64 deadline;	/* that work must be done, or a timer will be late */
	s64 wall_when;	/* another turn is needed once the wall clock shows this */
};

static inline bool tw_engine_has_event(const struct tw_engine *engine)
{
	return engine->rings->due.first && !engine->counters.paused &&
	       !engine->rechecks_due && !engine->is_throttled;
}

/* Makes whatever still waits count as news again. */
static inline void tw_engine_repeat_news(struct tw_engine *engine)
{
	engine->rings->newly_due = true;
}

/*
 * How many timers to handle in one hold, so that it stays short where each takes
 * longer. It needs no hold itself.
 */
static inline unsigned int tw_engine_chunk(const struct tw_engine *engine)
{
	/*
	 * Without the lock these may be changing, but any of the answers will do. Replacing a
	 * timer that is leased or has failed takes twice as long as replacing another.
	 */
	if (data_race(engine->leases || engine->failures))
		return TW_CHUNK / 4;
	/* The same goes for this. */
	if (data_race(engine->feed))
		return TW_CHUNK / 8 * 3;
	/* And for these two. */
	if (data_race(engine->index.count > TW_INDEX_LARGE || engine->terms.lease_ns))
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

/* Whether the caller must ask the relay, for all but taking and answering. */
static inline bool tw_engine_is_remote_to(const struct tw_engine *engine, s64 caller_offset)
{
	return unlikely(engine->is_relayed) && caller_offset != TW_AS_HELD;
}

static inline bool tw_engine_is_realtime(const struct tw_engine *engine)
{
	return engine->settings.clock == TIMEWHEEL_CLOCK_REALTIME;
}

/* The wheel's clock as a caller sees it, less the engine's. */
static inline s64 tw_engine_offset_for(const struct tw_engine *engine, s64 caller_offset)
{
	if (caller_offset == TW_AS_HELD)
		return 0;
	return tw_engine_is_realtime(engine) ? engine->wall_offset : caller_offset;
}

static inline u64 tw_last_tick(const struct timewheel_settings *settings)
{
	return div64_u64(S64_MAX, settings->tick_ns) + 1;
}

static inline s64 tw_engine_time_of(const struct tw_engine *engine, u64 tick)
{
	return tick == TW_NEVER ? S64_MAX : tick * engine->settings.tick_ns;
}

#endif
