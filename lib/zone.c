// SPDX-License-Identifier: MIT
/*
 * Turns a GTimeZone into a table of eras. GLib does not say when an offset
 * changes, and walks through all of a zone's history for each look-up.
 */
#include <errno.h>
#include <glib.h>
#include <stdlib.h>

#include "lib/rule.h"
#include "lib/zone.h"

#define HOUR_SECONDS	INT64_C(3600)
#define WEEK_SECONDS	(INT64_C(7) * TW_DAY_SECONDS)

static int interval_at(GTimeZone *source, int64_t moment)
{
	return g_time_zone_find_interval(source, G_TIME_TYPE_UNIVERSAL, moment);
}

/* When @interval, which holds @inside, is over. Most end 52 or 53 weeks after @year_before. */
static int64_t end_of(GTimeZone *source, int interval, int64_t inside, int64_t year_before)
{
	int64_t guess = year_before + 52 * WEEK_SECONDS, outside = TW_END_OF_TIME;
	const int64_t hints[] = {
		guess, guess - 1, guess + WEEK_SECONDS, guess + WEEK_SECONDS - 1
	};

	for (size_t i = 0; outside - inside > 1; i++) {
		int64_t probe = i < G_N_ELEMENTS(hints) ? hints[i] : (inside + outside) / 2;

		if (probe <= inside || probe >= outside)
			continue;
		if (interval_at(source, probe) > interval)
			outside = probe;
		else
			inside = probe;
	}
	return outside;
}

static void add_era(struct tw_zone *zone, int64_t start, int offset)
{
	struct tw_era *era = &zone->eras[zone->nr_eras++];

	*era = (struct tw_era){ start, start + offset, offset };
	if (era > zone->eras)
		era->first_unseen = MAX(era[-1].first_unseen, start + era[-1].offset);
}

/*
 * Ireland's winter is daylight saving with an offset of 0, which GLib 2.74 takes for none
 * given. In the years that the zone's file leaves to a rule, it makes that +02:00, and so
 * ends the winter at 23:00 UTC for 01:00.
 */
static bool is_irish_winter(GTimeZone *source, int interval)
{
	return g_time_zone_is_dst(source, interval) &&
	       g_strcmp0(g_time_zone_get_abbreviation(source, interval), "GMT") == 0;
}

static struct tw_zone *tabulate(GTimeZone *source)
{
	int64_t start = -TW_DAY_SECONDS, previous_start = start;
	int most = interval_at(source, TW_END_OF_TIME) - interval_at(source, start) + 1;
	struct tw_zone *zone = calloc(1, sizeof(*zone) + (most + 1) * sizeof(*zone->eras));
	bool after_winter = false;

	if (!zone)
		return NULL;
	atomic_init(&zone->holders, 1);
	while (start < TW_END_OF_TIME) {
		int interval = interval_at(source, start);
		int64_t end = end_of(source, interval, start, previous_start);
		bool too_early = after_winter && start % TW_DAY_SECONDS == 23 * HOUR_SECONDS;
		bool winter = is_irish_winter(source, interval);

		add_era(zone, too_early ? start + 2 * HOUR_SECONDS : start,
			winter ? 0 : g_time_zone_get_offset(source, interval));
		after_winter = winter;
		previous_start = start;
		start = end;
	}
	zone->eras[zone->nr_eras].start = TW_END_OF_TIME;
	return zone;
}

int tw_zone_read(struct tw_zone **zone, const char *identifier)
{
	GTimeZone *source = g_time_zone_new_identifier(identifier);

	if (!source)
		return -ENOENT;
	*zone = tabulate(source);
	g_time_zone_unref(source);
	return *zone ? 0 : -ENOMEM;
}

void tw_zone_put(struct tw_zone *zone)
{
	if (zone && atomic_fetch_sub(&zone->holders, 1) == 1)
		free(zone);
}

const struct tw_era *tw_zone_era(const struct tw_zone *zone, int64_t moment)
{
	const struct tw_era *era = zone->eras;

	for (int left = zone->nr_eras; left > 1; left -= left / 2)
		era += era[left / 2].start <= moment ? left / 2 : 0;
	return era;
}
