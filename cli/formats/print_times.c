// SPDX-License-Identifier: MIT
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <timewheel.h>

#include "cli/formats/times.h"
#include "cli/formats/zones.h"

#define SECOND	((int64_t)TIMEWHEEL_SECOND)

/* ISO 8601 in UTC, to the millisecond. */
struct words format_time(int64_t wall_ns)
{
	int64_t ns = wall_ns < 0 ? 0 : wall_ns;
	GDateTime *utc = g_date_time_new_from_unix_utc(ns / SECOND);
	struct words words;
	int year, month, day;

	g_date_time_get_ymd(utc, &year, &month, &day);
	snprintf(words.text, sizeof(words.text), "%d-%02d-%02dT%02d:%02d:%02d.%03dZ", year, month,
		 day, g_date_time_get_hour(utc), g_date_time_get_minute(utc),
		 g_date_time_get_second(utc), (int)(ns % SECOND / 1000000));
	g_date_time_unref(utc);
	return words;
}

/* ISO 8601 with an offset, to the second. In UTC if this system does not know @zone. */
struct words format_local_time(int64_t wall_ns, const char *zone)
{
	const struct tw_zone *place = zone_named(zone);
	int64_t moment = wall_ns < 0 ? 0 : wall_ns / SECOND;
	int offset = place ? zone_offset_at(place, moment) : 0, size = ABS(offset);
	GDateTime *shown = g_date_time_new_from_unix_utc(moment + offset);
	struct words words;
	int year, month, day, length;

	g_date_time_get_ymd(shown, &year, &month, &day);
	length = snprintf(words.text, sizeof(words.text), "%d-%02d-%02dT%02d:%02d:%02d%c%02d:%02d",
			  year, month, day, g_date_time_get_hour(shown),
			  g_date_time_get_minute(shown), g_date_time_get_second(shown),
			  offset < 0 ? '-' : '+', size / 3600, size / 60 % 60);
	if (size % 60)
		snprintf(words.text + length, sizeof(words.text) - length, ":%02d", size % 60);
	g_date_time_unref(shown);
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
