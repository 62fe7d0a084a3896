// SPDX-License-Identifier: GPL-2.0
/*
 * Deadlines are at most 100 years ahead of a clock that counts from boot, and
 * no further behind it than 1970 or a time namespace's zero, so s64 holds them.
 */
#include <linux/math64.h>
#include <linux/prefetch.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "compat.h"
#include "timers.h"
#include "trace.h"

#define TIME_FLAGS	(TIMEWHEEL_ABSOLUTE | TIMEWHEEL_WALL_CLOCK)
#define PRESENCE_FLAGS	(TIMEWHEEL_NEW | TIMEWHEEL_EXISTING)

/* Not an error: call queue_grow() and try again. */
#define NEEDS_MEMORY	1

static struct timer *timer_of(struct index_node *node)
{
	return container_of(node, struct timer, node);
}

/* A time that has passed joins the last tick to end, behind all that it holds. */
static __always_inline void schedule_at(struct queue *queue, struct timer *timer, s64 when,
					bool leased)
{
	u64 tick = queue->now_tick;

	if (when > queue->now)
		tick = div64_u64(when - 1, queue->settings.tick_ns) + 1;
	wheel_add(queue->wheel, &timer->entry, tick, leased);
}

/* Takes a timer off the wheel, which voids its receipt. */
static __always_inline void unschedule(struct queue *queue, struct timer *timer)
{
	queue->unacked -= timer->entry.marked;
	wheel_del(queue->wheel, &timer->entry);
}

static __always_inline void remove_timer(struct queue *queue, struct index_node **link)
{
	struct timer *timer = timer_of(*link);
	void *block;

	unschedule(queue, timer);
	index_remove(&queue->index, link);
	block = pool_free(&queue->pool, timer);
	if (block)
		queue_discard(queue, block, POOL_BLOCK_BYTES);
}

static __always_inline struct index_node **link_to(struct queue *queue, const struct timer *timer)
{
	return index_find(index_bucket(&queue->index, timer->node.id), timer->node.id);
}

/* The wall clock less the wheel's; exact, unlike two readings of the clocks. */
static s64 wall_clock_offset(const struct queue *queue)
{
	s64 offset = ktime_mono_to_real(0);

	if (queue->settings.clock == TIMEWHEEL_CLOCK_BOOTTIME)
		offset -= ktime_mono_to_any(0, TK_OFFS_BOOT);
	return offset;
}

static int find_deadline(const struct queue *queue, const struct opener *opener,
			 const struct timewheel_request *request, s64 *deadline)
{
	u64 when = request->when_ns, origin;
	s64 offset;

	switch (request->flags & TIME_FLAGS) {
	case 0:
		*deadline = queue->now + when;
		return when > TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
	case TIMEWHEEL_ABSOLUTE:
		offset = queue_clock_offset(queue, opener);
		break;
	case TIMEWHEEL_WALL_CLOCK:
		offset = wall_clock_offset(queue);
		break;
	default:
		return -EINVAL;
	}
	origin = queue->now + offset;
	*deadline = when - offset;
	return when > origin + TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
}

/* What TIMEWHEEL_NEW and TIMEWHEEL_EXISTING ask of a set or a cancel. */
static int check_presence(u16 flags, struct index_node *node)
{
	if (flags & TIMEWHEEL_NEW)
		return node ? -EEXIST : 0;
	if (flags & TIMEWHEEL_EXISTING) {
		if (!node)
			return -ENOENT;
		if (timer_of(node)->entry.marked)
			return -EBUSY;
	}
	return 0;
}

static int check_set(const struct queue *queue, const struct opener *opener,
		     const struct timewheel_request *request, struct index_node *node,
		     s64 *deadline)
{
	int err;

	if (request->flags & ~(TIME_FLAGS | PRESENCE_FLAGS) ||
	    (request->flags & PRESENCE_FLAGS) == PRESENCE_FLAGS)
		return -EINVAL;
	err = find_deadline(queue, opener, request, deadline);
	if (err)
		return err;
	if (request->period_ns > TIMEWHEEL_HORIZON_NS)
		return -ERANGE;
	return check_presence(request->flags, node);
}

