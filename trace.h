/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints. Times are nanoseconds on the wheel's clock, as the host has it. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM timewheel

#if !defined(TIMEWHEEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TIMEWHEEL_TRACE_H

#include <linux/tracepoint.h>

#include "queue.h"

DECLARE_EVENT_CLASS(timewheel_timer,
	TP_PROTO(const struct queue *queue, const struct timer *timer),
	TP_ARGS(queue, timer),
	TP_STRUCT__entry(__field(u64, wheel)
			 __field(u64, id)
			 __field(s64, deadline)
			 __field(u64, period)
			 __field(s64, tick_end)
			 __field(s64, now)),
	TP_fast_assign(__entry->wheel = queue->instance;
		       __entry->id = timer->node.id;
		       __entry->deadline = timer->deadline;
		       __entry->period = timer->period;
		       __entry->tick_end = (u64)timer->entry.tick * queue->settings.tick_ns;
		       __entry->now = queue->now;),
	TP_printk("wheel=%016llx id=%llu deadline=%lld period=%llu tick_end=%lld now=%lld",
		  __entry->wheel, __entry->id, __entry->deadline, __entry->period,
		  __entry->tick_end, __entry->now)
);

DEFINE_EVENT(timewheel_timer, timewheel_set,
	TP_PROTO(const struct queue *queue, const struct timer *timer),
	TP_ARGS(queue, timer)
);

DEFINE_EVENT(timewheel_timer, timewheel_cancel,
	TP_PROTO(const struct queue *queue, const struct timer *timer),
	TP_ARGS(queue, timer)
);

DEFINE_EVENT(timewheel_timer, timewheel_deliver,
	TP_PROTO(const struct queue *queue, const struct timer *timer),
	TP_ARGS(queue, timer)
);

/* Timers expire a slot at a time: all with a tick_end up to the hand are due. */
TRACE_EVENT(timewheel_expire,
	TP_PROTO(const struct queue *queue, u32 timers),
	TP_ARGS(queue, timers),
	TP_STRUCT__entry(__field(u64, wheel)
			 __field(s64, hand)
			 __field(s64, now)
			 __field(u32, timers)
			 __field(bool, behind)),
	TP_fast_assign(__entry->wheel = queue->instance;
		       __entry->hand = queue->wheel->hand * queue->settings.tick_ns;
		       __entry->now = queue->now;
		       __entry->timers = timers;
		       __entry->behind = queue->lagging;),
	TP_printk("wheel=%016llx timers=%u hand=%lld now=%lld behind=%d",
		  __entry->wheel, __entry->timers, __entry->hand, __entry->now, __entry->behind)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
