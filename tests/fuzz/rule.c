// SPDX-License-Identifier: MIT
/*
 * Any rule, with any zone after a NUL, is refused in printable words or makes a calendar.
 * That one counts what it walks, and is the same when made again from what it stores.
 */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <timewheel.h>

#define MARCH_2027	(1806100000 * (int64_t)TIMEWHEEL_SECOND)

static void check_walk(const struct timewheel_calendar *first, int64_t start)
{
	const char *rule = timewheel_calendar_rule(first), *zone = timewheel_calendar_zone(first);
	struct timewheel_calendar *again;
	int64_t at = start;

	assert(strlen(rule) + 1 + strlen(zone) <= 255);
	assert(timewheel_calendar_new(&again, rule, zone, NULL) == 0);
	assert(strcmp(timewheel_calendar_rule(again), rule) == 0);
	for (int walked = 0; walked < 4; walked++) {
		int64_t next = timewheel_calendar_next(first, at);

		/* As a rule that names its years does. */
		if (next == -ERANGE) {
			assert(timewheel_calendar_count(first, start, INT64_MAX) == walked);
			break;
		}
		assert(next > at && next == timewheel_calendar_next(again, next - 1));
		assert(timewheel_calendar_count(first, start, next - 1) == walked);
		assert(timewheel_calendar_count(first, start, next) == walked + 1);
		at = next;
	}
	timewheel_calendar_free(again);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	char *rule = calloc(1, size + 1), reason[TIMEWHEEL_REASON_SIZE];
	struct timewheel_calendar *calendar;
	const char *zone;
	int err;

	memcpy(rule, bytes, size);
	zone = strlen(rule) < size ? rule + strlen(rule) + 1 : "Europe/Berlin";
	err = timewheel_calendar_new(&calendar, rule, zone, reason);
	if (err) {
		assert(err == -EINVAL && !calendar && strstr(reason, ": "));
		assert(strlen(reason) < sizeof(reason) - 1);
		for (const char *at = reason; *at; at++)
			assert(*at >= ' ' && *at <= '~');
	} else {
		check_walk(calendar, MARCH_2027 + size * TIMEWHEEL_HOUR);
	}
	timewheel_calendar_free(calendar);
	free(rule);
	return 0;
}
