// SPDX-License-Identifier: MIT
/* status: settings, counters, and when the pending timers fall due. */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/settings.h"
#include "cli/formats/times.h"
#include "cli/relayed.h"
#include "cli/tuning.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

static const char bar[] = "########################################";

static const uint64_t bounds[] = {
	TIMEWHEEL_SECOND, 10 * TIMEWHEEL_SECOND, TIMEWHEEL_MINUTE, 10 * TIMEWHEEL_MINUTE,
	TIMEWHEEL_HOUR, 6 * TIMEWHEEL_HOUR, TIMEWHEEL_DAY, 7 * TIMEWHEEL_DAY,
};

struct histogram {
	int64_t now;
	uint64_t counts[G_N_ELEMENTS(bounds) + 1];	/* the last is for all beyond */
};

static void add_to_histogram(const struct timewheel_job *job, void *context)
{
	struct histogram *histogram = context;
	int64_t wait = job->due_ns - histogram->now;
	size_t bin = 0;

	if (job->state != TIMEWHEEL_STATE_PENDING)
		return;
	while (bin < G_N_ELEMENTS(bounds) && wait > (int64_t)bounds[bin])
		bin++;
	histogram->counts[bin]++;
}

static void print_histogram(const struct histogram *histogram)
{
	uint64_t most = 1;

	for (size_t bin = 0; bin <= G_N_ELEMENTS(bounds); bin++)
		if (histogram->counts[bin] > most)
			most = histogram->counts[bin];
	puts("\npending timers fall due");
	for (size_t bin = 0; bin <= G_N_ELEMENTS(bounds); bin++) {
		uint64_t count = histogram->counts[bin];
		bool last = bin == G_N_ELEMENTS(bounds);

		printf("  %-6s %-4s %10" PRIu64 "%s%.*s\n", last ? "later" : "within",
		       last ? "" : format_duration(bounds[bin]).text, count, count ? " " : "",
		       (int)((count * (sizeof(bar) - 1) + most - 1) / most), bar);
	}
}

static void report_histogram(struct json_object *list, const struct histogram *histogram)
{
	for (size_t bin = 0; bin <= G_N_ELEMENTS(bounds); bin++) {
		struct json_object *item = report_item(list);

		if (bin < G_N_ELEMENTS(bounds))
			report_number(item, "within_ns", bounds[bin]);
		else
			report_null(item, "within_ns");
		report_number(item, "timers", histogram->counts[bin]);
	}
}

/* Into @report, or without one as text. */
static void show_counters(const struct timewheel_status *status, struct json_object *report)
{
	const struct timewheel_counters *counters = &status->counters;
	bool is_queue = status->flags & TIMEWHEEL_STATUS_RELAYED;
	const struct {
		const char *name;
		__u64 value;
		bool is_of_host;
	} rows[] = {
		{ "pending", counters->pending }, { "due", counters->due },
		{ "leased", counters->leased }, { "bytes", counters->bytes, true },
		{ "set", counters->set }, { "replaced", counters->replaced },
		{ "cancelled", counters->cancelled }, { "delivered", counters->delivered },
		{ "redelivered", counters->redelivered }, { "acked", counters->acked },
		{ "refused", counters->refused, true }, { "callbacks", counters->callbacks, true },
		{ "behind", counters->behind, true }, { "dead", counters->dead },
		{ "paused", counters->paused }, { "retried", counters->retried },
		{ "abandoned", counters->abandoned },
		{ "stored_bytes", counters->stored_bytes, true },
		{ "oldest_due_ns", counters->oldest_due_ns },
		{ "unsaved", counters->unsaved, true },
		{ "unsaved_ns", counters->unsaved_ns, true },
		{ "failing", counters->failing },
		{ "oldest_running_ms", counters->oldest_running_ms },
		{ "throttled", !!(status->flags & TIMEWHEEL_STATUS_THROTTLED) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		if (!is_queue || !rows[i].is_of_host)
			show_number(report, rows[i].name, rows[i].value);
}

static void show_identity(const struct timewheel_status *status, struct json_object *report)
{
	char instance[17];

	snprintf(instance, sizeof(instance), "%016llx", status->instance);
	show_text(report, "instance", instance);
	show_text(report, "kind", kind_of(status));
}

static void show_keeper(const struct timewheel_counters *counters, struct json_object *report)
{
	show_text(report, "keeper", tw_name_of_keeper_state(counters->keeper));
	if (report)
		report_number(report, "keeper_error", counters->keeper_error);
	else if (counters->keeper_error)
		show_text(NULL, "keeper_error", strerror(counters->keeper_error));
}

static void show_wheel(struct timewheel *wheel, struct json_object *report)
{
	struct timewheel_status status;
	struct timewheel_tuning tuning = look_at_settings(wheel, &status);
	struct histogram histogram = { timewheel_now(status.settings.clock) };

	walk_jobs(wheel, NULL, TIMEWHEEL_SKIP_PAYLOADS, add_to_histogram, &histogram);
	show_identity(&status, report);
	show_settings(report, &status, &tuning);
	show_counters(&status, report);
	show_keeper(&status.counters, report);
	if (report)
		report_histogram(report_list(report, "histogram"), &histogram);
	else
		print_histogram(&histogram);
}

/* It has no histogram, which would take a walk through the whole table. */
static void show_queue(struct timewheel *wheel, const char *name, struct json_object *report)
{
	enum relay_state relay = ask_relay(name);
	struct timewheel_status status = status_of(wheel);

	show_identity(&status, report);
	show_number(report, "relayed", 1);
	show_text(report, "relay", relay_state_name(relay));
	if (relay == RELAY_CURRENT) {
		struct timewheel_tuning tuning = tuning_of(wheel);

		show_settings(report, &status, &tuning);
		show_counters(&status, report);
	} else {
		note("'%s' shows no figures, since %s; see 'timewheel doctor'", name,
		     relay_trouble(relay) ?: "its relay cannot be asked");
	}
	show_keeper(&status.counters, report);
}

static int run_status(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct json_object *report = call->options[OPTION_JSON] ? report_new() : NULL;

	if (status_of(wheel).flags & TIMEWHEEL_STATUS_RELAYED)
		show_queue(wheel, call->options[OPTION_WHEEL], report);
	else
		show_wheel(wheel, report);
	timewheel_close(wheel);
	if (report)
		report_print(report);
	return 0;
}

const struct command status_command = {
	.name = "status",
	.purpose = "Show settings, counters and when timers fall due.",
	.example = "status",
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_status,
};
