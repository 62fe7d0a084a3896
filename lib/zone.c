// SPDX-License-Identifier: MIT
/* A zone as a table of eras. */
#include <glib.h>
#include <stdlib.h>

#include "lib/rule.h"
#include "lib/zone.h"

struct tw_zone *tw_zone_new(int offset, size_t changes)
{
	struct tw_zone *zone = calloc(1, sizeof(*zone) + (changes + 2) * sizeof(*zone->eras));

	if (!zone)
		return NULL;
	atomic_init(&zone->holders, 1);
	tw_zone_change(zone, INT64_MIN, offset);
	return zone;
}

void tw_zone_change(struct tw_zone *zone, int64_t start, int offset)
{
	struct tw_era *era;

	if (start >= TW_END_OF_TIME)
		return;
	start = MAX(start, -TW_DAY_SECONDS);
	while (zone->nr_eras && zone->eras[zone->nr_eras - 1].start >= start)
		zone->nr_eras--;
	era = &zone->eras[zone->nr_eras];
	if (!zone->nr_eras || era[-1].offset != offset) {
		*era = (struct tw_era){ start, start + offset, offset };
		if (zone->nr_eras++)
			era->first_unseen = MAX(era[-1].first_unseen, start + era[-1].offset);
	}
	zone->eras[zone->nr_eras].start = TW_END_OF_TIME;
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