static int set(struct queue *queue, const struct opener *opener,
	       const struct timewheel_request *request, struct index_node **bucket)
{
	struct index_node **link = index_find(bucket, request->id);
	s64 deadline = queue->now + request->when_ns;
	struct timer *timer;

	/* The usual request is seen to be sound at a glance. */
	if (unlikely(request->flags ||
		     (request->when_ns | request->period_ns) > TIMEWHEEL_HORIZON_NS)) {
		int err = check_set(queue, opener, request, *link, &deadline);

		if (err)
			return err;
	}

	if (*link) {
		timer = timer_of(*link);
		unschedule(queue, timer);
		queue->counters.replaced++;
	} else {
		if (queue->index.count >= queue->settings.max ||
		    index_chain_length(bucket) >= INDEX_CHAIN_MAX)
			return -ENOSPC;
		if (index_needs_level(&queue->index) || !pool_has_room(&queue->pool))
			return NEEDS_MEMORY;
		timer = pool_alloc(&queue->pool);
		index_add(&queue->index, link, &timer->node, request->id);
	}
	timer->deadline = deadline;
	timer->period = request->period_ns;
	timer->data = request->data;
	schedule_at(queue, timer, deadline, false);
	queue->counters.set++;
	trace_timewheel_set(queue, timer);
	return 0;
}

static __always_inline void cancel_timer(struct queue *queue, struct index_node **link)
{
	trace_timewheel_cancel(queue, timer_of(*link));
	remove_timer(queue, link);
	queue->counters.cancelled++;
}

static int cancel(struct queue *queue, const struct timewheel_request *request,
		  struct index_node **bucket)
{
	struct index_node **link = index_find(bucket, request->id);
	int err;

	if (request->flags & ~TIMEWHEEL_EXISTING ||
	    request->when_ns || request->period_ns || request->data)
		return -EINVAL;
	err = check_presence(request->flags, *link);
	if (!err && *link)
		cancel_timer(queue, link);
	return err;
}

/* Ends an occurrence of @periods grid points: a one-shot timer goes for good. */
static __always_inline void finish(struct queue *queue, struct timer *timer, u64 periods)
{
	if (!timer->period) {
		remove_timer(queue, link_to(queue, timer));
		return;
	}
	unschedule(queue, timer);
	timer->deadline += periods * timer->period;
	schedule_at(queue, timer, timer->deadline, false);
}

static int ack(struct queue *queue, const struct timewheel_request *request,
	       struct index_node **bucket)
{
	struct index_node *node = *index_find(bucket, request->id);
	struct timer *timer = node ? timer_of(node) : NULL;

	if (request->flags & ~TIMEWHEEL_EXISTING || request->when_ns || request->period_ns)
		return -EINVAL;
	if (!timer || !timer->entry.marked || timer->lease->receipt != request->data)
		return request->flags ? -ENOENT : 0;

	finish(queue, timer, timer->lease->periods);
	queue->counters.acked++;
	return 0;
}

static int apply(struct queue *queue, const struct opener *opener,
		 const struct timewheel_request *request, struct index_node **bucket)
{
	if (request->reserved)
		return -EINVAL;
	if (request->op == TIMEWHEEL_OP_SET)
		return set(queue, opener, request, bucket);
	if (request->op == TIMEWHEEL_OP_CANCEL)
		return cancel(queue, request, bucket);
	if (request->op == TIMEWHEEL_OP_ACK)
		return ack(queue, request, bucket);
	return -EINVAL;
}

/**
 * timers_submit() - apply requests in order, up to the first that fails
 * @queue: the wheel
 * @opener: of the file that they were written to
 * @requests: as the user wrote them
 * @count: at most QUEUE_CHUNK
 * @applied: how many took effect
 *
 * Return: 0, or why the next one did not.
 */
