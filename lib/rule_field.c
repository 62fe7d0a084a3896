// SPDX-License-Identifier: MIT
#include <glib.h>

#include "lib/rule_field.h"

#define BIT(n)	(UINT64_C(1) << (n))

static const char *const month_names[] = {
	"january", "february", "march", "april", "may", "june", "july", "august", "september",
	"october", "november", "december", NULL
};

static const char *const weekday_names[] = {
	"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", NULL
};

static const struct field {
	const char *name;
	int least, most;
	const char *others;		/* what it takes besides numbers */
	const char *const *names;	/* of the values from the least on */
} fields[TW_NR_FIELDS] = {
	[TW_SECOND] = { "second", 0, 59, "" },
	[TW_MINUTE] = { "minute", 0, 59, "" },
	[TW_HOUR] = { "hour", 0, 23, "" },
	[TW_DAY] = { "day of month", 1, 31, ", or one such as L, L-3, LW or 15W" },
	[TW_MONTH] = { "month", 1, 12, " or a name such as jan", month_names },
	[TW_WEEKDAY] = { "day of week", 0, 7, " or a name such as mon, friL or sat#1",
			 weekday_names },
	[TW_YEAR] = { "year", TW_FIRST_YEAR, TW_LAST_YEAR, "" },
};

/* Where it wraps, .last is past the field's end. */
struct range {
	int first, last, step;
};

struct tw_span tw_cut(struct tw_span *span, char separator)
{
	for (const char *at = span->at; at < span->end; at++) {
		if (*at == separator) {
			struct tw_span rest = { at + 1, span->end };

			span->end = at;
			return rest;
		}
	}
	return (struct tw_span){};
}

/* @letter is in upper case, and matches either. */
static bool cut_last(struct tw_span *span, char letter)
{
	if (span->at == span->end || g_ascii_toupper(span->end[-1]) != letter)
		return false;
	span->end--;
	return true;
}

/* Returns -1 unless it is a number up to @most. */
static int number_in(struct tw_span span, int most)
{
	int number = 0;

	for (const char *at = span.at; at < span.end; at++) {
		number = number * 10 + *at - '0';
		if (*at < '0' || *at > '9' || number > most)
			return -1;
	}
	return span.at < span.end ? number : -1;
}

static int parse_value(const struct field *field, struct tw_span span, char *reason)
{
	int number = number_in(span, field->most);
	size_t size = span.end - span.at;

	if (number >= field->least)
		return number;
	for (int i = 0; field->names && field->names[i]; i++)
		if ((size == 3 || size == strlen(field->names[i])) &&
		    g_ascii_strncasecmp(span.at, field->names[i], size) == 0)
			return field->least + i;
	if (!size)
		return tw_refuse(reason, "%s: a value is missing beside a comma, -, /, # or W",
				 field->name);
	return tw_refuse(reason, "%s: '%s' is not a number from %d to %d%s", field->name,
			 TW_QUOTED(span), field->least, field->most, field->others);
}

/* After so many values it starts again. Sunday has two numbers. */
static int cycle_of(const struct field *field)
{
	return field == &fields[TW_WEEKDAY] ? 7 : field->most - field->least + 1;
}

/* A value, a star or a range, with or without a step. */
static int parse_range(const struct field *field, struct tw_span item, struct range *range,
		       char *reason)
{
	struct tw_span from = item, by = tw_cut(&from, '/'), to = tw_cut(&from, '-');
	int values = field->most - field->least + 1;

	*range = (struct range){ field->least, field->most, by.at ? number_in(by, values) : 1 };
	if (range->step < 1)
		return tw_refuse(reason, "%s: the step in '%s' is not a number from 1 to %d",
				 field->name, TW_QUOTED(item), values);
	if (!to.at && (tw_is_only(from, '*') || (by.at && from.at == from.end)))
		return 0;
	range->first = parse_value(field, from, reason);
	if (range->first >= 0 && (to.at || !by.at))
		range->last = to.at ? parse_value(field, to, reason) : range->first;
	if (range->first < 0 || range->last < 0)
		return -EINVAL;
	if (field == &fields[TW_WEEKDAY] && by.at && !to.at && range->first &&
	    (7 - range->first) % range->step == 0)
		return tw_refuse(reason, "day of week: '%s' ends on Sunday in some dialects and "
				 "not in others; write a range, such as mon-sat/2 or mon-sun/2",
				 TW_QUOTED(item));
	if (range->first > range->last && field == &fields[TW_YEAR])
		return tw_refuse(reason, "year: the range '%s' runs backwards", TW_QUOTED(item));
	if (range->first > range->last)
		range->last += cycle_of(field);
	return 0;
}

