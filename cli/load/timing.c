// SPDX-License-Identifier: MIT
#include <errno.h>

#include "cli/clock.h"
#include "cli/formats/scan.h"
#include "cli/load/timing.h"

static const char *value_of(const struct sheet *sheet, const struct row *row, enum role role)
{
	return row_value(row, sheet->found.columns.of[role]);
}

/* Neither the header nor an option speaks of it. */
static bool is_unsettled(const struct sheet *sheet, enum role role)
{
	return sheet->found.columns.of[role] == NO_COLUMN && !sheet->choices.names[role];
}

/* The first column with no role whose value is @like that, or NO_COLUMN. */
static unsigned int find_left_over(const struct sheet *sheet, const struct row *row,
				   bool (*like)(const char *text))
{
	for (unsigned int column = 0; column < row->count; column++)
		if (role_of(&sheet->found.columns, column) == NR_ROLES &&
		    like(row->cells[column].text))
			return column;
	return NO_COLUMN;
}

static bool is_a_zone(const char *text)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	struct tw_zone *zone = NULL;
	const char *rest = text;
	int offset;

	if (take_offset(&rest, &offset))
		return !*rest && strchr(text, ':');
	if (strchr(text, '/') || strcmp(text, "UTC") == 0)
		tw_zone_get(&zone, text, reason);
	tw_zone_put(zone);
	return zone;
}

static bool is_a_time_of_day(const char *text)
{
	int number;

	return take_field(&text, 1, 2, &number) && skip(&text, ":") && count_digits(text) == 2;
}

static bool is_am_or_pm(const char *text)
{
	return g_ascii_strcasecmp(text, "am") == 0 || g_ascii_strcasecmp(text, "pm") == 0;
}

/* For a row that was read in the default zone. */
static bool check_no_zone_is_missed(const struct sheet *sheet, const struct row *row,
				    struct fault *fault)
{
	unsigned int column = is_unsettled(sheet, ROLE_ZONE) && !sheet->zone_name ?
			      find_left_over(sheet, row, is_a_zone) : NO_COLUMN;

	return column == NO_COLUMN ||
	       fault_at(fault, row->line, "'%.60s' may be the row's zone; use --zone-column %u, or "
			"--zone-column '' to ignore it", row->cells[column].text, column + 1);
}

static bool check_no_part_is_missed(const struct sheet *sheet, const struct row *row,
				    struct fault *fault)
{
	const unsigned int *of = sheet->found.columns.of;
	const char *when = value_of(sheet, row, ROLE_WHEN);
	unsigned int date = of[ROLE_WHEN], time = of[ROLE_WHEN];

	if (sheet->choices.names[ROLE_TIME])
		return true;
	if (sheet->times.used_zone && find_left_over(sheet, row, is_am_or_pm) != NO_COLUMN)
		return fault_at(fault, row->line, "AM or PM seems to be in a column of its own; "
				"join it to the time, or name the --time-column, or '' for none");
	if (of[ROLE_TIME] != NO_COLUMN)
		return true;
	if (is_a_time_of_day(when))
		date = find_left_over(sheet, row, is_date_alone);
	else if (strchr(when, ':') || !is_date_alone(when))
		return true;
	/* In "1,2027-01-31,09:00:00", only a header or an option can say that it is a period. */
	else if (!sheet->found.columns.by_name && !sheet->choices.names[ROLE_EVERY] &&
		 is_a_time_of_day(value_of(sheet, row, ROLE_EVERY)))
		time = of[ROLE_EVERY];
	else
		time = find_left_over(sheet, row, is_a_time_of_day);
	return date == NO_COLUMN || time == NO_COLUMN ||
	       fault_at(fault, row->line, "a date and its time of day seem to be in two columns; "
			"use --when-column %u --time-column %u, or if they are not, %s", date + 1,
			time + 1, time == of[ROLE_EVERY] ? "--every-column 3" : "--time-column ''");
}

static bool read_rule(const struct sheet *sheet, const struct row *row,
		      struct timewheel_job_request *request, struct timewheel_calendar **calendar,
		      struct fault *fault)
{
	const char *cron = value_of(sheet, row, ROLE_CRON), *zone = value_of(sheet, row, ROLE_ZONE);
	int64_t now = wall_clock_now(), first;
	char reason[TIMEWHEEL_REASON_SIZE];
	int err;

