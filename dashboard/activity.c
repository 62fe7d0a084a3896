// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "dashboard/activity.h"
#include "lib/served.h"

#define MINUTE	((int64_t)TIMEWHEEL_MINUTE)
#define BATCH	256

/* A later attempt is late by its back-offs, which says nothing of the wheel or its workers. */
static void add_entry(struct activity *activity, const struct timewheel_history_entry *entry)
{
	const struct timewheel_fate *fate = &entry->fate;
	int64_t number = MAX(entry->time_ns, 0) / MINUTE;
	struct minute *minute = &activity->minutes[number % MINUTES_A_DAY];
	double late_ms = (double)fate->late_ns / NS_PER_MS;

	activity->first_ns = activity->first_ns ?: entry->time_ns;
	if (!entry->key)
		activity->gap_ns = entry->time_ns;
	if (!entry->key || fate->outcome == TIMEWHEEL_FATE_CANCELLED)
		return;
	if (minute->number != number)
		*minute = (struct minute){ number };
	minute->done += fate->outcome == TIMEWHEEL_FATE_DONE;
	minute->failed += fate->outcome != TIMEWHEEL_FATE_DONE;
	if (fate->attempt > 1 || fate->late_ns < 0)
		return;
	minute->timed++;
	minute->late_ms += late_ms;
	minute->latest_ms = MAX(minute->latest_ms, late_ms);
}

void activity_update(struct activity *activity, struct timewheel *wheel)
{
	struct timewheel_history_query query = {
		.since_ns = timewheel_get_wall_time(wheel) - (int64_t)TIMEWHEEL_DAY,
	};
	struct timewheel_history_entry *entries;
	struct timewheel_status status;
	int count;

	activity->error = tw_describe_at_once(wheel, &status);
	if (activity->error)
		return;
	/* It may be another wheel of that name, with another history. */
	if (status.instance != activity->instance)
		memset(activity, 0, sizeof(*activity));
	activity->instance = status.instance;
	query.cursor = activity->cursor;
	while ((count = timewheel_read_history(wheel, &query, &entries, BATCH)) >= 0) {
		for (int i = 0; i < count; i++)
			add_entry(activity, &entries[i]);
		free(entries);
		activity->cursor = query.cursor;
		if (!count)
			break;
	}
	activity->error = count;
}

static struct minute sum_of(const struct activity *activity, int64_t first, int minutes)
{
	struct minute sum = {};

	for (int64_t number = first; number < first + minutes; number++) {
		const struct minute *minute = &activity->minutes[number % MINUTES_A_DAY];

		if (minute->number != number)
			continue;
		sum.done += minute->done;
		sum.failed += minute->failed;
		sum.timed += minute->timed;
		sum.late_ms += minute->late_ms;
		sum.latest_ms = MAX(sum.latest_ms, minute->latest_ms);
	}
	return sum;
}

json *activity_chart(const struct activity *activity, int minutes, int steps)
{
	int64_t now = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) / MINUTE;
	int64_t first = MAX((now / minutes - steps + 1) * minutes, 0);
	json *chart = json_object_new_object();
	json *done = put(chart, "done", json_object_new_array());
	json *failed = put(chart, "failed", json_object_new_array());
	json *mean = put(chart, "late_mean", json_object_new_array());
	json *most = put(chart, "late_most", json_object_new_array());

	put_time(chart, "start", first * MINUTE);
	put_time(chart, "step", minutes * MINUTE);
	for (int step = 0; step < steps; step++, first += minutes) {
		struct minute sum = sum_of(activity, first, minutes);

		append(done, json_object_new_uint64(sum.done));
		append(failed, json_object_new_uint64(sum.failed));
		append(mean, sum.timed ? json_object_new_double(sum.late_ms / (double)sum.timed) :
					 NULL);
		append(most, sum.timed ? json_object_new_double(sum.latest_ms) : NULL);
	}
	return chart;
}
