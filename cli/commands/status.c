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
#include "cli/tuning.h"
#include "lib/vocabulary.h"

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
	const struct {
		const char *name;
		__u64 value;
	} rows[] = {
		{ "pending", counters->pending }, { "due", counters->due },
		{ "leased", counters->leased }, { "bytes", counters->bytes },
		{ "set", counters->set }, { "replaced", counters->replaced },
		{ "cancelled", counters->cancelled }, { "delivered", counters->delivered },
		{ "redelivered", counters->redelivered }, { "acked", counters->acked },
		{ "refused", counters->refused }, { "callbacks", counters->callbacks },
		{ "behind", counters->behind }, { "dead", counters->dead },
		{ "paused", counters->paused }, { "retried", counters->retried },
		{ "abandoned", counters->abandoned }, { "stored_bytes", counters->stored_bytes },
		{ "oldest_due_ns", counters->oldest_due_ns },
		{ "unsaved", counters->unsaved }, { "unsaved_ns", counters->unsaved_ns },
		{ "failing", counters->failing },
		{ "oldest_running_ms", counters->oldest_running_ms },
		{ "throttled", !!(status->flags & TIMEWHEEL_STATUS_THROTTLED) },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		if (report)
			report_number(report, rows[i].name, rows[i].value);
		else
			printf("%-12s %llu\n", rows[i].name, rows[i].value);
	}
}

static void print_json(const struct timewheel_status *status, const struct timewheel_tuning *tuning,
		       const struct histogram *histogram)
{
	struct json_object *report = report_new();
	char instance[17];

	snprintf(instance, sizeof(instance), "%016llx", status->instance);
	report_text(report, "instance", instance);
	report_text(report, "kind", kind_of(status));
	show_settings(report, &status->settings, tuning);
	show_counters(status, report);
	report_text(report, "keeper", tw_name_of_keeper_state(status->counters.keeper));
	report_number(report, "keeper_error", status->counters.keeper_error);
	report_histogram(report_list(report, "histogram"), histogram);
	report_print(report);
}

static void print_text(const struct timewheel_status *status, const struct timewheel_tuning *tuning,
		       const struct histogram *histogram)
{
	printf("instance     %016llx\nkind         %s\n", status->instance, kind_of(status));
	show_settings(NULL, &status->settings, tuning);
	show_counters(status, NULL);
	printf("keeper       %s\n", tw_name_of_keeper_state(status->counters.keeper));
	if (status->counters.keeper_error)
		printf("keeper_error %s\n", strerror(status->counters.keeper_error));
	print_histogram(histogram);
}

static int run_status(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_status status = status_of(wheel);
	struct timewheel_tuning tuning = tuning_of(wheel);
	struct histogram histogram = { timewheel_now(status.settings.clock) };

	walk_jobs(wheel, NULL, TIMEWHEEL_SKIP_PAYLOADS, add_to_histogram, &histogram);
	timewheel_close(wheel);
	if (call->options[OPTION_JSON])
		print_json(&status, &tuning, &histogram);
	else
		print_text(&status, &tuning, &histogram);
	return 0;
}

const struct command status_command = {
	.name = "status",
	.purpose = "Show settings, counters and when timers fall due.",
	.example = "status",
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_status,
};