	if (*value_of(sheet, row, ROLE_WHEN) || *value_of(sheet, row, ROLE_TIME))
		return fault_at(fault, row->line, "a row with a rule takes no time; --%s-column '' "
				"takes the rules, and --cron-column '' the times",
				*value_of(sheet, row, ROLE_WHEN) ? "when" : "time");
	if (sheet->times.after_ns)
		return fault_at(fault, row->line, "a row with a rule takes no --after");
	err = timewheel_calendar_new(calendar, cron, *zone ? zone : sheet->zone_name, reason);
	if (err == -EINVAL)
		return fault_at(fault, row->line, "%s", reason);
	if (err)
		return fault_at(fault, row->line, "zone: cannot read it: %s", strerror(-err));
	first = timewheel_calendar_next(*calendar, now);
	if (first < 0 || first > now + TIMEWHEEL_HORIZON_NS)
		return fault_at(fault, row->line, "year: the rule %s",
				first < 0 ? "does not occur again" : TOO_FAR);
	request->cron = timewheel_calendar_rule(*calendar);
	request->zone = timewheel_calendar_zone(*calendar);
	request->when_ns = first;
	request->flags = TIMEWHEEL_WALL_CLOCK;
	return check_no_zone_is_missed(sheet, row, fault);
}

/* A name in tzdata, or an offset. */
static bool read_zone(const char *name, struct tw_zone **zone, uint32_t line, struct fault *fault)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	int err;

	if ((*name == '+' || *name == '-') && !zone_open(zone, name))
		return true;
	err = tw_zone_get(zone, name, reason);
	if (err == -EINVAL)
		return fault_at(fault, line, "%s; if the column is no time zone, use "
				"--zone-column ''", reason);
	return !err || fault_at(fault, line, "zone: cannot read it: %s", strerror(-err));
}

static bool parse_in_zone(struct sheet *sheet, const struct row *row, const char *when,
			  struct timewheel_job_request *request, struct fault *fault)
{
	const char *name = value_of(sheet, row, ROLE_ZONE), *cause;
	struct time_rules *times = &sheet->times;
	struct tw_zone *by_default = times->zone;

	if (*name && !read_zone(name, &times->zone, row->line, fault))
		return false;
	times->used_zone = false;
	cause = parse_when(when, times, &request->when_ns, &request->flags);
	if (*name) {
		tw_zone_put(times->zone);
		times->zone = by_default;
	}
	if (cause == ambiguous_date && sheet->may_pass_dates) {
		sheet->passed_a_date = true;
		return true;
	}
	return !cause || fault_at(fault, row->line, "when '%.60s' %s", when, cause);
}

static bool read_time(struct sheet *sheet, const struct row *row,
		      struct timewheel_job_request *request, struct fault *fault)
{
	g_autofree char *joined = NULL;
	const char *when = value_of(sheet, row, ROLE_WHEN), *time = value_of(sheet, row, ROLE_TIME);

	if (!*when)
		return fault_at(fault, row->line, "%s; if the line is no timer, use "
				"--skip-lines %u", sheet->found.columns.of[ROLE_CRON] == NO_COLUMN ?
				"when '' is missing" : "the row has neither a time nor a rule",
				row->line);
	if (count_digits(when) == 5 && is_only_digits_and_points(when))
		return fault_at(fault, row->line, "when '%.60s' has no unit; add one, or if it is "
				"a spreadsheet's count of days, format the column as a date", when);
	if (*time && !is_date_alone(when))
		return fault_at(fault, row->line, "when '%.60s' is not a date alone, so the time "
				"of day '%.60s' cannot be added; --time-column '' ignores that",
				when, time);
	if (*time)
		joined = g_strconcat(when, " ", time, NULL);
	else if (role_has_name(&sheet->found.columns, ROLE_WHEN, "in_ns"))
		joined = g_strconcat(when, "ns", NULL);
	return parse_in_zone(sheet, row, joined ?: when, request, fault) &&
	       check_no_part_is_missed(sheet, row, fault) &&
	       (!sheet->times.used_zone || check_no_zone_is_missed(sheet, row, fault));
}

bool read_timing(struct sheet *sheet, const struct row *row, struct timewheel_job_request *request,
		 struct timewheel_calendar **calendar, struct fault *fault)
{
	return *value_of(sheet, row, ROLE_CRON) ? read_rule(sheet, row, request, calendar, fault) :
						  read_time(sheet, row, request, fault);
}
