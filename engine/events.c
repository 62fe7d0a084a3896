// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "events.h"
#include "leases.h"
#include "occurrence.h"
#include "throttle.h"
#include "trace.h"

#define MS	((u64)NSEC_PER_MSEC)

const u64 tw_lateness_bounds_ns[TW_LATENESS_BUCKETS - 1] = {
	MS / 10, MS, 10 * MS, 100 * MS, 1000 * MS, 10000 * MS, 60000 * MS, 600000 * MS,
	3600000 * MS,
};

static struct tw_timer *first_due(const struct tw_engine *engine)
{
	return tw_timer_at(engine, engine->rings->due.first);
}

/* Most timers are: they fire once, and have nothing but an id and data. */
static __always_inline bool is_simple(const struct tw_timer *timer)
{
	return !timer->entry.flags && !timer->period;
}

/* The grid points that a due timer stands for; a redelivery keeps its first. */
static __always_inline u64 periods_due(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_TRIED) ? tw_timer_periods_tried(timer) :
					      tw_timer_periods_until(engine, timer, engine->now);
}

static u32 next_attempt(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_TRIED) ? min(timer->node.attempt, U32_MAX - 1) + 1 : 1;
}

/* Field by field, since gcc would first clear the whole with a slow "rep stos". */
static __always_inline void describe_simple_event(s64 offset, const struct tw_timer *timer,
						  struct timewheel_event *event)
{
	event->id = timer->node.id;
	event->data = timer->data;
	event->deadline_ns = timer->deadline + offset;
	event->receipt = 0;
	event->count = 1;
	event->attempt = 1;
	event->reserved = 0;
}

/* An extra occurrence has no deadline but the time at which it fell due. */
static s64 deadline_of(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_EXTRA) ? tw_timer_tick_end(engine, timer) :
					      tw_timer_deadline(engine, timer);
}

static noinline void describe_event(const struct tw_engine *engine, s64 offset,
				    const struct tw_timer *timer, struct timewheel_event *event)
{
	describe_simple_event(offset, timer, event);
	event->deadline_ns = deadline_of(engine, timer) + offset;
	event->count = min_t(u64, periods_due(engine, timer), U32_MAX);
	event->attempt = next_attempt(timer);
}

/* Shows up to @most events, which is not 0. Returns how many, -EAGAIN, or -EPROTO at a body. */
int tw_events_peek(const struct tw_engine *engine, s64 caller_offset,
		   struct timewheel_event *events, unsigned int most)
{
	unsigned int count = min(most, tw_throttle_passable(engine)), i;
	struct timewheel_event *event = events, *end = events + count;
	u32 ref = engine->rings->due.first;

	if (!tw_engine_has_event(engine))
		return -EAGAIN;
	caller_offset = tw_engine_offset_for(engine, caller_offset);
	do {
		const struct tw_timer *timer = tw_timer_at(engine, ref);

		if (likely(is_simple(timer)))
			describe_simple_event(caller_offset, timer, event);
		else if (!tw_timer_is(timer, TW_HAS_BODY))
			describe_event(engine, caller_offset, timer, event);
		else
			break;
		ref = timer->entry.link.next;
	} while (++event < end);

	count = event - events;
	for (i = 0; engine->settings.lease_ns && i < count; i++)
		events[i].receipt = tw_next_receipt(engine) + i;
	return count ? (int)count : -EPROTO;
}

static bool leases(const struct tw_engine *engine, bool asks_lease)
{
	return engine->settings.lease_ns || asks_lease;
}

/* The first receipt that a delivery would give, or 0; and how long that would hold. */
struct offer {
	u64 receipt;
	u32 lease_ms;
};

static __always_inline struct offer offer_for(const struct tw_engine *engine, bool asks_lease)
{
	if (!leases(engine, asks_lease))
		return (struct offer){};
	return (struct offer){
		tw_next_receipt(engine), min_t(u64, div_u64(engine->terms.lease_ns, MS), U32_MAX)
	};
}

static __always_inline void describe_record(const struct tw_engine *engine, s64 caller_offset,
					    const struct tw_timer *timer, struct offer offer,
					    struct tw_record *record)
{
	struct timewheel_record *head = &record->head;

	tw_record_describe(engine, caller_offset, timer, record);
	head->count = periods_due(engine, timer);
	if (unlikely(tw_timer_is(timer, TW_EXTRA))) {
		head->deadline_ns += deadline_of(engine, timer) - tw_timer_deadline(engine, timer);
		head->due_ns = head->deadline_ns;
	} else if (unlikely(record->series)) {
		head->count = tw_series_of(timer).count ?: 1;
	}
	head->attempt = next_attempt(timer);
	if (unlikely(engine->is_relayed))
		head->flags |= TIMEWHEEL_RECORD_RELAYED;
	head->receipt = offer.receipt;
	head->lease_ms = offer.lease_ms;
}

