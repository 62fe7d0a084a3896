// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdio.h>

#include "cli/formats/settings.h"
#include "cli/formats/times.h"
#include "cli/tuning.h"
#include "lib/vocabulary.h"

void show_text(struct json_object *report, const char *name, const char *text)
{
	if (report)
		report_text(report, name, text);
	else
		printf("%-12s %s\n", name, text);
}

void show_number(struct json_object *report, const char *name, uint64_t value)
{
	if (report)
		report_number(report, name, value);
	else
		show_text(NULL, name, format_number(value).text);
}

static void show_duration(struct json_object *report, const char *name, uint64_t ns)
{
	g_autofree char *name_with_unit = g_strconcat(name, "_ns", NULL);

	if (report)
		report_number(report, name_with_unit, ns);
	else
		show_text(NULL, name, format_duration(ns).text);
}

void show_settings(struct json_object *report, const struct timewheel_status *status,
		   const struct timewheel_tuning *tuning)
{
	const struct timewheel_settings *settings = &status->settings;
	bool has_limits = !(status->flags & TIMEWHEEL_STATUS_RELAYED);

	show_duration(report, "tick", settings->tick_ns);
	show_number(report, "slots", settings->slots);
	show_text(report, "clock", tw_name_of_clock(settings->clock));
	if (has_limits)
		show_number(report, "max", settings->max);
	show_duration(report, "lease", settings->lease_ns);
	if (has_limits)
		show_number(report, "max_bytes", settings->max_bytes);
	show_number(report, "attempts", settings->attempts);
	show_duration(report, "backoff", settings->backoff_ns);
	show_duration(report, "backoff_max", settings->backoff_max_ns);
	if (!tuning->max)
		return;
	if (report) {
		report_number(report, "rate", tuning->rate);
		report_number(report, "rate_ns", tuning->rate_ns);
	} else {
		show_text(NULL, "rate", format_rate(tuning).text);
	}
	show_number(report, "max_running", tuning->max_running);
	show_duration(report, "history", tuning->history_ns);
	show_number(report, "history_rows", tuning->history_rows);
}
