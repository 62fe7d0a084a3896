// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>
#include <timewheel.h>

#include "clock.h"

#define SECOND	((int64_t)TIMEWHEEL_SECOND)

int64_t wall_clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* The wall clock less @clock. Reading it second errs late; the best of a few, barely. */
int64_t wall_clock_offset(unsigned int clock)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < 8; i++) {
		int64_t ours = timewheel_now(clock), offset = wall_clock_now() - ours;

		if (offset < least)
			least = offset;
	}
	return least;
}

const char *clock_name(unsigned int clock)
{
	return clock == TIMEWHEEL_CLOCK_BOOTTIME ? "boottime" : "monotonic";
}

bool parse_clock(const char *name, uint32_t *clock)
{
	*clock = strcasecmp(name, "boottime") == 0 ? TIMEWHEEL_CLOCK_BOOTTIME :
						     TIMEWHEEL_CLOCK_MONOTONIC;
	return strcasecmp(name, clock_name(*clock)) == 0;
}

/* ISO 8601 in UTC, to the millisecond. */
struct words format_time(int64_t wall_ns)
{
	int64_t ns = wall_ns < 0 ? 0 : wall_ns;
	time_t seconds = ns / SECOND;
	struct words words;
	struct tm utc;
	size_t length;

	length = strftime(words.text, sizeof(words.text), "%FT%T", gmtime_r(&seconds, &utc));
	snprintf(words.text + length, sizeof(words.text) - length, ".%03dZ",
		 (int)(ns % SECOND / 1000000));
	return words;
}

/* Exact, and in the form that parse_duration() takes. */
struct words format_duration(uint64_t ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "d", TIMEWHEEL_DAY }, { "h", TIMEWHEEL_HOUR }, { "m", TIMEWHEEL_MINUTE },
		{ "s", TIMEWHEEL_SECOND }, { "ms", TIMEWHEEL_MILLISECOND }, { "us", 1000 },
		{ "ns", 1 },
	};
	struct words words = { "0" };
	size_t length = 0;

	for (size_t i = 0; ns; i++) {
		if (ns >= units[i].ns)
			length += snprintf(words.text + length, sizeof(words.text) - length,
					   "%" PRIu64 "%s", ns / units[i].ns, units[i].name);
		ns %= units[i].ns;
	}
	return words;
}
