// SPDX-License-Identifier: MIT
/* Finds and counts the matches of a rule, a month at a time. */
#include <glib.h>

#include "lib/rule.h"

#define NONE		(-1)

struct month {
	int year, number, length;
	int first_day;	/* as GLib counts */
};

static int day_of(int64_t time)
{
	return (time + (int64_t)TW_DAY_OF_1970 * TW_DAY_SECONDS) / TW_DAY_SECONDS;
}

static int64_t start_of(int day)
{
	return (int64_t)(day - TW_DAY_OF_1970) * TW_DAY_SECONDS;
}

static struct month month_of(int day)
{
	struct month month;
	GDate date;

	g_date_clear(&date, 1);
	g_date_set_julian(&date, day);
	month.year = g_date_get_year(&date);
	month.number = g_date_get_month(&date);
	month.length = g_date_get_days_in_month(month.number, month.year);
	month.first_day = day - g_date_get_day(&date) + 1;
	return month;
}

static void step(struct month *month)
{
	month->first_day += month->length;
	month->year += month->number / 12;
	month->number = month->number % 12 + 1;
	month->length = g_date_get_days_in_month(month->number, month->year);
}

static uint64_t below(uint64_t bits, int limit)
{
	return bits & ((UINT64_C(1) << limit) - 1);
}

static bool has(uint64_t bits, int value)
{
	return bits >> value & 1;
}

static int first_from(uint64_t bits, int value)
{
	return bits >> value ? value + __builtin_ctzll(bits >> value) : NONE;
}

static int size_of(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

/* Here and below, bit 0 is the first of the month. */
static uint64_t dates_in(const struct tw_days *days, const struct month *month)
{
	uint64_t dates = below(days->from_start >> 1, month->length);

	for (uint64_t left = below(days->from_end, month->length); left; left &= left - 1)
		dates |= UINT64_C(1) << (month->length - 1 - first_from(left, 0));
	return dates;
}

static uint64_t on_weekdays(uint64_t weekdays, const struct month *month)
{
	const uint64_t six_weeks = 0x810204081;

	return below(weekdays * six_weeks >> month->first_day % 7, month->length);
}

/* Never across the month's edge: from a Saturday the 1st it is Monday the 3rd. */
static uint64_t nearest_working_days(uint64_t dates, const struct month *month)
{
	uint64_t saturdays = dates & on_weekdays(1 << 6, month);
	uint64_t sundays = dates & on_weekdays(1 << 0, month);
	uint64_t last = UINT64_C(1) << (month->length - 1);

	return (dates - saturdays - sundays) | saturdays >> 1 | (saturdays & 1) << 2 |
	       (sundays & ~last) << 1 | (sundays & last) >> 2;
}

static uint64_t on_nth_weekdays(uint64_t nth_weekdays, const struct month *month)
{
	uint64_t days = 0;

	for (int week = 0; nth_weekdays; week++, nth_weekdays >>= 7) {
		int first = week == TW_LAST_WEEK ? month->length - 7 : 7 * (week - 1);

		days |= on_weekdays(below(nth_weekdays, 7), month) & UINT64_C(0x7f) << first;
	}
	return days;
}

static bool has_year(const struct tw_rule *rule, int year)
{
	int bit = year - TW_FIRST_YEAR;

	return !rule->has_years ||
	       (bit >= 0 && year <= TW_LAST_YEAR && has(rule->years[bit / 64], bit % 64));
}

static uint64_t days_in(const struct tw_rule *rule, const struct month *month)
{
	uint64_t by_date, by_weekday;

	if (!has(rule->months, month->number) || !has_year(rule, month->year))
		return 0;
	by_date = dates_in(&rule->days, month) |
		  nearest_working_days(dates_in(&rule->near_days, month), month);
	by_weekday = on_weekdays(rule->weekdays, month) |
		     on_nth_weekdays(rule->nth_weekdays, month);
	return rule->either_day ? by_date | by_weekday : by_date & by_weekday;
}

/* On a day that matches: the first match from @time on, in seconds from midnight, or NONE. */
static int next_in_day(const struct tw_rule *rule, int time)
{
	int hour = time / 3600, minute = time / 60 % 60;
	int first_second = first_from(rule->seconds, 0);
	int second = first_from(rule->seconds, time % 60);

	if (has(rule->hours, hour)) {
		if (has(rule->minutes, minute) && second != NONE)
			return hour * 3600 + minute * 60 + second;
		minute = first_from(rule->minutes, minute + 1);
		if (minute != NONE)
			return hour * 3600 + minute * 60 + first_second;
	}
	hour = first_from(rule->hours, hour + 1);
	return hour == NONE ? NONE : hour * 3600 + first_from(rule->minutes, 0) * 60 + first_second;
}

/* On a day that matches: how many matches come before @time, which may be the day's end. */
static int count_in_day(const struct tw_rule *rule, int time)
{
	int hour = time / 3600, minute = time / 60 % 60;
	int minutes = size_of(below(rule->hours, hour)) * size_of(rule->minutes);
	int seconds = 0;

	if (has(rule->hours, hour)) {
		minutes += size_of(below(rule->minutes, minute));
		if (has(rule->minutes, minute))
			seconds = size_of(below(rule->seconds, time % 60));
	}
	return minutes * size_of(rule->seconds) + seconds;
}

int64_t tw_rule_next(const struct tw_rule *rule, int64_t from)
{
	int day = day_of(from), time = next_in_day(rule, from - start_of(day));
	struct month month = month_of(day);
	uint64_t days = days_in(rule, &month);

	if (time != NONE && has(days, day - month.first_day))
		return start_of(day) + time;
	days -= below(days, day - month.first_day + 1);
	while (!days) {
		step(&month);
		if (start_of(month.first_day) > TW_END_OF_TIME)
			return INT64_MAX;
		days = days_in(rule, &month);
	}
	return start_of(month.first_day + first_from(days, 0)) + next_in_day(rule, 0);
}

/* The matches in @month that come before @time. */
static int count_in_month(const struct tw_rule *rule, const struct month *month, int64_t time)
{
	int whole_days = MIN(day_of(time) - month->first_day, month->length);
	uint64_t days = days_in(rule, month);
	int count = size_of(below(days, whole_days)) * count_in_day(rule, TW_DAY_SECONDS);

	if (has(days, whole_days))
		count += count_in_day(rule, time - start_of(day_of(time)));
	return count;
}

int64_t tw_rule_count(const struct tw_rule *rule, int64_t from, int64_t to)
{
	struct month month;
	int64_t count;

	if (from >= to)
		return 0;
	month = month_of(day_of(from));
	count = -count_in_month(rule, &month, from);
	for (; start_of(month.first_day) < to; step(&month))
		count += count_in_month(rule, &month, to);
	return count;
}
