// SPDX-License-Identifier: MIT
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/clock.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "cli/formats/times.h"

#define LEAST_KEY_WIDTH	12
/* One longer key pushes only its own row to the right. */
#define MOST_KEY_WIDTH	48

const char *state_name(unsigned int state)
{
	static const char *const names[] = {
		[TIMEWHEEL_STATE_PENDING] = "pending", [TIMEWHEEL_STATE_DUE] = "due",
		[TIMEWHEEL_STATE_LEASED] = "leased", [TIMEWHEEL_STATE_DEAD] = "dead",
	};

	return state < G_N_ELEMENTS(names) ? names[state] : NULL;
}

struct view view_from_now(const struct timewheel_settings *settings, size_t payload_bytes)
{
	return (struct view){
		.now = timewheel_now(settings->clock),
		.wall_offset = wall_clock_offset(settings->clock),
		.payload_bytes = payload_bytes,
		.key_width = LEAST_KEY_WIDTH,
		.has_attempts = settings->lease_ns,
	};
}

void make_room_in_table(struct view *view, const struct timewheel_job *job)
{
	if (!job->has_id) {
		g_autofree char *key = printable_key(job->key);

		view->key_width = CLAMP((int)g_utf8_strlen(key, -1), view->key_width,
					MOST_KEY_WIDTH);
		view->has_text_keys = true;
	}
	view->has_payloads |= job->payload_size > 0;
}

struct row {
	const char *key, *state, *deadline, *wait, *period, *data, *attempts, *payload;
};

/* The later columns come last and only where they say something: scripts count columns. */
static void print_row(const struct view *view, const struct row *row)
{
	int gap = view->key_width - (int)g_utf8_strlen(row->key, -1);

	printf("%s%*s %-8s %-24s %-14s %-10s %-*s", row->key, MAX(gap, 0), "", row->state,
	       row->deadline, row->wait, row->period,
	       view->has_attempts || view->has_payloads ? 6 : 0, row->data);
	if (view->has_attempts)
		printf(" %-*s", view->has_payloads ? 8 : 0, row->attempts);
	if (view->has_payloads)
		printf(" %s", row->payload);
	putchar('\n');
}

void print_timer_heading(const struct view *view)
{
	struct row titles = {
		view->has_text_keys ? "KEY" : "ID", "STATE", "DEADLINE", "IN", "EVERY", "DATA",
		"ATTEMPTS", "PAYLOAD",
	};

	print_row(view, &titles);
}

/* To the second from a minute up, and else to the millisecond. */
static struct words format_wait(int64_t ns)
{
	uint64_t unit = ns < (int64_t)TIMEWHEEL_MINUTE ? TIMEWHEEL_MILLISECOND : TIMEWHEEL_SECOND;

	return ns > 0 ? format_duration((ns + unit - 1) / unit * unit) : (struct words){ "-" };
}

static struct words format_number(uint64_t number)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%" PRIu64, number);
	return words;
}

static char *format_payload(const struct timewheel_job *job, size_t most)
{
	g_autofree char *start = printable(job->payload, MIN(job->payload_size, most));

	return g_strconcat(job->payload_size ? start : "-", job->payload_size > most ? "..." : "",
			   NULL);
}

void print_timer(const struct view *view, const struct timewheel_job *job)
{
	g_autofree char *payload = format_payload(job, view->payload_bytes);
	g_autofree char *key = printable_key(job->key);
	bool waits = job->state == TIMEWHEEL_STATE_PENDING;

	print_row(view, &(struct row){
		.key = key,
		.state = state_name(job->state) ?: "unknown",
		.deadline = format_time(job->deadline_ns + view->wall_offset).text,
		.wait = format_wait(waits ? job->due_ns - view->now : 0).text,
		.period = job->period_ns ? format_duration(job->period_ns).text : "-",
		.data = format_number(job->data).text,
		.attempts = format_number(job->attempt).text,
		.payload = payload,
	});
}

struct json_object *timer_report(const struct view *view, const struct timewheel_job *job)
{
	struct json_object *report = report_new();

	report_key_and_payload(report, job);
	report_text(report, "state", state_name(job->state) ?: "unknown");
	report_text(report, "deadline", format_time(job->deadline_ns + view->wall_offset).text);
	report_signed(report, "in_ns", job->deadline_ns - view->now);
	report_number(report, "period_ns", job->period_ns);
	report_number(report, "data", job->data);
	report_number(report, "attempt", job->attempt);
	report_number(report, "slot", job->slot);
	report_number(report, "rounds", job->rounds);
	report_text(report, "due", format_time(job->due_ns + view->wall_offset).text);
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