int timers_submit(struct queue *queue, const struct opener *opener,
		  const struct timewheel_request *requests, unsigned int count,
		  unsigned int *applied)
{
	struct index_node **buckets[QUEUE_CHUNK] __uninitialized;
	unsigned int done = 0, i;
	int err = queue_enter(queue);

	while (!err && done < count) {
		/* All the buckets first, so that their cache misses overlap. */
		for (i = done; i < count; i++) {
			buckets[i] = index_bucket(&queue->index, requests[i].id);
			prefetch(buckets[i]);
		}
		for (; done < count; done++) {
			err = apply(queue, opener, &requests[done], buckets[done]);
			if (err)
				break;
		}
		if (err == NEEDS_MEMORY)
			err = queue_grow(queue, opener->unlimited);
	}
	queue_leave(queue);
	*applied = done;
	return err;
}

/* Cancels in pieces. Only a fatal signal or a destroyed wheel stops it early. */
int timers_clear(struct queue *queue)
{
	void *timers[QUEUE_CHUNK];
	unsigned int found, i;
	u64 cursor = 0;
	int err;

	do {
		if (fatal_signal_pending(current))
			return -EINTR;
		err = queue_enter(queue);
		found = err ? 0 : pool_walk(&queue->pool, &cursor, timers, QUEUE_CHUNK);
		for (i = 0; i < found; i++)
			cancel_timer(queue, link_to(queue, timers[i]));
		queue_leave(queue);
		cond_resched();
	} while (found == QUEUE_CHUNK);
	return err;
}

/* The grid points that a due timer stands for; a redelivery keeps its first. */
static u64 periods_passed(const struct queue *queue, const struct timer *timer)
{
	if (timer->entry.marked)
		return timer->lease->periods;
	if (!timer->period)
		return 1;
	return div64_u64((u64)queue->now - timer->deadline, timer->period) + 1;
}

static u32 next_attempt(const struct timer *timer)
{
	return timer->entry.marked ? min(timer->lease->attempt, U32_MAX - 1) + 1 : 1;
}

/* Describes the events that timers_deliver() would deliver. Changes nothing. */
unsigned int timers_peek(struct queue *queue, const struct opener *opener,
			 struct timewheel_event *events, unsigned int most)
{
	s64 offset = queue_clock_offset(queue, opener);
	unsigned int count = 0;
	struct timer *timer;

	lockdep_assert_held(&queue->lock);
	list_for_each_entry(timer, &queue->wheel->due, entry.link) {
		if (count == most)
			break;
		events[count] = (struct timewheel_event){
			.id = timer->node.id,
			.data = timer->data,
			.deadline_ns = timer->deadline + offset,
			.receipt = queue->settings.lease_ns ? queue->last_receipt + count + 1 : 0,
			.count = min_t(u64, periods_passed(queue, timer), U32_MAX),
			.attempt = next_attempt(timer),
		};
		count++;
	}
	return count;
}

static void lend(struct queue *queue, struct timer *timer, u64 periods)
{
	*timer->lease = (struct lease){ ++queue->last_receipt, periods, next_attempt(timer) };
	queue->counters.redelivered += timer->entry.marked;
	unschedule(queue, timer);
	schedule_at(queue, timer, queue->now + queue->settings.lease_ns, true);
	queue->unacked++;
}

/* The first @count events of timers_peek() have reached a reader. */
void timers_deliver(struct queue *queue, unsigned int count)
{
	lockdep_assert_held(&queue->lock);
	queue->counters.delivered += count;
	while (count--) {
		struct timer *timer = list_first_entry(&queue->wheel->due, struct timer,
						       entry.link);
		u64 periods = periods_passed(queue, timer);

		trace_timewheel_deliver(queue, timer);
		if (queue->settings.lease_ns)
			lend(queue, timer, periods);
		else
			finish(queue, timer, periods);
	}
}
