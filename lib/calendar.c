// SPDX-License-Identifier: MIT
/*
 * A rule in a zone. One that follows the clock occurs whenever the clock shows a
 * match. One at fixed times occurs when the clock first reaches or passes a match.
 */
#include <glib.h>
#include <stdlib.h>
#include <time.h>

#include "lib/reason.h"
#include "lib/rule.h"
#include "lib/zone.h"

#define SECOND		((int64_t)TIMEWHEEL_SECOND)
/* Of the rule, a NUL and the zone. */
#define MOST_BYTES	255
#define BLANKS		" \t\n\v\f\r"

struct timewheel_calendar {
	struct tw_rule rule;
	struct tw_zone *zone;
	const char *zone_name;
	char text[MOST_BYTES + 1];	/* the rule, then the zone's name */
};

static int refuse_length(char *reason)
{
	return tw_refuse(reason, "rule: it is too long; with the zone's name it may have %d bytes",
			 MOST_BYTES - 1);
}

static int copy_rule(char text[MOST_BYTES + 1], const char *rule, char *reason)
{
	size_t size = 0;

	for (const char *at = rule; *at; at++) {
		if (g_ascii_isspace(*at))
			continue;
		if (size && g_ascii_isspace(at[-1]))
			text[size++] = ' ';
		if (size >= MOST_BYTES - 1)
			return refuse_length(reason);
		text[size++] = *at;
	}
	text[size] = '\0';
	return 0;
}

/* Takes a CRON_TZ=NAME or TZ=NAME off the front of *@rule, and makes *@zone a copy in @name. */
static int take_prefix(const char **rule, const char **zone, char name[TW_ZONE_NAME_SIZE],
		       char *reason)
{
	const char *at = *rule + strspn(*rule, BLANKS);
	size_t size;

	if (!g_str_has_prefix(at, "CRON_TZ=") && !g_str_has_prefix(at, "TZ="))
		return 0;
	at = strchr(at, '=') + 1;
	size = strcspn(at, BLANKS);
	if (size >= TW_ZONE_NAME_SIZE)
		return refuse_length(reason);
	g_strlcpy(name, at, size + 1);
	if (*zone && strcmp(*zone, name) != 0)
		return tw_refuse(reason, "zone: the rule names '%s', but '%s' is given too; leave "
				 "one out", tw_excerpt(at, size).text,
				 tw_excerpt(*zone, strlen(*zone)).text);
	*zone = name;
	*rule = at + size;
	return 0;
}

static int take_zone(struct timewheel_calendar *calendar, const char *name, char *reason)
{
	size_t used = strlen(calendar->text) + 1, size;
	char own[TW_ZONE_NAME_SIZE];
	int err = name ? 0 : tw_zone_own_name(own, reason);

	name = name ?: own;
	err = err ?: tw_zone_get(&calendar->zone, name, reason);
	if (err)
		return err;
	size = strlen(name);
	if (used + size > MOST_BYTES)
		return refuse_length(reason);
	calendar->zone_name = memcpy(calendar->text + used, name, size + 1);
	return 0;
}

/* A rule can name just the hour that its zone skips each spring. */
static int check_occurs(const struct timewheel_calendar *calendar, char *reason)
{
	int64_t after = calendar->rule.has_years ? -1 : time(NULL) * SECOND;
	const uint64_t all_months = 0x1ffe;

	if (!calendar->rule.follows_clock || calendar->rule.months == all_months ||
	    timewheel_calendar_next(calendar, after) >= 0)
		return 0;
	return tw_refuse(reason, "hour: it never occurs on those days, as clocks go forward then");
}

int timewheel_calendar_new(struct timewheel_calendar **calendar, const char *rule, const char *zone,
			   char reason[TIMEWHEEL_REASON_SIZE])
{
	struct timewheel_calendar *made = malloc(sizeof(*made));
	char unread[TIMEWHEEL_REASON_SIZE], named[TW_ZONE_NAME_SIZE];
	int err;

	reason = reason ?: unread;
	*reason = '\0';
	*calendar = NULL;
	if (!made)
		return -ENOMEM;
	made->zone = NULL;
	rule = rule ?: "";
	err = take_prefix(&rule, &zone, named, reason);
	err = err ?: copy_rule(made->text, rule, reason);
	err = err ?: tw_rule_parse(&made->rule, made->text, reason);
	err = err ?: take_zone(made, zone, reason);
	err = err ?: check_occurs(made, reason);
	if (err)
		timewheel_calendar_free(made);
	else
		*calendar = made;
	return err;
}

void timewheel_calendar_free(struct timewheel_calendar *calendar)
{
	if (calendar)
		tw_zone_put(calendar->zone);
	free(calendar);
}

const char *timewheel_calendar_rule(const struct timewheel_calendar *calendar)
{
	return calendar->text;
}

const char *timewheel_calendar_zone(const struct timewheel_calendar *calendar)
{
	return calendar->zone_name;
}

static int64_t second_after(int64_t ns)
{
	return ns < 0 ? 0 : MIN(ns / SECOND + 1, TW_END_OF_TIME);
}

/*
 * The least local time whose match occurs at @moment or later. For fixed times, that is
 * before what the clock shows at the end of a gap, and after it while an hour is repeated.
 */
static int64_t first_local(const struct tw_rule *rule, const struct tw_era *era, int64_t moment)
{
	if (rule->follows_clock)
		return moment + era->offset;
	if (moment == era->start)
		return era->first_unseen;
	return MAX(moment + era->offset, era->first_unseen);
}

int64_t timewheel_calendar_next(const struct timewheel_calendar *calendar, int64_t after_ns)
{
	int64_t moment = second_after(after_ns), searched_from = INT64_MAX, match = 0;
	const struct tw_era *era = tw_zone_era(calendar->zone, moment);

	for (; moment < TW_END_OF_TIME; moment = (++era)->start) {
		int64_t from = first_local(&calendar->rule, era, moment);

		/* A match that is years away holds for all the eras until then. */
		if (from < searched_from || from > match) {
			match = tw_rule_next(&calendar->rule, from);
			searched_from = from;
		}
		if (match < era[1].start + era->offset)
			return MAX(match - era->offset, moment) * SECOND;
	}
	return -ERANGE;
}

int64_t timewheel_calendar_count(const struct timewheel_calendar *calendar, int64_t after_ns,
				 int64_t until_ns)
{
	int64_t moment = second_after(after_ns), end = second_after(until_ns), count = 0;
	const struct tw_era *era = tw_zone_era(calendar->zone, moment);
	const struct tw_rule *rule = &calendar->rule;

	for (; moment < end; moment = (++era)->start) {
		int64_t from = first_local(rule, era, moment), shown = moment + era->offset;

		/* The matches in a gap, and one at its end, make one occurrence. */
		if (from < shown) {
			count += tw_rule_next(rule, from) <= shown;
			from = shown + 1;
		}
		count += tw_rule_count(rule, from, MIN(era[1].start, end) + era->offset);
	}
	return count;
}
