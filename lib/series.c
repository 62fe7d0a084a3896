// SPDX-License-Identifier: MIT
/*
 * A wheel shows a series to us before it delivers the event, if it lacks the next
 * occurrence. So a reader that is killed at any point leaves the series going.
 */
#include "engine/base.h"
#include "series.h"

/* Another writer's rule may have no zone, and fill all the room. */
static int write_rule(struct tw_stored_series *series, const char *rule, const char *zone)
{
	size_t rule_size = strlen(rule) + (*zone || !*rule), zone_size = strlen(zone);

	if (rule_size + zone_size > TIMEWHEEL_RULE_MAX)
		return -EMSGSIZE;
	memcpy(mempcpy(series->rule, rule, rule_size), zone, zone_size + 1);
	series->head.rule_size = rule_size + zone_size;
	return 0;
}

static void find_next(const struct timewheel_calendar *calendar, struct timewheel_series *series)
{
	series->next_ns = max_t(s64, timewheel_calendar_next(calendar, series->due_ns), 0);
	series->flags = series->next_ns ? 0 : TIMEWHEEL_SERIES_LAST;
}

/* A restore is not checked against the calendar: a zone that this host lacks loses nothing. */
int tw_series_from_request(struct timewheel *wheel, const struct timewheel_job_request *request,
			   struct tw_stored_series *series)
{
	struct timewheel_calendar *calendar;
	int64_t first;
	int err;

	if (request->series) {
		series->head = *request->series;
		if (request->op != TIMEWHEEL_OP_RESTORE || !request->zone)
			return -EINVAL;
		return write_rule(series, request->cron, request->zone);
	}
	err = timewheel_calendar_new(&calendar, request->cron, request->zone, NULL);
	if (err)
		return err;
	first = timewheel_calendar_next(calendar, timewheel_get_wall_time(wheel));
	series->head = (struct timewheel_series){ first, first, .count = 1 };
	err = first < 0 ? (int)first : write_rule(series, timewheel_calendar_rule(calendar),
						  timewheel_calendar_zone(calendar));
	if (!err)
		find_next(calendar, &series->head);
	timewheel_calendar_free(calendar);
	return err;
}

/* With no way to tell the next occurrence, the event is delivered and the series shows as dead. */
static void make_last(struct timewheel_series *series)
{
	if (series->flags == TIMEWHEEL_SERIES_OPEN)
		series->due_ns = series->next_ns;
	series->count = series->count ?: 1;
	series->next_ns = 0;
	series->flags = TIMEWHEEL_SERIES_LAST;
}

static void catch_up(const struct timewheel_calendar *calendar, struct timewheel_series *series,
		     int64_t now)
{
	int64_t until = series->due_ns;

	if (series->flags == TIMEWHEEL_SERIES_OPEN)
		until = timewheel_calendar_next(calendar, series->next_ns);
	if (until < 0) {
		make_last(series);
		return;
	}
	until = max(until, now);
	if (!series->count)
		series->first_ns = timewheel_calendar_next(calendar, series->due_ns);
	series->count += timewheel_calendar_count(calendar, series->due_ns, until);
	series->count = series->count ?: 1;
	series->due_ns = until;
	find_next(calendar, series);
}

/* For a record that the wheel showed in place of an event. */
int tw_series_send_plan(struct timewheel *wheel, const struct timewheel_record *record)
{
	const struct timewheel_series *shown = (const void *)(record + 1);
	struct timewheel_calendar *calendar;
	struct tw_stored_series plan;
	struct timewheel_keyed_request request = {
		.request = { TIMEWHEEL_OP_PLAN, .id = record->id },
		.key = (uintptr_t)shown + record->series_size,
		.key_size = record->key_size,
		.series = (uintptr_t)&plan,
	};
	int err = timewheel_calendar_new(&calendar, tw_series_rule(shown), tw_series_zone(shown),
					 NULL);

	if (err && err != -EINVAL)
		return err;
	memcpy(&plan, shown, sizeof(*shown) + shown->rule_size);
	if (err) {
		make_last(&plan.head);
	} else {
		catch_up(calendar, &plan.head, timewheel_get_wall_time(wheel));
		timewheel_calendar_free(calendar);
	}
	return min(wheel->backend->submit(wheel, &request, 1), 0);
}
