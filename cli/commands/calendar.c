// SPDX-License-Identifier: MIT
/* calendar: show when a rule occurs. */
#include <errno.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <timewheel.h>

#include "cli/arguments.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "lib/rule.h"
#include "program/messages.h"

#define DEFAULT_COUNT	5

/* A time with no zone is in the calendar's, and a delay counts from now. */
static int64_t start_from(const struct invocation *call, struct tw_zone *zone)
{
	struct time_rules rules = {
		.zone = zone, .date_orders = date_orders_from(call), .has_no_horizon = true,
	};
	const char *text = call->options[OPTION_AFTER];
	int64_t now = wall_clock_now();
	const char *fault;
	uint16_t flags = 0;
	uint64_t ns;

	if (!text)
		return now;
	fault = parse_when(text, &rules, &ns, &flags);
	if (fault)
		fail(EXIT_BAD_INPUT, "--after '%.60s' %s", text, fault);
	return flags & TIMEWHEEL_WALL_CLOCK ? MIN(ns, INT64_MAX) : now + ns;
}

static struct json_object *occurrence_report(int64_t ns, const struct tw_zone *zone,
					     const char *zone_name)
{
	struct json_object *report = report_new();

	report_text(report, "time", format_time_in(ns, zone, TO_THE_SECOND).text);
	report_text(report, "utc", format_time(ns).text);
	report_text(report, "zone", zone_name);
	return report;
}

static bool names_its_years(const struct timewheel_calendar *calendar)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	struct tw_rule rule;

	return tw_rule_parse(&rule, timewheel_calendar_rule(calendar), reason) == 0 &&
	       rule.has_years;
}

static int run_calendar(const struct invocation *call)
{
	const char *count = call->options[OPTION_COUNT], *zone_name;
	uint64_t left = count ? count_from("-n", count, UINT64_MAX) : DEFAULT_COUNT;
	bool as_json = call->options[OPTION_JSON], has_an_end, showed_any = false;
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];
	struct report_stream stream;
	struct tw_zone *zone;
	int64_t ns;
	int err;

	if (call->operands[1])
		fail(EXIT_BAD_INPUT, "the rule is one argument; quote it, as in '0 9 * * 1-5'");
	err = timewheel_calendar_new(&calendar, call->operands[0], zone_name_from(call), reason);
	if (err == -EINVAL)
		fail(EXIT_BAD_INPUT, "%s", reason);
	check(err, "read the time zone");
	zone_name = timewheel_calendar_zone(calendar);
	check(tw_zone_get(&zone, zone_name, reason), "read the time zone");
	ns = start_from(call, zone);

	if (as_json)
		report_stream_begin(&stream);
	for (; left && !ferror(stdout); left--) {
		ns = timewheel_calendar_next(calendar, ns);
		if (ns < 0)
			break;
		showed_any = true;
		if (as_json)
			report_stream_add(&stream, occurrence_report(ns, zone, zone_name));
		else
			puts(format_time_in(ns, zone, TO_THE_SECOND).text);
	}
	if (as_json)
		report_stream_end(&stream);
	has_an_end = names_its_years(calendar);
	timewheel_calendar_free(calendar);
	tw_zone_put(zone);
	if (ns < 0 && has_an_end && !showed_any)
		fail(EXIT_REFUSED, "year: the rule does not occur again");
	if (ns < 0 && !has_an_end)
		fail(EXIT_REFUSED, "there are no more, as calendars end with the year 2235");
	return 0;
}

const struct command calendar_command = {
	.name = "calendar",
	.usage = "RULE",
	.purpose = "Show when a rule as in crontab(5) next occurs. Needs no device.",
	.example = "calendar '0 9 * * 1-5' --zone Europe/Berlin -n 3",
	.least_operands = 1,
	.most_operands = INT_MAX,
	.takes = {
		[OPTION_JSON] = true, [OPTION_ZONE] = true, [OPTION_AFTER] = true,
		[OPTION_COUNT] = true, [OPTION_DATE_ORDER] = true,
	},
	.run = run_calendar,
};
