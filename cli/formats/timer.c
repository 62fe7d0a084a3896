// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdio.h>

#include "cli/clock.h"
#include "cli/formats/printable.h"
#include "cli/formats/timer.h"
#include "cli/formats/times.h"
#include "cli/formats/zones.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define LEAST_KEY_WIDTH	12
/* One longer cell pushes only its own row to the right. */
#define MOST_WIDTH	48

struct view view_from_now(const struct timewheel_settings *settings, size_t payload_bytes,
			  const struct tw_zone *zone)
{
	return (struct view){
		.now = timewheel_now(settings->clock),
		.wall_offset = wall_clock_offset(settings->clock),
		.payload_bytes = payload_bytes,
		.error_bytes = TIMEWHEEL_ERROR_MAX,
		.zone = zone,
		.key_width = LEAST_KEY_WIDTH,
		.payload_width = strlen("PAYLOAD"),
		.zone_width = strlen("ZONE"),
		.cron_width = strlen("CRON"),
		.has_attempts = settings->lease_ns,
	};
}

static char *format_payload(const struct timewheel_job *job, size_t most)
{
	g_autofree char *start = printable(job->payload, MIN(job->payload_size, most));

	return g_strconcat(job->payload_size ? start : "-", job->payload_size > most ? "..." : "",
			   NULL);
}

/* A program that writes to the device itself may have stored any bytes there, NULs too. */
static size_t zone_size(const struct timewheel_job *job)
{
	size_t start = job->series ? strlen(job->cron) + 1 : 0;

	return job->series && start < job->series->rule_size ? job->series->rule_size - start : 0;
}

static char *format_zone(const struct timewheel_job *job)
{
	return zone_size(job) ? printable(job->zone, zone_size(job)) : g_strdup("-");
}

static char *format_cron(const struct timewheel_job *job)
{
	return printable_text(job->series && *job->cron ? job->cron : "-", SIZE_MAX);
}

/* NULL if there is nothing to say. */
static const char *note_on(const struct timewheel_job *job)
{
	if (job->flags & TIMEWHEEL_RECORD_EXTRA)
		return is_failing(job) ? "failing,extra" : "extra";
	return is_failing(job) ? "failing" : NULL;
}

static bool has_error(const struct timewheel_job *job)
{
	return job->error && *job->error;
}

/* Frees @cell. */
static void widen(int *width, char *cell)
{
	*width = CLAMP((int)g_utf8_strlen(cell, -1), *width, MOST_WIDTH);
	g_free(cell);
}

void make_room_in_table(struct view *view, const struct timewheel_job *job)
{
	if (!job->has_id)
		widen(&view->key_width, printable_key(job->key));
	if (job->payload_size)
		widen(&view->payload_width, format_payload(job, view->payload_bytes));
	if (job->series) {
		widen(&view->zone_width, format_zone(job));
		widen(&view->cron_width, format_cron(job));
	}
	view->has_notes |= !!note_on(job);
	view->has_errors |= has_error(job);
	view->has_text_keys |= !job->has_id;
	view->has_series |= !!job->series;
	view->has_payloads |= job->payload_size > 0;
}

struct line {
	const char *key, *state, *deadline, *wait, *period, *data, *attempts, *payload;
	const char *zone, *cron, *note, *error;
};

/* The space that pads a cell is owed, so that no line ends in spaces. */
static void print_cell(int *owed, const char *cell, int width)
{
	printf("%*s%s", *owed, "", cell);
	*owed = MAX(width - (int)g_utf8_strlen(cell, -1), 0) + 1;
}

/* The later columns come last and only where they say something: scripts count columns. */
static void print_line(const struct view *view, const struct line *line)
{
	int owed = 0;

	print_cell(&owed, line->key, view->key_width);
	print_cell(&owed, line->state, 8);
	print_cell(&owed, line->deadline, view->zone ? 29 : 24);
	print_cell(&owed, line->wait, 14);
	print_cell(&owed, line->period, 10);
	print_cell(&owed, line->data, 6);
	if (view->has_attempts)
		print_cell(&owed, line->attempts, 8);
	if (view->has_payloads)
		print_cell(&owed, line->payload, view->payload_width);
	if (view->has_series) {
		print_cell(&owed, line->zone, view->zone_width);
		print_cell(&owed, line->cron, view->cron_width);
	}
	if (view->has_notes)
		print_cell(&owed, line->note, 13);
	if (view->has_errors)
		print_cell(&owed, line->error, 0);
	putchar('\n');
}

