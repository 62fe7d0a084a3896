/* SPDX-License-Identifier: MIT */
/*
 * A rule as in crontab(5), Spring or Quartz. It knows no zones: times are as a clock
 * shows, in seconds from 1970.
 */
#ifndef LIB_RULE_H
#define LIB_RULE_H

#include <stdbool.h>
#include <stdint.h>

#define TW_DAY_SECONDS	86400
/* GLib counts days from the year 1, whose first was a Monday and has the number 1. */
#define TW_DAY_OF_1970	719163
#define TW_FIRST_YEAR	1970
#define TW_LAST_YEAR	2235
/* The start of the year after that, where calendars end. */
#define TW_END_OF_TIME	INT64_C(8394105600)
/* Stands for the last among the weeks of a month, which start at 1. */
#define TW_LAST_WEEK	0

struct tw_days {
	uint64_t from_start;	/* the first is 1 */
	uint64_t from_end;	/* the last is 0 */
};

/* A bit for each value that matches. Sunday is 0. */
struct tw_rule {
	uint64_t seconds, minutes, hours, months, weekdays;
	struct tw_days days;
	struct tw_days near_days;	/* each stands for the nearest of Monday to Friday */
	uint64_t nth_weekdays;		/* seven bits for each week */
	uint64_t years[(TW_LAST_YEAR - TW_FIRST_YEAR) / 64 + 1];
	bool has_years;		/* else any year matches */
	bool either_day;	/* one of days and weekdays is enough */
	bool follows_clock;	/* through daylight saving; else it is at fixed times */
};

/* @text has single spaces between its fields. Returns 0, or -EINVAL and a @reason. */
int tw_rule_parse(struct tw_rule *rule, const char *text, char *reason);

/* The first match from @from on, or INT64_MAX if there is none near enough to matter. */
int64_t tw_rule_next(const struct tw_rule *rule, int64_t from);
/* The matches from @from on and before @to. */
int64_t tw_rule_count(const struct tw_rule *rule, int64_t from, int64_t to);

#endif
