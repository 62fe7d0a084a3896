// SPDX-License-Identifier: MIT
/* Reads a rule, and refuses what the dialects of cron read differently. */
#include <glib.h>

#include "lib/rule_field.h"

static const struct {
	const char *name, *rule;
} nicknames[] = {
	{ "@hourly", "0 * * * *" }, { "@daily", "0 0 * * *" }, { "@midnight", "0 0 * * *" },
	{ "@weekly", "0 0 * * 0" }, { "@monthly", "0 0 1 * *" }, { "@yearly", "0 0 1 1 *" },
	{ "@annually", "0 0 1 1 *" },
};

/* Leaves out the fields that the rule does not have. */
static int split(const char *text, struct tw_span spans[TW_NR_FIELDS], char *reason)
{
	struct tw_span rest = { text, text + strlen(text) };
	int count = *text != '\0';

	for (const char *at = text; *at; at++)
		count += *at == ' ';
	if (count < 5 || count > TW_NR_FIELDS)
		return tw_refuse(reason, "rule: it has %d field%s, and needs minute, hour, day of "
				 "month, month and day of week; a sixth is a second in front, and "
				 "a seventh a year", count, count == 1 ? "" : "s");
	for (int i = count == 5 ? TW_MINUTE : TW_SECOND; rest.at; i++) {
		spans[i] = rest;
		rest = tw_cut(&spans[i], ' ');
	}
	return 0;
}

static bool has(struct tw_span span, char character)
{
	return tw_cut(&span, character).at;
}

/* A star; or a step with no range, as 0/15 is how Quartz writes a star's. */
static bool has_no_end(struct tw_span list)
{
	while (list.at) {
		struct tw_span item = list;

		list = tw_cut(&item, ',');
		if (has(item, '*') || (has(item, '/') && !has(item, '-')))
			return true;
	}
	return false;
}

static bool is_any_day(struct tw_span span)
{
	return *span.at == '*' || *span.at == '?';
}

/* What only Spring and Quartz brought. */
static bool has_special_days(const struct tw_rule *rule)
{
	return rule->days.from_end > 1 || rule->near_days.from_start || rule->near_days.from_end ||
	       rule->nth_weekdays;
}

static int check_dialect(const struct tw_rule *rule, const struct tw_span *spans, char *reason)
{
	if (rule->either_day && spans[TW_SECOND].at &&
	    (spans[TW_YEAR].at || has_special_days(rule)))
		return tw_refuse(reason, "day of week: beside a day of month, Spring needs both to "
				 "match and cron either; put ? in one, as in '? * mon#1'");
	if (spans[TW_YEAR].at || tw_is_only(spans[TW_DAY], '?'))
		return tw_rule_require_weekday_names(spans[TW_WEEKDAY], reason);
	return 0;
}

static int check_occurs(const struct tw_rule *rule, const struct tw_span *spans, char *reason)
{
	struct tw_rule in_any_year = *rule;

	if (tw_rule_next(rule, 0) != INT64_MAX)
		return 0;
	in_any_year.has_years = false;
	if (tw_rule_next(&in_any_year, 0) != INT64_MAX)
		return tw_refuse(reason, "year: that day never occurs in '%s'",
				 TW_QUOTED(spans[TW_YEAR]));
	return tw_refuse(reason, "day of month: '%s' never occurs in month '%s'%s",
			 TW_QUOTED(spans[TW_DAY]), TW_QUOTED(spans[TW_MONTH]),
			 rule->nth_weekdays ? " on that day of week" : "");
}

static int parse_fields(struct tw_rule *rule, const char *text, char *reason)
{
	struct tw_span spans[TW_NR_FIELDS] = {};

	if (split(text, spans, reason))
		return -EINVAL;
	*rule = (struct tw_rule){ .seconds = !spans[TW_SECOND].at };
	for (enum tw_field field = 0; field < TW_NR_FIELDS; field++)
		if (spans[field].at && tw_rule_parse_field(rule, field, spans[field], reason))
			return -EINVAL;
	rule->has_years = spans[TW_YEAR].at && !tw_is_only(spans[TW_YEAR], '*');
	rule->either_day = !is_any_day(spans[TW_DAY]) && !is_any_day(spans[TW_WEEKDAY]);
	rule->follows_clock = has_no_end(spans[TW_MINUTE]) || has_no_end(spans[TW_HOUR]);
	return check_dialect(rule, spans, reason) ?: check_occurs(rule, spans, reason);
}

static int refuse_period(const char *period, char *reason)
{
	period = *period ? period + 1 : "90m";
	return tw_refuse(reason, "rule: @every is a period, not a calendar; use --every %s, or a "
			 "program's setting for a period", tw_excerpt(period, strlen(period)).text);
}

int tw_rule_parse(struct tw_rule *rule, const char *text, char *reason)
{
	if (*text != '@')
		return parse_fields(rule, text, reason);
	for (size_t i = 0; i < G_N_ELEMENTS(nicknames); i++)
		if (g_ascii_strcasecmp(text, nicknames[i].name) == 0)
			return parse_fields(rule, nicknames[i].rule, reason);
	if (strcspn(text, " ") == strlen("@every") &&
	    g_ascii_strncasecmp(text, "@every", strlen("@every")) == 0)
		return refuse_period(text + strlen("@every"), reason);
	if (g_ascii_strcasecmp(text, "@reboot") == 0)
		return tw_refuse(reason, "rule: @reboot is not a time on a calendar");
	return tw_refuse(reason, "rule: '%s' is not @hourly, @daily, @midnight, @weekly, @monthly, "
			 "@yearly or @annually", tw_excerpt(text, strlen(text)).text);
}
