// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Deadlines are at most 100 years ahead of a clock that counts from boot, and
 * no further behind it than 1970 or a time namespace's zero, so s64 holds them.
 */
#include "timers.h"
#include "trace.h"

#define TIME_FLAGS	(TIMEWHEEL_ABSOLUTE | TIMEWHEEL_WALL_CLOCK)
#define PRESENCE_FLAGS	(TIMEWHEEL_NEW | TIMEWHEEL_EXISTING)

static struct tw_timer *timer_of(struct tw_index_node *node)
{
	return container_of(node, struct tw_timer, node);
}

/* A time that has passed joins the last tick to end, behind all that it holds. */
static __always_inline void schedule_at(struct tw_engine *engine, struct tw_timer *timer, s64 when,
					bool leased)
{
	u64 tick = engine->now_tick;

	if (when > engine->now)
		tick = div64_u64(when - 1, engine->settings.tick_ns) + 1;
	tw_rings_add(engine->rings, &timer->entry, tick, leased);
}

/* Takes a timer off the wheel, which voids its receipt. */
static __always_inline void unschedule(struct tw_engine *engine, struct tw_timer *timer)
{
	engine->receipts -= timer->entry.has_receipt;
	tw_rings_del(engine->rings, &timer->entry);
}

static __always_inline void remove_timer(struct tw_engine *engine, struct tw_index_node **link)
{
	struct tw_timer *timer = timer_of(*link);
	void *block;

	unschedule(engine, timer);
	tw_index_remove(&engine->index, link);
	block = tw_pool_free(&engine->pool, timer);
	if (block)
		tw_engine_spend(engine, block, TW_BLOCK_BYTES);
}

static __always_inline struct tw_index_node **link_to(struct tw_engine *engine,
						      const struct tw_timer *timer)
{
	return tw_index_find(tw_index_bucket(&engine->index, timer->node.id), timer->node.id);
}

static int find_deadline(const struct tw_engine *engine, const struct tw_offsets *offsets,
			 const struct timewheel_request *request, s64 *deadline)
{
	u64 when = request->when_ns, origin;
	s64 offset;

	switch (request->flags & TIME_FLAGS) {
	case 0:
		*deadline = engine->now + when;
		return when > TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
	case TIMEWHEEL_ABSOLUTE:
		offset = offsets->caller;
		break;
	case TIMEWHEEL_WALL_CLOCK:
		offset = offsets->wall;
		break;
	default:
		return -EINVAL;
	}
	origin = engine->now + offset;
	*deadline = when - offset;
	return when > origin + TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
}

/* What TIMEWHEEL_NEW and TIMEWHEEL_EXISTING ask of a set or a cancel. */
static int check_presence(u16 flags, struct tw_index_node *node)
{
	if (flags & TIMEWHEEL_NEW)
		return node ? -EEXIST : 0;
	if (flags & TIMEWHEEL_EXISTING) {
		if (!node)
			return -ENOENT;
		if (timer_of(node)->entry.has_receipt)
			return -EBUSY;
	}
	return 0;
}

static int check_set(const struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *request, struct tw_index_node *node,
		     s64 *deadline)
{
	int err;

	if (request->flags & ~(TIME_FLAGS | PRESENCE_FLAGS) ||
	    (request->flags & PRESENCE_FLAGS) == PRESENCE_FLAGS)
		return -EINVAL;
	err = find_deadline(engine, offsets, request, deadline);
	if (err)
		return err;
	if (request->period_ns > TIMEWHEEL_HORIZON_NS)
		return -ERANGE;
	return check_presence(request->flags, node);
}

static int set(struct tw_engine *engine, const struct tw_offsets *offsets,
	       const struct timewheel_request *request, struct tw_index_node **bucket)
{
	struct tw_index_node **link = tw_index_find(bucket, request->id);
	s64 deadline = engine->now + request->when_ns;
	struct tw_timer *timer;

	/* The usual request is seen to be sound at a glance. */
	if (unlikely(request->flags ||
		     (request->when_ns | request->period_ns) > TIMEWHEEL_HORIZON_NS)) {
		int err = check_set(engine, offsets, request, *link, &deadline);

		if (err)
			return err;
	}

	if (*link) {
		timer = timer_of(*link);
		unschedule(engine, timer);
		engine->counters.replaced++;
	} else {
		if (engine->index.count >= engine->settings.max ||
		    tw_index_chain_length(bucket) >= TW_INDEX_CHAIN_MAX)
			return -ENOSPC;
		if (tw_index_needs_block(&engine->index) || !tw_pool_has_room(&engine->pool))
			return TW_NEEDS_MEMORY;
		timer = tw_pool_alloc(&engine->pool);
		tw_index_add(&engine->index, link, &timer->node, request->id);
	}
	timer->deadline = deadline;
	timer->period = request->period_ns;
	timer->data = request->data;
	schedule_at(engine, timer, deadline, false);
	engine->counters.set++;
	trace_timewheel_set(engine, timer);
	return 0;
}

static __always_inline void cancel_timer(struct tw_engine *engine, struct tw_index_node **link)
{
	trace_timewheel_cancel(engine, timer_of(*link));
	remove_timer(engine, link);
	engine->counters.cancelled++;
}

static int cancel(struct tw_engine *engine, const struct timewheel_request *request,
		  struct tw_index_node **bucket)
{
	struct tw_index_node **link = tw_index_find(bucket, request->id);
	int err;

	if (request->flags & ~TIMEWHEEL_EXISTING ||
	    request->when_ns || request->period_ns || request->data)
		return -EINVAL;
	err = check_presence(request->flags, *link);
	if (!err && *link)
		cancel_timer(engine, link);
	return err;
}

