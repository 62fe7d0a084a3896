/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One timer: its layout, finding it, and putting it into the rings. */
#ifndef TIMEWHEEL_TIMER_H
#define TIMEWHEEL_TIMER_H

#include "key.h"

/* Flags of a timer's entry. */
#define TW_HAS_RECEIPT	1	/* which may outlast its lease */
#define TW_TRIED	2	/* a reader has had this occurrence, and the lease says how often */
#define TW_IN_LEASE	4	/* it is in the lease rings; see also tw_timer_is_held_back() */
#define TW_DEAD		8	/* it is on no list, and has the tick of its death */
#define TW_HAS_BODY	16	/* if that has a key, its id is the key's hash */
#define TW_EXTRA	32	/* it repeats, and this occurrence is a run-now's */
#define TW_WALL		64	/* its deadline is a wall-clock time */
#define TW_SERIES	128	/* and its body ends in a series */
#define TW_ON_WALL	256	/* it is in the wall clock's rings, with one of their ticks */
/* Those that say what it is, not where. */
#define TW_CONTENTS	(TW_HAS_BODY | TW_EXTRA | TW_WALL | TW_SERIES)

#define TW_RECEIPT_BITS	55

/*
 * Only on wheels that can lease, whose timers are then one cache line. The periods
 * in the occurrence that was delivered lie in the bits that the period leaves
 * free: that many of them have passed, so the two fit a word.
 */
struct tw_lease {
	u64 receipt : TW_RECEIPT_BITS;
	u64 period_bits : 6;
	u64 fault : 3;	/* enum tw_fault */
} __aligned(8);

/*
 * What a timer with a key or payload has apart, so that others are no larger.
 * The bytes are the key, or else the id, by which a body finds its timer; and
 * then the payload, or a pointer to its blob.
 */
struct tw_body {
	u64 data;
	u32 payload_size : 17;
	u32 has_blob : 1;
	u32 per_block : 6;	/* tells its pool */
	u32 key_size : 8;
	char bytes[];
};

struct tw_timer {
	struct tw_entry entry;
	struct tw_index_node node;
	s64 deadline;	/* on the engine's clock, unless TW_WALL */
	u64 period;	/* 0 for none; else see tw_timer_period() */
	union {
		u64 data;
		struct tw_body *body;
	};
	struct tw_lease lease[];
} __aligned(8);

static_assert(offsetof(struct tw_timer, node) == TW_INDEX_NODE_AT, "the index finds its node");

static __always_inline struct tw_timer *tw_timer_at(const struct tw_engine *engine, u32 ref)
{
	return tw_deref(&engine->refs, ref);
}

static inline u32 tw_timer_ref(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return tw_pool_ref_of(&engine->pool, timer);
}

static inline u32 *tw_timer_link(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return tw_index_link_to(&engine->index, &engine->refs, tw_timer_ref(engine, timer),
				tw_index_hash_of(&engine->index, &timer->node));
}

static inline bool tw_timer_is(const struct tw_timer *timer, unsigned int any_of)
{
	return timer->entry.flags & any_of;
}

/* It replaced a timer that a reader still has. It has that one's receipt and end of lease. */
static inline bool tw_timer_is_held_back(const struct tw_timer *timer)
{
	return (timer->entry.flags & (TW_IN_LEASE | TW_HAS_RECEIPT)) == TW_IN_LEASE;
}

static inline bool tw_timer_is_due(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return !tw_timer_is(timer, TW_DEAD | TW_IN_LEASE | TW_ON_WALL) &&
	       tw_rings_is_due(engine->rings, &timer->entry);
}

static inline u16 tw_timer_state(const struct tw_engine *engine, const struct tw_timer *timer)
{
	if (tw_timer_is(timer, TW_DEAD))
		return TIMEWHEEL_STATE_DEAD;
	if (tw_timer_is(timer, TW_IN_LEASE) && !tw_timer_is_held_back(timer))
		return TIMEWHEEL_STATE_LEASED;
	return tw_timer_is_due(engine, timer) ? TIMEWHEEL_STATE_DUE : TIMEWHEEL_STATE_PENDING;
}

static inline bool tw_timer_repeats(const struct tw_timer *timer)
{
	return timer->period || tw_timer_is(timer, TW_SERIES);
}

static inline u64 tw_timer_period(const struct tw_timer *timer)
{
	if (!tw_timer_is(timer, TW_TRIED))
		return timer->period;
	return timer->period & ((1ULL << timer->lease->period_bits) - 1);
}

/* How many periods the delivered occurrence stood for. Only for a timer that is TW_TRIED. */
static inline u64 tw_timer_periods_tried(const struct tw_timer *timer)
{
	return (timer->period >> timer->lease->period_bits) + 1;
}

/*
 * A timer that repeats goes on when its last lease runs out, but that receipt holds until the
 * next delivery. This is how many periods the lapsed occurrence stood for, or 0 if there is none.
 */
static inline u32 tw_timer_lapsed(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return engine->terms.lease_ns && !tw_timer_is(timer, TW_TRIED | TW_DEAD) ?
	       timer->node.lapsed : 0;
}

