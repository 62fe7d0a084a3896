// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdio.h>
#include <string.h>

#include "cli/clock.h"
#include "cli/event.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "cli/formats/times.h"
#include "engine/text_event.h"

static struct words deadline_of(const struct timewheel_job *job, unsigned int clock)
{
	return format_time(job->deadline_ns + wall_offset_of(job, wall_clock_offset(clock)));
}

static struct words decimal(unsigned long long value)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%llu", value);
	return words;
}

char *describe_event(const struct timewheel_job *job, unsigned int clock)
{
	g_autofree char *key = printable_key(job->key);

	return g_strdup_printf("timer %s (data=%s count=%s deadline=%s)", key,
			       decimal(job->data).text, decimal(job->count).text,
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

/* By the device's own code, so that the two cannot differ. */
void print_event_line(const struct timewheel_job *job)
{
	const struct tw_record record = {
		.head = {
			.id = job->id,
			.data = job->data,
			.count = job->count,
			.receipt = job->receipt,
			.attempt = job->attempt,
			.key_size = job->has_id ? 0 : strlen(job->key),
			.payload_size = job->payload_size,
		},
		.key = job->key,
	};
	char *parts[TIMEWHEEL_PAYLOAD_MAX / TW_BLOCK_BYTES], text[BUFSIZ];
	struct tw_text_place place = {};
	struct tw_text_event event;

	for (size_t at = 0; at < job->payload_size; at += TW_BLOCK_BYTES)
		parts[at / TW_BLOCK_BYTES] = (char *)job->payload + at;
	tw_text_event_load(&event, &record, parts);
	while (!tw_text_event_is_over(&event, &place))
		fwrite(text, 1, tw_text_event_render(&event, &place, text, sizeof(text)), stdout);
}

void print_event_json(const struct timewheel_job *job, unsigned int clock)
{
	struct json_object *report = report_new();

	report_key_and_payload(report, job);
	report_number(report, "data", job->data);
	report_number(report, "count", job->count);
	report_text(report, "deadline", deadline_of(job, clock).text);
	if (job->receipt) {
		report_text(report, "receipt", decimal(job->receipt).text);
		report_number(report, "attempt", job->attempt);
	}
	report_rule(report, job->series);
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
	all = g_environ_setenv(all, "TIMEWHEEL_DATA", decimal(job->data).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_COUNT", decimal(job->count).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_RECEIPT", decimal(job->receipt).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_ATTEMPT", decimal(job->attempt).text, true);
	return g_environ_setenv(all, "TIMEWHEEL_DEADLINE", deadline_of(job, clock).text, true);
}