/* Ends an occurrence of @periods grid points: a one-shot timer goes for good. */
static __always_inline void finish(struct tw_engine *engine, struct tw_timer *timer, u64 periods)
{
	if (!timer->period) {
		remove_timer(engine, link_to(engine, timer));
		return;
	}
	unschedule(engine, timer);
	timer->deadline += periods * timer->period;
	schedule_at(engine, timer, timer->deadline, false);
}

static int ack(struct tw_engine *engine, const struct timewheel_request *request,
	       struct tw_index_node **bucket)
{
	struct tw_index_node *node = *tw_index_find(bucket, request->id);
	struct tw_timer *timer = node ? timer_of(node) : NULL;

	if (request->flags & ~TIMEWHEEL_EXISTING || request->when_ns || request->period_ns)
		return -EINVAL;
	if (!timer || !timer->entry.has_receipt || timer->lease->receipt != request->data)
		return request->flags ? -ENOENT : 0;

	finish(engine, timer, timer->lease->periods);
	engine->counters.acked++;
	return 0;
}

static int apply(struct tw_engine *engine, const struct tw_offsets *offsets,
		 const struct timewheel_request *request, struct tw_index_node **bucket)
{
	if (request->reserved)
		return -EINVAL;
	if (request->op == TIMEWHEEL_OP_SET)
		return set(engine, offsets, request, bucket);
	if (request->op == TIMEWHEEL_OP_CANCEL)
		return cancel(engine, request, bucket);
	if (request->op == TIMEWHEEL_OP_ACK)
		return ack(engine, request, bucket);
	return -EINVAL;
}

/**
 * tw_timers_submit() - apply requests in order, up to the first that fails
 * @engine: the engine
 * @offsets: for times that are not delays
 * @requests: as the user wrote them
 * @count: at most TW_CHUNK
 * @applied: in: how many to skip; out: those, and the ones that took effect
 *
 * Return: 0, TW_NEEDS_MEMORY, or why the next one was refused.
 */
int tw_timers_submit(struct tw_engine *engine, const struct tw_offsets *offsets,
		     const struct timewheel_request *requests, unsigned int count,
		     unsigned int *applied)
{
	struct tw_index_node **buckets[TW_CHUNK] __uninitialized;
	size_t i;
	int err = 0;

	/* All the buckets first, so that their cache misses overlap. */
	for (i = *applied; i < count; i++) {
		buckets[i] = tw_index_bucket(&engine->index, requests[i].id);
		prefetch(buckets[i]);
	}
	for (i = *applied; i < count; i++) {
		err = apply(engine, offsets, &requests[i], buckets[i]);
		if (err)
			break;
	}
	*applied = i;
	return err;
}

/* Cancels a chunk of timers. Start with *@cursor at 0, and go on while it returns true. */
bool tw_timers_clear_some(struct tw_engine *engine, u64 *cursor)
{
	void *timers[TW_CHUNK];
	unsigned int found = tw_pool_walk(&engine->pool, cursor, timers, TW_CHUNK), i;

	for (i = 0; i < found; i++)
		cancel_timer(engine, link_to(engine, timers[i]));
	return found == TW_CHUNK;
}

/* The grid points that a due timer stands for; a redelivery keeps its first. */
static u64 periods_passed(const struct tw_engine *engine, const struct tw_timer *timer)
{
	if (timer->entry.has_receipt)
		return timer->lease->periods;
	if (!timer->period)
		return 1;
	return div64_u64((u64)engine->now - timer->deadline, timer->period) + 1;
}

static u32 next_attempt(const struct tw_timer *timer)
{
	return timer->entry.has_receipt ? min(timer->lease->attempt, U32_MAX - 1) + 1 : 1;
}

/* Describes the events that tw_timers_deliver() would deliver. Changes nothing. */
unsigned int tw_timers_peek(const struct tw_engine *engine, s64 caller_offset,
			    struct timewheel_event *events, unsigned int most)
{
	unsigned int count = 0;
	struct tw_timer *timer;

	list_for_each_entry(timer, &engine->rings->due, entry.link) {
		if (count == most)
			break;
		events[count] = (struct timewheel_event){
			.id = timer->node.id,
			.data = timer->data,
			.deadline_ns = timer->deadline + caller_offset,
			.receipt = engine->settings.lease_ns ? engine->last_receipt + count + 1 : 0,
			.count = min_t(u64, periods_passed(engine, timer), U32_MAX),
			.attempt = next_attempt(timer),
		};
		count++;
	}
	return count;
}

static void lend(struct tw_engine *engine, struct tw_timer *timer, u64 periods)
{
	*timer->lease = (struct tw_lease){ ++engine->last_receipt, periods, next_attempt(timer) };
	engine->counters.redelivered += timer->entry.has_receipt;
	unschedule(engine, timer);
	schedule_at(engine, timer, engine->now + engine->settings.lease_ns, true);
	engine->receipts++;
}

/* The first @count events of tw_timers_peek() have reached a reader. */
void tw_timers_deliver(struct tw_engine *engine, unsigned int count)
{
	engine->counters.delivered += count;
	while (count--) {
		struct tw_timer *timer = list_first_entry(&engine->rings->due, struct tw_timer,
						       entry.link);
		u64 periods = periods_passed(engine, timer);

		trace_timewheel_deliver(engine, timer);
		if (engine->settings.lease_ns)
			lend(engine, timer, periods);
		else
			finish(engine, timer, periods);
	}
}
