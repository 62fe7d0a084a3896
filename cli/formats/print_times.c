// SPDX-License-Identifier: MIT
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <timewheel.h>

#include "cli/formats/times.h"
#include "cli/formats/zones.h"

#define SECOND	((int64_t)TIMEWHEEL_SECOND)

struct words format_time_in(int64_t wall_ns, const struct tw_zone *zone, enum precision precision)
{
	int64_t ns = MAX(wall_ns, 0);
	int offset = zone ? zone_offset_at(zone, ns / SECOND) : 0, size = ABS(offset);
	GDateTime *shown = g_date_time_new_from_unix_utc(ns / SECOND + offset);
	struct words words;
	char *end = words.text;
	int year, month, day;

	g_date_time_get_ymd(shown, &year, &month, &day);
	end += sprintf(end, "%d-%02d-%02dT%02d:%02d:%02d", year, month, day,
		       g_date_time_get_hour(shown), g_date_time_get_minute(shown),
		       g_date_time_get_second(shown));
	g_date_time_unref(shown);
	if (precision == TO_THE_MILLISECOND)
		end += sprintf(end, ".%03d", (int)(ns % SECOND / 1000000));
	if (zone)
		end += sprintf(end, "%c%02d:%02d", offset < 0 ? '-' : '+', size / 3600,
			       size / 60 % 60);
	else
		end = stpcpy(end, "Z");
	if (size % 60)
		sprintf(end, ":%02d", size % 60);
	return words;
}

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