/* Shows the next event, or returns -EAGAIN. */
int tw_events_peek_record(const struct tw_engine *engine, s64 caller_offset,
			  bool asks_lease, struct tw_record *record)
{
	if (!tw_engine_has_event(engine))
		return -EAGAIN;
	describe_record(engine, caller_offset, first_due(engine), offer_for(engine, asks_lease),
			record);
	return 0;
}

/* Shows the next events as users get them, up to one that has a blob or a series. */
void tw_events_pack(const struct tw_engine *engine, s64 caller_offset, bool asks_lease,
		    struct tw_packing *packing)
{
	unsigned int most = min(packing->most, tw_throttle_passable(engine)), count;
	char *to = packing->buffer, *end = to + packing->room;
	struct offer offer = offer_for(engine, asks_lease);
	u32 ref = engine->rings->due.first;
	struct tw_record record;

	if (!tw_engine_has_event(engine))
		most = 0;
	for (count = 0; count < most; count++) {
		const struct tw_timer *timer = tw_timer_at(engine, ref);

		describe_record(engine, caller_offset, timer, offer, &record);
		if (record.blob || record.series || record.head.size > end - to)
			break;
		to += tw_record_pack(&record, to);
		offer.receipt += !!offer.receipt;
		ref = timer->entry.link.next;
	}
	packing->count = count;
	packing->bytes = to - (char *)packing->buffer;
}

/* Whether the next event, which exists, must wait for a plan from a reader that can make one. */
bool tw_events_need_plan(const struct tw_engine *engine, const void *reader)
{
	return tw_timer_is(first_due(engine), TW_SERIES) &&
	       tw_series_needs_plan(engine, first_due(engine), reader);
}

/* Since its tick ended, or since its deadline if it was set for the past within that tick. */
static u64 wait_of(const struct tw_engine *engine, const struct tw_timer *timer)
{
	s64 tick_end = tw_engine_time_of(engine, timer->entry.tick);

	if (tw_timer_is(timer, TW_WALL | TW_EXTRA))
		return engine->now - tick_end;
	return engine->now - max(tick_end, timer->deadline);
}

u64 tw_events_longest_wait(const struct tw_engine *engine)
{
	return engine->rings->due.first ? wait_of(engine, first_due(engine)) : 0;
}

/* Events of one tick are counted together, with the wait of the first. */
static void count_lateness(struct tw_engine *engine, unsigned int count)
{
	const struct tw_timer *timer = first_due(engine);

	while (count) {
		u64 wait = wait_of(engine, timer), tick = timer->entry.tick;
		unsigned int left = count;

		while (--count) {
			timer = tw_timer_at(engine, timer->entry.link.next);
			if (timer->entry.tick != tick)
				break;
		}
		engine->lateness.events[tw_bucket_for_wait(wait)] += left - count;
		engine->lateness.sum_us += (left - count) * div_u64(wait, 1000);
	}
}

static noinline void deliver(struct tw_engine *engine, struct tw_timer *timer, bool with_lease)
{
	trace_timewheel_deliver(engine, timer);
	if (with_lease)
		tw_lease_grant(engine, timer, periods_due(engine, timer), next_attempt(timer));
	else
		tw_occurrence_finish(engine, timer, NULL, periods_due(engine, timer),
				     TIMEWHEEL_CAUSE_DELIVERY);
}

/* Delivers up to @most events with no lease, feed or failure to see to. Returns how many. */
static unsigned int free_simple_ones(struct tw_engine *engine, unsigned int most)
{
	u32 ref = engine->rings->due.first;
	unsigned int left = most;

	do {
		struct tw_timer *timer = tw_timer_at(engine, ref);
		u32 *link;

		if (unlikely(!is_simple(timer)))
			break;
		trace_timewheel_deliver(engine, timer);
		link = tw_index_link_to(&engine->index, &engine->refs, ref,
					tw_index_hash_of(&engine->index, &timer->node));
		ref = timer->entry.link.next;
		tw_timer_free(engine, timer, link);
	} while (--left);
	tw_rings_del_first_due(engine->rings, most - left, ref);
	return most - left;
}

/* The first @count events have reached a reader. */
void tw_events_deliver(struct tw_engine *engine, unsigned int count, bool asks_lease)
{
	bool with_lease = leases(engine, asks_lease);
	bool just_frees = !with_lease && !engine->feed && !engine->failures;

	engine->counters.delivered += count;
	if (unlikely(engine->throttle))
		tw_throttle_count(engine, count, engine->now);
	if (engine->kind == TIMEWHEEL_KIND_NAMED && !engine->is_relayed)
		count_lateness(engine, count);
	while (count) {
		count -= just_frees ? free_simple_ones(engine, count) : 0;
		if (count) {
			deliver(engine, first_due(engine), with_lease);
			count--;
		}
	}
}
