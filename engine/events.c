// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "events.h"
#include "leases.h"
#include "series.h"
#include "trace.h"

#define MS	((u64)NSEC_PER_MSEC)

const u64 tw_lateness_bounds_ns[TW_LATENESS_BUCKETS - 1] = {
	MS / 10, MS, 10 * MS, 100 * MS, 1000 * MS, 10000 * MS, 60000 * MS, 600000 * MS,
	3600000 * MS,
};

static struct tw_timer *first_due(const struct tw_engine *engine)
{
	return list_first_entry(&engine->rings->due, struct tw_timer, entry.link);
}

/* The grid points that a due timer stands for; a redelivery keeps its first. */
static u64 periods_due(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_TRIED) ? timer->lease->periods :
					      tw_timer_periods_until(engine, timer, engine->now);
}

static u32 next_attempt(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_TRIED) ? min(timer->lease->attempt, U32_MAX - 1) + 1 : 1;
}

/* Shows up to @most events, which is not 0. Returns how many, -EAGAIN, or -EPROTO at a body. */
int tw_events_peek(const struct tw_engine *engine, s64 caller_offset,
		   struct timewheel_event *events, unsigned int most)
{
	unsigned int count = 0;
	struct tw_timer *timer;

	if (!tw_engine_has_event(engine))
		return -EAGAIN;
	caller_offset = tw_engine_offset_for(engine, caller_offset);
	list_for_each_entry(timer, &engine->rings->due, entry.link) {
		if (count == most || tw_timer_is(timer, TW_HAS_BODY))
			break;
		events[count] = (struct timewheel_event){
			.id = timer->node.id,
			.data = timer->data,
			.deadline_ns = tw_timer_deadline(engine, timer) + caller_offset,
			.receipt = engine->settings.lease_ns ? engine->last_receipt + count + 1 : 0,
			.count = min_t(u64, periods_due(engine, timer), U32_MAX),
			.attempt = next_attempt(timer),
		};
		count++;
	}
	return count ? (int)count : -EPROTO;
}

/* Shows the next event, or returns -EAGAIN. */
int tw_events_peek_record(const struct tw_engine *engine, s64 caller_offset,
			  struct tw_record *record)
{
	if (!tw_engine_has_event(engine))
		return -EAGAIN;
	tw_record_describe(engine, caller_offset, first_due(engine), record);
	record->head.count = periods_due(engine, first_due(engine));
	if (unlikely(record->series))
		record->head.count = tw_series_of(first_due(engine)).count ?: 1;
	record->head.attempt = next_attempt(first_due(engine));
	record->head.receipt = engine->settings.lease_ns ? engine->last_receipt + 1 : 0;
	return 0;
}

/* Whether the next event, which exists, must wait for a plan from a reader that can make one. */
bool tw_events_need_plan(const struct tw_engine *engine)
{
	return tw_timer_is(first_due(engine), TW_SERIES) &&
	       tw_series_needs_plan(engine, first_due(engine));
}

/* Since its tick ended, or since its deadline if it was set for the past within that tick. */
static u64 wait_of(const struct tw_engine *engine, const struct tw_timer *timer)
{
	s64 tick_end = tw_engine_time_of(engine, timer->entry.tick);

	if (tw_timer_is(timer, TW_WALL))
		return engine->now - tick_end;
	return engine->now - max(tick_end, timer->deadline);
}

u64 tw_events_longest_wait(const struct tw_engine *engine)
{
	return list_empty(&engine->rings->due) ? 0 : wait_of(engine, first_due(engine));
}

/* Events of one tick are counted together, with the wait of the first. */
static void count_lateness(struct tw_engine *engine, unsigned int count)
{
	const struct tw_timer *timer = first_due(engine);

	while (count) {
		u64 wait = wait_of(engine, timer), tick = timer->entry.tick;
		unsigned int bucket = 0, left = count;

		do
			timer = list_next_entry(timer, entry.link);
		while (--count && timer->entry.tick == tick);
		while (bucket < TW_LATENESS_BUCKETS - 1 && wait > tw_lateness_bounds_ns[bucket])
			bucket++;
		engine->lateness.events[bucket] += left - count;
		engine->lateness.sum_us += (left - count) * div_u64(wait, 1000);
	}
}

/* The first @count events have reached a reader. */
void tw_events_deliver(struct tw_engine *engine, unsigned int count)
{
	engine->counters.delivered += count;
	if (engine->kind == TIMEWHEEL_KIND_NAMED)
		count_lateness(engine, count);
	while (count--) {
		struct tw_timer *timer = first_due(engine);

		trace_timewheel_deliver(engine, timer);
		if (engine->settings.lease_ns)
			tw_lease_grant(engine, timer, periods_due(engine, timer),
				       next_attempt(timer));
		else
			tw_timer_finish(engine, timer,
					tw_timer_periods_until(engine, timer, engine->now),
					TIMEWHEEL_CAUSE_DELIVERY);
	}
}
