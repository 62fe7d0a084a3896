// SPDX-License-Identifier: MIT
/* Reads a rule. */
#include <glib.h>

#include "lib/reason.h"
#include "lib/rule.h"

#define BIT(n)	(UINT64_C(1) << (n))

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, NR_FIELDS };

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
} fields[NR_FIELDS] = {
	[SECOND] = { "second", 0, 59, "" },
	[MINUTE] = { "minute", 0, 59, "" },
	[HOUR] = { "hour", 0, 23, "" },
	[DAY] = { "day of month", 1, 31, ", or L by itself" },
	[MONTH] = { "month", 1, 12, " or a name such as jan", month_names },
	[WEEKDAY] = { "day of week", 0, 7, " or a name such as mon", weekday_names },
};

static const struct {
	const char *name, *rule;
} nicknames[] = {
	{ "@hourly", "0 * * * *" }, { "@daily", "0 0 * * *" }, { "@midnight", "0 0 * * *" },
	{ "@weekly", "0 0 * * 0" }, { "@monthly", "0 0 1 * *" }, { "@yearly", "0 0 1 1 *" },
	{ "@annually", "0 0 1 1 *" },
};

struct span {
	const char *at, *end;
};

#define QUOTED(span)	tw_excerpt((span).at, (span).end - (span).at).text

/* Ends @span at its first @separator, and returns the rest, whose .at is NULL if there is none. */
static struct span cut(struct span *span, char separator)
{
	for (const char *at = span->at; at < span->end; at++) {
		if (*at == separator) {
			struct span rest = { at + 1, span->end };

			span->end = at;
			return rest;
		}
	}
	return (struct span){};
}

static bool is_only(struct span span, char character)
{
	return span.end - span.at == 1 && *span.at == character;
}

/* Returns -1 unless it is a number up to @most. */
static int number_in(struct span span, int most)
{
	int number = 0;

	for (const char *at = span.at; at < span.end; at++) {
		number = number * 10 + *at - '0';
		if (*at < '0' || *at > '9' || number > most)
			return -1;
	}
	return span.at < span.end ? number : -1;
}

static int parse_value(const struct field *field, struct span span, char *reason)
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
		return tw_refuse(reason, "%s: a value is missing beside a comma, - or /",
				 field->name);
	return tw_refuse(reason, "%s: '%s' is not a number from %d to %d%s", field->name,
			 QUOTED(span), field->least, field->most, field->others);
}

/* One item of a list: a value, or a star or range with or without a step. */
static int parse_item(const struct field *field, struct span item, uint64_t *bits, char *reason)
{
	struct span from = item, by = cut(&from, '/'), to = cut(&from, '-');
	int first = field->least, last = field->most, values = last - first + 1;
	int step = by.at ? number_in(by, values) : 1;

	if (field == &fields[DAY] && (is_only(item, 'L') || is_only(item, 'l'))) {
		*bits |= BIT(TW_LAST_DAY);
		return 0;
	}
	if (to.at || !is_only(from, '*')) {
		first = parse_value(field, from, reason);
		last = first >= 0 && to.at ? parse_value(field, to, reason) : first;
		if (last < 0)
			return last;
		if (by.at && !to.at)
			return tw_refuse(reason, "%s: the step in '%s' needs * or a range, such as "
					 "%d-%d, before it", field->name, QUOTED(item), first,
					 field->most);
	}
	/* As in fri-sun. */
	if (field == &fields[WEEKDAY] && first > 0 && last == 0)
		last = 7;
	if (first > last)
		return tw_refuse(reason, "%s: the range '%s' runs backwards; write two, with a "
				 "comma between", field->name, QUOTED(item));
	if (step < 1)
		return tw_refuse(reason, "%s: the step in '%s' is not a number from 1 to %d",
				 field->name, QUOTED(item), values);
	if (step == 1)
		*bits |= BIT(last + 1) - BIT(first);
	else
		for (int value = first; value <= last; value += step)
			*bits |= BIT(value);
	return 0;
}

static int parse_list(const struct field *field, struct span list, uint64_t *bits, char *reason)
{
	int err = 0;

	*bits = 0;
	while (list.at && !err) {
		struct span item = list;

		list = cut(&item, ',');
		err = parse_item(field, item, bits, reason);
	}
	return err;
}

static bool has_star(struct span span)
{
	return cut(&span, '*').at;
}

/* Any date that exists falls on each day of the week in some year. */
static bool has_a_date(const struct tw_rule *rule)
{
	const int leap_year = 2000;

	if (rule->either_day)
		return true;
	for (int month = 1; month <= 12; month++)
		if (rule->months & BIT(month) &&
		    rule->days & (BIT(g_date_get_days_in_month(month, leap_year) + 1) - 1))
			return true;
	return false;
}

static int parse_fields(struct tw_rule *rule, const char *text, char *reason)
{
	uint64_t *bits[NR_FIELDS] = {
		&rule->seconds, &rule->minutes, &rule->hours, &rule->days, &rule->months,
		&rule->weekdays
	};
	struct span rest = { text, text + strlen(text) }, spans[NR_FIELDS];
	int count = *text != '\0';

	for (const char *at = text; *at; at++)
		count += *at == ' ';
	if (count != NR_FIELDS && count != NR_FIELDS - 1)
		return tw_refuse(reason, "rule: it has %d field%s, and needs minute, hour, day of "
				 "month, month and day of week, with or without a second in front",
				 count, count == 1 ? "" : "s");
	rule->seconds = BIT(0);
	for (int i = NR_FIELDS - count; i < NR_FIELDS; i++) {
		spans[i] = rest;
		rest = cut(&spans[i], ' ');
		if (parse_list(&fields[i], spans[i], bits[i], reason))
			return -EINVAL;
	}
	rule->weekdays = (rule->weekdays | rule->weekdays >> 7) & (BIT(7) - 1);
	rule->either_day = *spans[DAY].at != '*' && *spans[WEEKDAY].at != '*';
	rule->follows_clock = has_star(spans[MINUTE]) || has_star(spans[HOUR]);
	if (!has_a_date(rule))
		return tw_refuse(reason, "day of month: '%s' never occurs in month '%s'",
				 QUOTED(spans[DAY]), QUOTED(spans[MONTH]));
	return 0;
}

int tw_rule_parse(struct tw_rule *rule, const char *text, char *reason)
{
	if (*text != '@')
		return parse_fields(rule, text, reason);
	for (size_t i = 0; i < G_N_ELEMENTS(nicknames); i++)
		if (g_ascii_strcasecmp(text, nicknames[i].name) == 0)
			return parse_fields(rule, nicknames[i].rule, reason);
	if (g_ascii_strcasecmp(text, "@reboot") == 0)
		return tw_refuse(reason, "rule: @reboot is not a time on a calendar");
	return tw_refuse(reason, "rule: '%s' is not @hourly, @daily, @midnight, @weekly, @monthly, "
			 "@yearly or @annually", tw_excerpt(text, strlen(text)).text);
}