void print_timer_heading(const struct view *view)
{
	struct line titles = {
		view->has_text_keys ? "KEY" : "ID", "STATE", "DEADLINE", "IN", "EVERY", "DATA",
		"ATTEMPTS", "PAYLOAD", "ZONE", "CRON", "NOTE", "ERROR",
	};

	print_line(view, &titles);
}

/* To the second from a minute up, and else to the millisecond. */
static struct words format_wait(int64_t ns)
{
	uint64_t unit = ns < (int64_t)TIMEWHEEL_MINUTE ? TIMEWHEEL_MILLISECOND : TIMEWHEEL_SECOND;

	return ns > 0 ? format_duration((ns + unit - 1) / unit * unit) : (struct words){ "-" };
}

static struct words format_moment(const struct view *view, const struct timewheel_job *job,
				  int64_t ns)
{
	return format_time_in(ns + wall_offset_of(job, view->wall_offset), view->zone,
			      TO_THE_MILLISECOND);
}

void print_timer(const struct view *view, const struct timewheel_job *job)
{
	g_autofree char *payload = format_payload(job, view->payload_bytes);
	g_autofree char *key = printable_key(job->key);
	g_autofree char *zone = view->has_series ? format_zone(job) : NULL;
	g_autofree char *cron = view->has_series ? format_cron(job) : NULL;
	g_autofree char *error = printable_text(has_error(job) ? job->error : "-",
						view->error_bytes);
	bool waits = job->state == TIMEWHEEL_STATE_PENDING;

	print_line(view, &(struct line){
		.key = key,
		.state = tw_name_of_state(job->state) ?: "unknown",
		.deadline = format_moment(view, job, job->deadline_ns).text,
		.wait = has_run_out(job) ? "ran-out" :
			format_wait(waits ? job->due_ns - view->now : 0).text,
		.period = job->period_ns ? format_duration(job->period_ns).text : "-",
		.data = format_number(job->data).text,
		.attempts = format_number(job->attempt).text,
		.payload = payload,
		.zone = zone,
		.cron = cron,
		.note = note_on(job) ?: "-",
		.error = error,
	});
}

struct json_object *timer_report(const struct view *view, const struct timewheel_job *job)
{
	struct json_object *report = report_new();

	report_key_and_payload(report, job);
	report_text(report, "state", tw_name_of_state(job->state) ?: "unknown");
	report_text(report, "deadline", format_moment(view, job, job->deadline_ns).text);
	report_signed(report, "in_ns", job->deadline_ns - view->now);
	report_number(report, "period_ns", job->period_ns);
	report_number(report, "data", job->data);
	report_number(report, "attempt", job->attempt);
	report_number(report, "slot", job->slot);
	report_number(report, "rounds", job->rounds);
	report_text(report, "due", format_moment(view, job, job->due_ns).text);
	report_text_or_null(report, "error", job->error);
	report_flag(report, "failing", is_failing(job));
	report_flag(report, "extra", job->flags & TIMEWHEEL_RECORD_EXTRA);
	report_rule(report, job);
	if (job->series)
		report_flag(report, "ran_out", has_run_out(job));
	return report;
}

void report_rule(struct json_object *report, const struct timewheel_job *job)
{
	if (!job->series)
		return;
	report_bytes(report, "cron", job->cron, strlen(job->cron));
	report_bytes(report, "zone", job->zone, zone_size(job));
}

void note_end_of_series(const struct timewheel_job *job, const char *does)
{
	g_autofree char *key = printable_key(job->key);
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];

	if (timewheel_calendar_new(&calendar, job->cron, job->zone, reason) == -EINVAL)
		note("series %s %s, as its calendar cannot be read: %s; mend that and revive it, "
		     "or set it anew", key, does, reason);
	else if (calendar && timewheel_calendar_next(calendar, job->series->due_ns) < 0)
		note("series %s %s, as its rule does not occur again; cancel it, or set it anew",
		     key, does);
	else
		note("series %s %s, as its reader gave no next occurrence; 'timewheel revive' "
		     "takes it up again, for watch or the library to read", key, does);
	timewheel_calendar_free(calendar);
}

void report_key_and_payload(struct json_object *report, const struct timewheel_job *job)
{
	if (job->has_id)
		report_number(report, "id", job->id);
	report_text(report, "key", job->key);
	if (job->payload)
		report_bytes(report, "payload", job->payload, job->payload_size);
}
