/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One timer, and the steps that all the rules take with it. */
#ifndef TIMEWHEEL_TIMER_H
#define TIMEWHEEL_TIMER_H

#include "feed.h"

/* Flags of a timer's entry, besides TW_HAS_RECEIPT. */
#define TW_TRIED	2	/* a reader has had this occurrence, and the lease says how often */
#define TW_LAST		4	/* it is in the last rings */
#define TW_DEAD		8	/* it is on the dead list, with the tick of its death */
#define TW_HAS_BODY	16
#define TW_HAS_KEY	32	/* in its body; its id is the key's hash */
#define TW_WALL		64	/* its deadline is a wall-clock time */
#define TW_SERIES	128	/* and its body ends in a series */
#define TW_ON_WALL	256	/* it is in the wall clock's rings, with one of their ticks */
/* Those that say what it is, not where. */
#define TW_CONTENTS	(TW_HAS_BODY | TW_HAS_KEY | TW_WALL | TW_SERIES)

/* Only on wheels with a lease. */
struct tw_lease {
	u64 receipt;
	u64 periods;	/* in the occurrence delivered; does not saturate */
	u32 attempt;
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
	u64 period;
	union {
		u64 data;
		struct tw_body *body;
	};
	struct tw_lease lease[];
} __aligned(8);

void tw_body_free(struct tw_engine *engine, struct tw_body *body);
void tw_wall_unschedule(struct tw_engine *engine, struct tw_timer *timer);
void tw_wall_go_on(struct tw_engine *engine, struct tw_timer *timer, u64 periods);

static inline struct tw_timer *tw_timer_of(struct tw_index_node *node)
{
	return node ? container_of(node, struct tw_timer, node) : NULL;
}

static inline bool tw_timer_is(const struct tw_timer *timer, unsigned int any_of)
{
	return timer->entry.flags & any_of;
}

/* On the engine's clock. */
static inline s64 tw_timer_deadline(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return timer->deadline - (unlikely(tw_timer_is(timer, TW_WALL)) ? engine->wall_offset : 0);
}

/* Likewise. */
static inline s64 tw_timer_tick_end(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return timer->entry.tick * engine->settings.tick_ns -
	       (unlikely(tw_timer_is(timer, TW_ON_WALL)) ? engine->wall_offset : 0);
}

static inline struct tw_key tw_timer_key(const struct tw_timer *timer)
{
	if (!tw_timer_is(timer, TW_HAS_KEY))
		return (struct tw_key){ "" };
	return (struct tw_key){ timer->body->bytes, timer->body->key_size };
}

/* A hash must stay secret. */
static inline u64 tw_timer_id(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_HAS_KEY) ? 0 : timer->node.id;
}

static inline u32 tw_timer_payload_size(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_HAS_BODY) ? timer->body->payload_size : 0;
}

static __always_inline bool tw_timer_has_key(const struct tw_timer *timer, struct tw_key key)
{
	if (!key.size || !tw_timer_is(timer, TW_HAS_KEY))
		return !key.size && !tw_timer_is(timer, TW_HAS_KEY);
	return timer->body->key_size == key.size && !memcmp(timer->body->bytes, key.text, key.size);
}

/* The link that points to the timer, or the empty one at the end of its chain. */
static __always_inline struct tw_index_node **tw_timer_find(struct tw_index_node **bucket, u64 id,
							    struct tw_key key)
{
	struct tw_index_node **link = bucket, *node;

	for (; (node = *link); link = &node->next)
		if (node->id == id &&
		    likely(tw_timer_has_key(container_of(node, struct tw_timer, node), key)))
			break;
	return link;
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

/* Takes a timer from wherever it is, which voids its receipt. Returns its TW_CONTENTS. */
static __always_inline unsigned int tw_timer_unschedule(struct tw_engine *engine,
							struct tw_timer *timer)
{
	unsigned int flags = timer->entry.flags;

	if (likely(!flags)) {
		tw_rings_del(engine->rings, &timer->entry);
		return 0;
	}
	if (flags & TW_DEAD) {
		list_del(&timer->entry.link);
		engine->counters.dead--;
	} else if (flags & TW_ON_WALL) {
		tw_wall_unschedule(engine, timer);
	} else {
		tw_rings_del(flags & TW_LAST ? engine->last_rings : engine->rings, &timer->entry);
		engine->receipts -= flags & TW_HAS_RECEIPT;
	}
	return flags & TW_CONTENTS;
}

/* For a timer that is nowhere, and is to be an event at @when. */
static __always_inline void tw_timer_schedule(struct tw_engine *engine, struct tw_timer *timer,
					      s64 when, unsigned int flags)
{
	tw_rings_add(engine->rings, &timer->entry, tw_tick_for(engine, when), flags);
}

/* It keeps those of its flags that are in @kept. */
static inline void tw_timer_die(struct tw_engine *engine, struct tw_timer *timer, s64 moment,
				unsigned int kept)
{
	kept &= timer->entry.flags;
	kept |= tw_timer_unschedule(engine, timer);
	timer->entry = (struct tw_entry){
		.flags = kept | TW_DEAD,
		.tick = div64_u64(moment, engine->settings.tick_ns),
	};
	list_add_tail(&timer->entry.link, &engine->dead);
	engine->counters.dead++;
}

static __always_inline void tw_timer_remove(struct tw_engine *engine, struct tw_index_node **link)
{
	struct tw_timer *timer = container_of(*link, struct tw_timer, node);
	void *block;

	if (tw_timer_unschedule(engine, timer) & TW_HAS_BODY)
		tw_body_free(engine, timer->body);
	tw_index_remove(&engine->index, link);
	block = tw_pool_free(&engine->pool, timer);
	if (block)
		tw_engine_spend(engine, block, TW_BLOCK_BYTES);
}

/* Ends an occurrence of @periods grid points: a one-shot timer goes for good. */
static __always_inline void tw_timer_finish(struct tw_engine *engine, struct tw_timer *timer,
					    u64 periods, u32 cause)
{
	if (!timer->period && likely(!tw_timer_is(timer, TW_SERIES))) {
		tw_feed_note(engine, cause, TIMEWHEEL_CHANGE_GONE, timer);
		tw_timer_remove(engine, tw_index_link_to(&engine->index, &timer->node));
		return;
	}
	if (tw_timer_is(timer, TW_WALL)) {
		tw_wall_go_on(engine, timer, periods);
	} else {
		timer->deadline += periods * timer->period;
		tw_timer_schedule(engine, timer, timer->deadline,
				  tw_timer_unschedule(engine, timer));
	}
	tw_feed_note(engine, cause, 0, timer);
}

/* The grid points of a timer from its deadline up to @moment, and at least that one. */
static inline u64 tw_timer_periods_until(const struct tw_engine *engine,
					 const struct tw_timer *timer, s64 moment)
{
	if (!timer->period || moment < tw_timer_deadline(engine, timer))
		return 1;
	return div64_u64((u64)moment - tw_timer_deadline(engine, timer), timer->period) + 1;
}

#endif
