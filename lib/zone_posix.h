/* SPDX-License-Identifier: MIT */
/* A zone as POSIX writes it, such as CET-1CEST,M3.5.0,M10.5.0/3. A zone's file ends with one. */
#ifndef LIB_ZONE_POSIX_H
#define LIB_ZONE_POSIX_H

#include <stdbool.h>

#include "lib/zone.h"

/* When in each year the clocks change. */
struct tw_yearly_change {
	char form;	/* 'M' for a weekday of a month; 'J' or 0 for a day of the year */
	int month, week, day;
	int time;	/* in seconds, by the clock before the change */
};

struct tw_posix_zone {
	int standard, daylight;	/* the offsets; equal if the clocks never change */
	struct tw_yearly_change to_daylight, to_standard;
};

bool tw_posix_zone_parse(struct tw_posix_zone *posix, const char *text);
/* How much room tw_posix_zone_apply() needs. */
size_t tw_posix_zone_changes(const struct tw_posix_zone *posix);
/* Gives @zone the changes that come @after that moment. */
void tw_posix_zone_apply(const struct tw_posix_zone *posix, struct tw_zone *zone, int64_t after);

/* Returns 0, -ENOENT if @text is no such zone, or -ENOMEM. */
int tw_zone_from_posix(struct tw_zone **zone, const char *text);

#endif
