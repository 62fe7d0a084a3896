// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdio.h>

#include "cli/formats/history.h"
#include "cli/formats/printable.h"
#include "cli/formats/times.h"
#include "lib/vocabulary.h"

#define LEAST_KEY_WIDTH	12
#define MOST_KEY_WIDTH	48

struct line {
	const char *time, *key, *outcome, *attempt, *late, *ran, *error;
};

static void print_line(const struct history_view *view, const struct line *line)
{
	printf("%-*s %s%*s %-9s %-7s %-9s %-9s %s\n", view->zone ? 29 : 24, line->time, line->key,
	       MAX(view->key_width - (int)g_utf8_strlen(line->key, -1), 0), "", line->outcome,
	       line->attempt, line->late, line->ran, line->error);
}

/* To the second from a minute up, and else to the millisecond. */
static struct words format_span(int64_t ns)
{
	uint64_t unit = ns < (int64_t)TIMEWHEEL_MINUTE ? TIMEWHEEL_MILLISECOND : TIMEWHEEL_SECOND;

	return ns < 0 ? (struct words){ "-" } : format_duration(ns / unit * unit);
}

static struct words time_of(const struct history_view *view,
			    const struct timewheel_history_entry *entry)
{
	return format_time_in(entry->time_ns, view->zone, TO_THE_MILLISECOND);
}

static void print_entry(const struct history_view *view,
			const struct timewheel_history_entry *entry)
{
	g_autofree char *key = printable_key(entry->key ?: "-");
	g_autofree char *error = printable_text(entry->error ?: "-", SIZE_MAX);

	print_line(view, &(struct line){
		.time = time_of(view, entry).text,
		.key = key,
		.outcome = tw_name_of_outcome(entry->fate.outcome),
		.attempt = entry->fate.attempt ? format_number(entry->fate.attempt).text : "-",
		.late = format_span(entry->fate.late_ns).text,
		.ran = format_span(entry->fate.ran_ns).text,
		.error = entry->key ? error : "(entries may be missing here)",
	});
}

static void report_span(struct json_object *report, const char *name, int64_t ns)
{
	if (ns < 0)
		report_null(report, name);
	else
		report_number(report, name, ns);
}

static struct json_object *entry_report(const struct history_view *view,
					const struct timewheel_history_entry *entry)
{
	struct json_object *report = report_new();

	report_text(report, "time", time_of(view, entry).text);
	report_text_or_null(report, "key", entry->key);
	report_text(report, "outcome", tw_name_of_outcome(entry->fate.outcome));
	report_number(report, "attempt", entry->fate.attempt);
	report_span(report, "late_ns", entry->fate.late_ns);
	report_span(report, "ran_ns", entry->fate.ran_ns);
	report_text_or_null(report, "error", entry->error);
	return report;
}

static void make_room(struct history_view *view, const char *key)
{
	g_autofree char *cell = printable_key(key ?: "");

	view->key_width = CLAMP((int)g_utf8_strlen(cell, -1), view->key_width, MOST_KEY_WIDTH);
}

static void begin(struct history_view *view)
{
	struct line titles = { "TIME", "KEY", "OUTCOME", "ATTEMPT", "LATE", "RAN", "ERROR" };

	if (!view->is_json)
		print_line(view, &titles);
	else if (!view->is_endless)
		report_stream_begin(&view->stream);
	view->has_begun = true;
}

void print_history(struct history_view *view, const struct timewheel_history_entry *entries,
		   size_t count)
{
	view->key_width = MAX(view->key_width, LEAST_KEY_WIDTH);
	for (size_t i = 0; i < count && !view->is_json; i++)
		make_room(view, entries[i].key);
	if (!view->has_begun)
		begin(view);
	for (size_t i = 0; i < count; i++) {
		if (!view->is_json)
			print_entry(view, &entries[i]);
		else if (view->is_endless)
			report_print(entry_report(view, &entries[i]));
		else
			report_stream_add(&view->stream, entry_report(view, &entries[i]));
	}
}

void end_history(struct history_view *view)
{
	print_history(view, NULL, 0);
	if (view->is_json)
		report_stream_end(&view->stream);
}
