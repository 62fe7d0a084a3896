// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "cli/clock.h"
#include "cli/event.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "cli/formats/times.h"

static struct words deadline_of(const struct timewheel_job *job, unsigned int clock)
{
	return format_time(job->deadline_ns + wall_offset_of(job, wall_clock_offset(clock)));
}

char *describe_event(const struct timewheel_job *job, unsigned int clock)
{
	g_autofree char *key = printable_key(job->key);

	return g_strdup_printf("timer %s (data=%s count=%s deadline=%s)", key,
			       format_number(job->data).text, format_number(job->count).text,
			       deadline_of(job, clock).text);
}

/* Not by note(), which would cut it short. */
void note_lost_payload(const struct timewheel_job *job)
{
	g_autofree char *payload = printable(job->payload, job->payload_size);

	if (job->payload_size && !job->receipt)
		fprintf(stderr, "timewheel: it had payload=%s\n", payload);
}

void note_if_last(const struct timewheel_job *job)
{
	if (job->series && job->series->flags == TIMEWHEEL_SERIES_LAST)
		note_end_of_series(job, "runs out with this event");
}

const char *fate_of(const struct timewheel_job *job)
{
	return job->receipt ? "which comes again when its lease ends" :
			      "whose event does not come again";
}

void print_event_json(const struct timewheel_job *job, unsigned int clock)
{
	struct json_object *report = report_new();

	report_key_and_payload(report, job);
	report_number(report, "data", job->data);
	report_number(report, "count", job->count);
	report_text(report, "deadline", deadline_of(job, clock).text);
	if (job->receipt) {
		report_text(report, "receipt", format_number(job->receipt).text);
		report_number(report, "attempt", job->attempt);
	}
	report_rule(report, job);
	report_print(report);
}

char **event_environment(const struct timewheel_job *job, unsigned int clock, const char *wheel)
{
	char **all = g_get_environ();

	/* Scripts trust it to be digits, and one that we inherited is of another timer. */
	if (job->has_id)
		all = g_environ_setenv(all, "TIMEWHEEL_ID", job->key, true);
	else
		all = g_environ_unsetenv(all, "TIMEWHEEL_ID");
	all = g_environ_setenv(all, "TIMEWHEEL_KEY", job->key, true);
	all = g_environ_setenv(all, "TIMEWHEEL_WHEEL", wheel ?: "", true);
	all = g_environ_setenv(all, "TIMEWHEEL_DATA", format_number(job->data).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_COUNT", format_number(job->count).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_RECEIPT", format_number(job->receipt).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_ATTEMPT", format_number(job->attempt).text, true);
	return g_environ_setenv(all, "TIMEWHEEL_DEADLINE", deadline_of(job, clock).text, true);
}
