/* SPDX-License-Identifier: MIT */
/* A rule as in crontab(5). It knows no zones: times are as a clock shows, in seconds from 1970. */
#ifndef LIB_RULE_H
#define LIB_RULE_H

#include <stdbool.h>
#include <stdint.h>

#define TW_DAY_SECONDS	86400
/* The start of the year 2236, where calendars end. */
#define TW_END_OF_TIME	INT64_C(8394105600)
/* The bit of L among the days of the month, which start at 1. */
#define TW_LAST_DAY	0

/* A bit for each value that matches. Sunday is 0. */
struct tw_rule {
	uint64_t seconds, minutes, hours, days, months, weekdays;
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
