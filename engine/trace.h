/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tracepoints. Times are nanoseconds on the wheel's clock of elapsed time, as the host has it. */
#ifndef __KERNEL__
#define trace_timewheel_set(...)	((void)0)
#define trace_timewheel_cancel(...)	((void)0)
#define trace_timewheel_deliver(...)	((void)0)
#define trace_timewheel_retry(...)	((void)0)
#define trace_timewheel_give_up(...)	((void)0)
#define trace_timewheel_expire(...)	((void)0)
#else
#undef TRACE_SYSTEM
#define TRACE_SYSTEM timewheel

#if !defined(TIMEWHEEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TIMEWHEEL_TRACE_H

#include <linux/tracepoint.h>

#include "timer.h"

DECLARE_EVENT_CLASS(timewheel_timer,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer),
	TP_STRUCT__entry(__field(u64, wheel)
			 __field(u64, id)
			 __field(s64, deadline)
			 __field(u64, period)
			 __field(s64, tick_end)
			 __field(s64, now)
			 __field(u32, payload_size)
			 __dynamic_array(char, key, tw_timer_key(timer).size + 1)),
	TP_fast_assign(struct tw_key key = tw_timer_key(timer);

		       __entry->wheel = engine->instance;
		       __entry->id = tw_timer_id(timer);
		       __entry->deadline = tw_timer_deadline(engine, timer);
		       __entry->period = tw_timer_period(timer);
		       __entry->tick_end = tw_timer_tick_end(engine, timer);
		       __entry->now = engine->now;
		       __entry->payload_size = tw_timer_payload_size(timer);
		       memcpy(__get_str(key), key.text, key.size);
		       __get_str(key)[key.size] = '\0';),
	TP_printk("wheel=%016llx id=%llu deadline=%lld period=%llu tick_end=%lld now=%lld payload_size=%u key=%s",
		  __entry->wheel, __entry->id, __entry->deadline, __entry->period,
		  __entry->tick_end, __entry->now, __entry->payload_size, __get_str(key))
);

DEFINE_EVENT(timewheel_timer, timewheel_set,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer)
);

DEFINE_EVENT(timewheel_timer, timewheel_cancel,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer)
);

DEFINE_EVENT(timewheel_timer, timewheel_deliver,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer)
);

/* A retry or a snooze, with the tick_end that it now waits for. */
DEFINE_EVENT(timewheel_timer, timewheel_retry,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer)
);

/* A timer dies, or an occurrence of a periodic one is abandoned. */
DEFINE_EVENT(timewheel_timer, timewheel_give_up,
	TP_PROTO(const struct tw_engine *engine, const struct tw_timer *timer),
	TP_ARGS(engine, timer)
);

/* Timers expire a slot at a time: all with a tick_end up to the hand are due. */
TRACE_EVENT(timewheel_expire,
	TP_PROTO(const struct tw_engine *engine, u32 timers),
	TP_ARGS(engine, timers),
	TP_STRUCT__entry(__field(u64, wheel)
			 __field(s64, hand)
			 __field(s64, now)
			 __field(u32, timers)
			 __field(bool, behind)),
	TP_fast_assign(__entry->wheel = engine->instance;
		       __entry->hand = engine->rings->hand * engine->settings.tick_ns;
		       __entry->now = engine->now;
		       __entry->timers = timers;
		       __entry->behind = engine->lagging;),
	TP_printk("wheel=%016llx timers=%u hand=%lld now=%lld behind=%d",
		  __entry->wheel, __entry->timers, __entry->hand, __entry->now, __entry->behind)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH engine
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
#endif