static __always_inline void tw_timer_forget_lapse(const struct tw_engine *engine,
						  struct tw_timer *timer)
{
	if (engine->terms.lease_ns)
		timer->node.lapsed = 0;
}

/* Records a delivery. The caller then schedules the timer as TW_TRIED, which makes this valid. */
static inline void tw_timer_note_try(struct tw_timer *timer, u64 receipt, u64 periods, u32 attempt)
{
	u64 period = tw_timer_period(timer);
	unsigned int bits = period ? fls64(period) : 0;

	*timer->lease = (struct tw_lease){ receipt, bits, timer->lease->fault };
	timer->period = period | min(periods - 1, U64_MAX >> bits) << bits;
	timer->node.attempt = attempt;
}

/* Undoes tw_timer_note_try(), for a periodic timer that goes on to its next occurrence. */
static inline void tw_timer_forget_try(struct tw_timer *timer)
{
	timer->period = tw_timer_period(timer);
	timer->entry.flags &= ~TW_TRIED;
}

/* On the engine's clock, also for a timer that holds it as a wall-clock time. */
static inline s64 tw_timer_deadline(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return timer->deadline - (unlikely(tw_timer_is(timer, TW_WALL)) ? engine->wall_offset : 0);
}

/* When the tick that it waits for ends, on the engine's clock. */
static inline s64 tw_timer_tick_end(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return timer->entry.tick * engine->settings.tick_ns -
	       (unlikely(tw_timer_is(timer, TW_ON_WALL)) ? engine->wall_offset : 0);
}

static inline struct tw_key tw_timer_key(const struct tw_timer *timer)
{
	if (!tw_timer_is(timer, TW_HAS_BODY))
		return (struct tw_key){ "" };
	return (struct tw_key){ timer->body->bytes, timer->body->key_size };
}

/* As users see it: 0 with a key, since the key's hash must stay secret. */
static inline u64 tw_timer_id(const struct tw_timer *timer)
{
	return tw_timer_key(timer).size ? 0 : timer->node.id;
}

static inline u32 tw_timer_payload_size(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_HAS_BODY) ? timer->body->payload_size : 0;
}

static __always_inline bool tw_timer_has_key(const struct tw_timer *timer, struct tw_key key)
{
	if (!tw_timer_is(timer, TW_HAS_BODY))
		return !key.size;
	return timer->body->key_size == key.size &&
	       (!key.size || !memcmp(timer->body->bytes, key.text, key.size));
}

/* Where a search of a chain ended. */
struct tw_found {
	struct tw_timer *timer;	/* or NULL */
	u32 *link;		/* that holds its reference, or the empty one at the end */
	u32 ref;		/* or TW_NONE */
	unsigned int passed;	/* other timers */
};

static __always_inline struct tw_found tw_timer_find_in(const struct tw_engine *engine,
							struct tw_lookup from, u64 id,
							struct tw_key key)
{
	struct tw_found found = {
		.link = from.link, .passed = TW_LOOKUPS_ADVANCE ? from.passed : 0
	};
	u32 ref;

	while ((ref = *found.link)) {
		struct tw_timer *timer = tw_timer_at(engine, ref);

		if (timer->node.id == id && likely(tw_timer_has_key(timer, key)))
			return (struct tw_found){ timer, found.link, ref };
		found.link = &timer->node.next;
		found.passed++;
	}
	return found;
}

static inline struct tw_timer *tw_timer_find(const struct tw_engine *engine, u64 id,
					     struct tw_key key)
{
	return tw_timer_find_in(engine, tw_index_look_up(&engine->index, id), id, key).timer;
}

/* The first tick that does not end before @when, which is above 0. */
static __always_inline u64 tw_tick_ending_after(const struct tw_engine *engine, s64 when)
{
	return div64_u64(when - 1, engine->settings.tick_ns) + 1;
}

/* A time that has passed joins the last tick to end, behind all that it holds. */
static __always_inline u64 tw_tick_for(const struct tw_engine *engine, s64 when)
{
	if (when <= engine->now)
		return engine->now_tick;
	return tw_tick_ending_after(engine, when);
}

/* Puts a timer that is on no list into @rings. */
static __always_inline void tw_timer_add(struct tw_engine *engine, struct tw_rings *rings,
					 struct tw_timer *timer, u64 tick, unsigned int flags)
{
	tw_rings_add(rings, &engine->refs, &timer->entry, tw_timer_ref(engine, timer), tick, flags);
}

/* Makes a timer that is on no list an event at @when, on the engine's clock. */
static __always_inline void tw_timer_schedule(struct tw_engine *engine, struct tw_timer *timer,
					      s64 when, unsigned int flags)
{
	tw_timer_add(engine, engine->rings, timer, tw_tick_for(engine, when), flags);
}

/* The grid points of a timer from its deadline up to @moment, and at least that one. */
static inline u64 tw_timer_periods_until(const struct tw_engine *engine,
					 const struct tw_timer *timer, s64 moment)
{
	if (!timer->period || tw_timer_is(timer, TW_EXTRA) ||
	    moment < tw_timer_deadline(engine, timer))
		return 1;
	return div64_u64((u64)moment - tw_timer_deadline(engine, timer),
			 tw_timer_period(timer)) + 1;
}

#endif
