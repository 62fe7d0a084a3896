// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdbool.h>
#include <timewheel.h>

#include "cli/formats/zones.h"

#define DAY_SECONDS	86400

struct tw_zone *zone_open(const char *name)
{
	const char *own = g_getenv("TZ");
	char reason[TIMEWHEEL_REASON_SIZE];
	struct tw_zone *zone;

	if (!name && own)
		name = own + (*own == ':');
	/* To the C library, an empty TZ is UTC, and so is a system with no zone. */
	if (!name && tw_zone_read(&zone, NULL) == 0)
		return zone;
	if (!name || !*name)
		name = "UTC";
	return tw_zone_get(&zone, name, reason) && tw_zone_read(&zone, name) ? NULL : zone;
}

int zone_offset_at(const struct tw_zone *zone, int64_t moment)
{
	return tw_zone_era(zone, moment)->offset;
}

/* g_time_zone_adjust_time() would guess at a time that daylight saving skips or repeats. */
const char *zone_find_offset(const struct tw_zone *zone, int64_t as_if_utc, int *offset)
{
	int before = zone_offset_at(zone, as_if_utc - DAY_SECONDS);
	int after = zone_offset_at(zone, as_if_utc + DAY_SECONDS);
	bool before_fits = zone_offset_at(zone, as_if_utc - before) == before;
	bool after_fits = zone_offset_at(zone, as_if_utc - after) == after;

	*offset = before_fits || before == after ? before : after;
	if (before == after)
		return NULL;
	if (before_fits && after_fits)
		return "is ambiguous, as clocks go back then; add an offset such as +01:00";
	if (!before_fits && !after_fits)
		return "does not exist here, as clocks go forward then";
	return NULL;
}
