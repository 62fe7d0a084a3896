// SPDX-License-Identifier: MIT
/* status: settings, counters, and when the pending timers fall due. */
#include <inttypes.h>
#include <stdio.h>

#include "cli.h"
#include "clock.h"
#include "parse.h"

static const char bar[] = "########################################";

static const uint64_t bounds[] = {
	TIMEWHEEL_SECOND, 10 * TIMEWHEEL_SECOND, TIMEWHEEL_MINUTE, 10 * TIMEWHEEL_MINUTE,
	TIMEWHEEL_HOUR, 6 * TIMEWHEEL_HOUR, TIMEWHEEL_DAY, 7 * TIMEWHEEL_DAY,
};

struct histogram {
	int64_t now;
	uint64_t counts[ARRAY_SIZE(bounds) + 1];	/* the last is for all beyond */
};

static void add_to_histogram(const struct timewheel_timer *timer, void *context)
{
	struct histogram *histogram = context;
	int64_t wait = timer->deadline_ns - histogram->now;
	size_t bin = 0;

	if (timer->state != TIMEWHEEL_STATE_PENDING)
		return;
	while (bin < ARRAY_SIZE(bounds) && wait > (int64_t)bounds[bin])
		bin++;
	histogram->counts[bin]++;
}

static void print_histogram(const struct histogram *histogram)
{
	uint64_t most = 1;

	for (size_t bin = 0; bin <= ARRAY_SIZE(bounds); bin++)
		if (histogram->counts[bin] > most)
			most = histogram->counts[bin];
	puts("\npending timers fall due");
	for (size_t bin = 0; bin <= ARRAY_SIZE(bounds); bin++) {
		uint64_t count = histogram->counts[bin];
		bool last = bin == ARRAY_SIZE(bounds);

		printf("  %-6s %-4s %10" PRIu64 "%s%.*s\n", last ? "later" : "within",
		       last ? "" : format_duration(bounds[bin]).text, count, count ? " " : "",
		       (int)((count * (sizeof(bar) - 1) + most - 1) / most), bar);
	}
}

static void print_json_histogram(const struct histogram *histogram)
{
	printf(",\"histogram\":[");
	for (size_t bin = 0; bin < ARRAY_SIZE(bounds); bin++)
		printf("{\"within_ns\":%" PRIu64 ",\"timers\":%" PRIu64 "},", bounds[bin],
		       histogram->counts[bin]);
	printf("{\"within_ns\":null,\"timers\":%" PRIu64 "}]",
	       histogram->counts[ARRAY_SIZE(bounds)]);
}

static void print_counters(const struct timewheel_counters *counters, bool json)
{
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
		{ "behind", counters->behind },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		printf(json ? ",\"%s\":%llu" : "%-12s %llu\n", rows[i].name, rows[i].value);
}

int command_status(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_status status = status_of(wheel);
	const struct timewheel_settings *settings = &status.settings;
	const char *kind = status.kind == TIMEWHEEL_KIND_USER ? "user" : "named";
	struct histogram histogram = { timewheel_now(settings->clock) };

	visit_timers(wheel, add_to_histogram, &histogram);
	timewheel_close(wheel);

	if (call->options[OPTION_JSON]) {
		printf("{\"instance\":\"%016llx\",\"kind\":\"%s\",\"tick_ns\":%llu,\"slots\":%u,",
		       status.instance, kind, settings->tick_ns, settings->slots);
		printf("\"clock\":\"%s\",\"max\":%llu,\"lease_ns\":%llu",
		       clock_name(settings->clock), settings->max, settings->lease_ns);
		print_counters(&status.counters, true);
		print_json_histogram(&histogram);
		puts("}");
		return 0;
	}
	printf("instance     %016llx\nkind         %s\n", status.instance, kind);
	printf("tick         %s\nslots        %u\n", format_duration(settings->tick_ns).text,
	       settings->slots);
	printf("clock        %s\nmax          %llu\n", clock_name(settings->clock), settings->max);
	printf("lease        %s\n", format_duration(settings->lease_ns).text);
	print_counters(&status.counters, false);
	print_histogram(&histogram);
	return 0;
}
