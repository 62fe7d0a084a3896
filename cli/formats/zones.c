// SPDX-License-Identifier: MIT
#include <stdbool.h>

#include "cli/formats/zones.h"

#define DAY_SECONDS	86400

/* Zones are kept, since GLib would read the zone's file again for each of a million rows. */
static GHashTable *known;
static GTimeZone *system_zone;

GTimeZone *zone_named(const char *name)
{
	GTimeZone *zone;

	if (!known) {
		known = g_hash_table_new(g_str_hash, g_str_equal);
		system_zone = g_time_zone_new_identifier(NULL) ?: g_time_zone_new_utc();
	}
	if (!name)
		return system_zone;
	zone = g_hash_table_lookup(known, name);
	if (zone)
		return zone;
	/* To the C library, an empty TZ is UTC. */
	zone = g_time_zone_new_identifier(*name ? name : "UTC");
	if (zone)
		g_hash_table_insert(known, g_strdup(name), zone);
	return zone;
}

int zone_offset_at(GTimeZone *zone, int64_t moment)
{
	int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, moment);

	return g_time_zone_get_offset(zone, interval);
}

/* g_time_zone_adjust_time() would guess at a time that daylight saving skips or repeats. */
const char *zone_find_offset(GTimeZone *zone, int64_t as_if_utc, int *offset)
{
	int before = zone_offset_at(zone, as_if_utc - DAY_SECONDS);
	int after = zone_offset_at(zone, as_if_utc + DAY_SECONDS);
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
