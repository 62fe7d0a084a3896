// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdbool.h>
#include <timewheel.h>

#include "cli/formats/zones.h"

#define DAY_SECONDS	86400

static GHashTable *known;
static struct tw_zone *system_zone;

/* Beyond the names that calendars take, a time may be in any zone that GLib understands. */
static struct tw_zone *read_zone(const char *name)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	struct tw_zone *zone;

	if (name && tw_zone_get(&zone, name, reason) == 0)
		return zone;
	return tw_zone_read(&zone, name) ? NULL : zone;
}

/* Zones are kept until the command ends, so that a million rows read each just once. */
const struct tw_zone *zone_named(const char *name)
{
	static void *last_name, *last_zone;
	struct tw_zone *zone;

	if (!name) {
		system_zone = system_zone ?: read_zone(NULL) ?: read_zone("UTC");
		return system_zone;
	}
	known = known ?: g_hash_table_new(g_str_hash, g_str_equal);
	if (last_name && strcmp(name, last_name) == 0)
		return last_zone;
	last_name = NULL;
	if (g_hash_table_lookup_extended(known, name, &last_name, &last_zone))
		return last_zone;
	/* To the C library, an empty TZ is UTC. */
	zone = read_zone(*name ? name : "UTC");
	if (zone)
		g_hash_table_insert(known, g_strdup(name), zone);
	return zone;
}

/* The rows of a file are mostly of one era. */
static const struct tw_era *era_at(const struct tw_zone *zone, int64_t moment)
{
	static const struct tw_zone *last_zone;
	static const struct tw_era *last;

	if (!last || zone != last_zone || moment < last->start || moment >= last[1].start)
		last = tw_zone_era(zone, moment);
	last_zone = zone;
	return last;
}

int zone_offset_at(const struct tw_zone *zone, int64_t moment)
{
	return era_at(zone, moment)->offset;
}

/* g_time_zone_adjust_time() would guess at a time that daylight saving skips or repeats. */
const char *zone_find_offset(const struct tw_zone *zone, int64_t as_if_utc, int *offset)
{
	const struct tw_era *era = era_at(zone, as_if_utc - DAY_SECONDS);
	int64_t day_after = as_if_utc + DAY_SECONDS;
	int before = era->offset;
	int after = day_after < era[1].start ? before : zone_offset_at(zone, day_after);
	bool before_fits, after_fits;

	*offset = before;
	if (before == after)
		return NULL;
	before_fits = zone_offset_at(zone, as_if_utc - before) == before;
	after_fits = zone_offset_at(zone, as_if_utc - after) == after;
	if (before_fits && after_fits)
		return "is ambiguous, as clocks go back then; add an offset such as +01:00";
	if (!before_fits && !after_fits)
		return "does not exist here, as clocks go forward then";
	*offset = before_fits ? before : after;
	return NULL;
}
