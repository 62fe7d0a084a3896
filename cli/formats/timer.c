// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "cli/clock.h"
#include "cli/formats/timer.h"
#include "cli/formats/times.h"

struct view view_from_now(unsigned int clock)
{
	return (struct view){ timewheel_now(clock), wall_clock_offset(clock) };
}

void print_timer_heading(void)
{
	printf("%-12s %-8s %-24s %-14s %-10s %s\n", "ID", "STATE", "DEADLINE", "IN", "EVERY",
	       "DATA");
}

/* To the second from a minute up, and else to the millisecond. */
static struct words format_wait(int64_t ns)
{
	uint64_t unit = ns < (int64_t)TIMEWHEEL_MINUTE ? TIMEWHEEL_MILLISECOND : TIMEWHEEL_SECOND;

	return ns > 0 ? format_duration((ns + unit - 1) / unit * unit) : (struct words){ "-" };
}

static const char *state_of(const struct timewheel_timer *timer)
{
	return timer->state == TIMEWHEEL_STATE_PENDING ? "pending" :
	       timer->state == TIMEWHEEL_STATE_DUE ? "due" : "leased";
}

void print_timer(const struct view *view, const struct timewheel_timer *timer)
{
	printf("%-12llu %-8s %-24s %-14s %-10s %llu\n", timer->id, state_of(timer),
	       format_time(timer->deadline_ns + view->wall_offset).text,
	       format_wait(timer->deadline_ns - view->now).text,
	       timer->period_ns ? format_duration(timer->period_ns).text : "-", timer->data);
}

struct json_object *timer_report(const struct view *view, const struct timewheel_timer *timer)
{
	struct json_object *report = report_new();

	report_number(report, "id", timer->id);
	report_text(report, "state", state_of(timer));
	report_text(report, "deadline", format_time(timer->deadline_ns + view->wall_offset).text);
	report_signed(report, "in_ns", timer->deadline_ns - view->now);
	report_number(report, "period_ns", timer->period_ns);
	report_number(report, "data", timer->data);
	report_number(report, "attempt", timer->attempt);
	report_number(report, "slot", timer->slot);
	report_number(report, "rounds", timer->rounds);
	return report;
}

void report_key_and_payload(struct json_object *report, const struct timewheel_job *job)
{
	if (job->has_id)
		report_number(report, "id", job->id);
	report_text(report, "key", job->key);
	if (job->payload)
		report_bytes(report, "payload", job->payload, job->payload_size);
}
