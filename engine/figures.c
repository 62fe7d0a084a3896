// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "events.h"
#include "figures.h"
#include "words.h"

#define FIGURE(name, member)	{ #name, offsetof(struct timewheel_status, member) }
#define FLAG(name, flag)	{ #name, offsetof(struct timewheel_status, flags), flag }

const struct tw_figure tw_figures[] = {
	FIGURE(instance, instance),
	FIGURE(kind, kind),
	FIGURE(tick_ns, settings.tick_ns),
	FIGURE(slots, settings.slots),
	FIGURE(clock, settings.clock),
	FIGURE(max, settings.max),
	FIGURE(lease_ns, settings.lease_ns),
	FIGURE(pending, counters.pending),
	FIGURE(due, counters.due),
	FIGURE(leased, counters.leased),
	FIGURE(bytes, counters.bytes),
	FIGURE(set, counters.set),
	FIGURE(replaced, counters.replaced),
	FIGURE(cancelled, counters.cancelled),
	FIGURE(delivered, counters.delivered),
	FIGURE(redelivered, counters.redelivered),
	FIGURE(acked, counters.acked),
	FIGURE(refused, counters.refused),
	FIGURE(callbacks, counters.callbacks),
	FIGURE(behind, counters.behind),
	FIGURE(max_bytes, settings.max_bytes),
	FIGURE(attempts, settings.attempts),
	FIGURE(backoff_ns, settings.backoff_ns),
	FIGURE(backoff_max_ns, settings.backoff_max_ns),
	FIGURE(dead, counters.dead),
	FIGURE(paused, counters.paused),
	FIGURE(retried, counters.retried),
	FIGURE(abandoned, counters.abandoned),
	FIGURE(oldest_due_ns, counters.oldest_due_ns),
	FIGURE(stored_bytes, counters.stored_bytes),
	FIGURE(keeper, counters.keeper),
	FIGURE(keeper_error, counters.keeper_error),
	FIGURE(unsaved, counters.unsaved),
	FIGURE(unsaved_ns, counters.unsaved_ns),
	FIGURE(failing, counters.failing),
	FIGURE(oldest_running_ms, counters.oldest_running_ms),
	FLAG(throttled, TIMEWHEEL_STATUS_THROTTLED),
	FLAG(relayed, TIMEWHEEL_STATUS_RELAYED),
};

static_assert(ARRAY_SIZE(tw_figures) == TW_NR_FIGURES, "hosts make room for each");

void tw_figure_format(const struct tw_figure *figure, const struct timewheel_status *status,
		      char value[TW_FIGURE_SIZE])
{
	static const char *const kinds[] = {
		[TIMEWHEEL_KIND_PRIVATE] = "private",
		[TIMEWHEEL_KIND_USER] = "user",
		[TIMEWHEEL_KIND_NAMED] = "named",
	};
	const void *member = (const char *)status + figure->offset;

	switch (figure->offset) {
	case offsetof(struct timewheel_status, instance):
		snprintf(value, TW_FIGURE_SIZE, "%016llx", status->instance);
		break;
	case offsetof(struct timewheel_status, kind):
		snprintf(value, TW_FIGURE_SIZE, "%s", kinds[status->kind]);
		break;
	case offsetof(struct timewheel_status, flags):
		snprintf(value, TW_FIGURE_SIZE, "%d", !!(status->flags & figure->flag));
		break;
	case offsetof(struct timewheel_status, settings.clock):
		snprintf(value, TW_FIGURE_SIZE, "%s", tw_clock_name(status->settings.clock));
		break;
	case offsetof(struct timewheel_status, counters.keeper):
		snprintf(value, TW_FIGURE_SIZE, "%s", tw_keeper_name(status->counters.keeper));
		break;
	case offsetof(struct timewheel_status, counters.keeper_error):
		snprintf(value, TW_FIGURE_SIZE, "%u", status->counters.keeper_error);
		break;
	case offsetof(struct timewheel_status, settings.slots):
	case offsetof(struct timewheel_status, settings.attempts):
	case offsetof(struct timewheel_status, counters.unsaved):
	case offsetof(struct timewheel_status, counters.failing):
	case offsetof(struct timewheel_status, counters.oldest_running_ms):
		snprintf(value, TW_FIGURE_SIZE, "%u", *(const __u32 *)member);
		break;
	default:
		snprintf(value, TW_FIGURE_SIZE, "%llu", *(const __u64 *)member);
	}
}

/* A line for each bucket, and the sum. The last has no newline, as no figure has. */
void tw_lateness_format(const struct tw_lateness *lateness, char text[TW_LATENESS_TEXT_SIZE])
{
	int length = 0, i;

	for (i = 0; i < TW_LATENESS_BUCKETS - 1; i++)
		length += snprintf(text + length, TW_LATENESS_TEXT_SIZE - length, "%llu %llu\n",
				   tw_lateness_bounds_ns[i], lateness->events[i]);
	snprintf(text + length, TW_LATENESS_TEXT_SIZE - length, "inf %llu\nsum_us %llu",
		 lateness->events[i], lateness->sum_us);
}