static int add_range(struct tw_rule *rule, enum tw_field which, struct tw_span item, char *reason)
{
	uint64_t *bits[TW_NR_FIELDS] = {
		&rule->seconds, &rule->minutes, &rule->hours, &rule->days.from_start, &rule->months,
		&rule->weekdays, rule->years
	};
	const struct field *field = &fields[which];
	int cycle = cycle_of(field), base = which == TW_YEAR ? TW_FIRST_YEAR : 0;
	struct range range;

	if (parse_range(field, item, &range, reason))
		return -EINVAL;
	for (int value = range.first; value <= range.last; value += range.step) {
		unsigned int bit = value - base - (value < field->least + cycle ? 0 : cycle);

		bits[which][bit / 64] |= BIT(bit % 64);
	}
	return 0;
}

/* Also L and L-3; and with a W, the working day nearest to one of those or to a date. */
static int add_days(struct tw_rule *rule, struct tw_span item, char *reason)
{
	struct tw_span day = item, before;
	struct tw_days *days = cut_last(&day, 'W') ? &rule->near_days : &rule->days;
	int number;

	if (day.at < day.end && g_ascii_toupper(*day.at) == 'L') {
		before = tw_cut(&day, '-');
		number = before.at ? number_in(before, 30) : 0;
		if (number < 0 || day.end - day.at != 1)
			return tw_refuse(reason, "day of month: '%s' is not L, LW, or from L-1 to "
					 "L-30", TW_QUOTED(item));
		days->from_end |= BIT(number);
		return 0;
	}
	if (days == &rule->days)
		return add_range(rule, TW_DAY, item, reason);
	number = parse_value(&fields[TW_DAY], day, reason);
	if (number < 0)
		return number;
	days->from_start |= BIT(number);
	return 0;
}

/* Also sat#1, and friL for the last. */
static int add_weekdays(struct tw_rule *rule, struct tw_span item, char *reason)
{
	struct tw_span day = item, nth = tw_cut(&day, '#');
	int week = nth.at ? number_in(nth, 5) : TW_LAST_WEEK, weekday;

	if (!nth.at && !cut_last(&day, 'L'))
		return add_range(rule, TW_WEEKDAY, item, reason);
	if (!nth.at && day.at == day.end)
		return tw_refuse(reason, "day of week: dialects differ on L by itself; write sat, "
				 "or friL for the last Friday of the month");
	if (nth.at && week < 1)
		return tw_refuse(reason, "day of week: the number after # in '%s' is not from 1 to "
				 "5; the last is written as friL", TW_QUOTED(item));
	weekday = parse_value(&fields[TW_WEEKDAY], day, reason);
	if (weekday < 0)
		return weekday;
	rule->nth_weekdays |= BIT(7 * week + weekday % 7);
	return 0;
}

int tw_rule_parse_field(struct tw_rule *rule, enum tw_field field, struct tw_span list,
			char *reason)
{
	static const char star[] = "*";
	int err = 0;

	if (tw_is_only(list, '?') && field != TW_DAY && field != TW_WEEKDAY)
		return tw_refuse(reason, "%s: ? is only for the two fields of days; a rule that "
				 "ends with a year needs seven, so put a second such as 0 in front",
				 fields[field].name);
	if (tw_is_only(list, '?'))
		list = (struct tw_span){ star, star + 1 };
	while (list.at && !err) {
		struct tw_span item = list;

		list = tw_cut(&item, ',');
		if (field == TW_DAY)
			err = add_days(rule, item, reason);
		else if (field == TW_WEEKDAY)
			err = add_weekdays(rule, item, reason);
		else
			err = add_range(rule, field, item, reason);
	}
	return err;
}

/* @list with a name for each day that is a number, where Sunday is @sunday. */
static struct tw_excerpt with_names(struct tw_span list, int sunday)
{
	char text[sizeof(struct tw_excerpt) + 3];
	size_t size = 0;

	for (const char *at = list.at; at < list.end && size + 3 <= sizeof(text); at++) {
		if (g_ascii_isdigit(*at) && (at == list.at || at[-1] == ',' || at[-1] == '-')) {
			while (at + 1 < list.end && g_ascii_isdigit(at[1]))
				at++;
			memcpy(text + size, weekday_names[(*at - '0' + 7 - sunday) % 7], 3);
			size += 3;
		} else {
			text[size++] = *at;
		}
	}
	return tw_excerpt(text, size);
}

int tw_rule_require_weekday_names(struct tw_span list, char *reason)
{
	for (const char *at = list.at; at < list.end; at++) {
		if (at > list.at && at[-1] != ',' && at[-1] != '-')
			continue;
		if (g_ascii_isdigit(*at))
			return tw_refuse(reason, "day of week: with ? or a year, write names for "
					 "numbers: %s as in Quartz, or %s as in Spring",
					 with_names(list, 1).text, with_names(list, 0).text);
		if (*at == '/' || (*at == '*' && at + 1 < list.end && at[1] == '/'))
			return tw_refuse(reason, "day of week: with ? or a year, start a step at a "
					 "name: sun-sat/2 as in Quartz, or mon-sun/2 as in Spring");
	}
	return 0;
}
