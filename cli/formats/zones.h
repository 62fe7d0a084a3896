/* SPDX-License-Identifier: MIT */
/* Time zones. Moments are seconds since 1970, and offsets are seconds east of UTC. */
#ifndef CLI_FORMATS_ZONES_H
#define CLI_FORMATS_ZONES_H

#include <stdbool.h>
#include <stdint.h>

#include "lib/zone.h"

/*
 * A name, a path, an offset or a POSIX rule; NULL for the caller's own. Gives a zone for
 * tw_zone_put(), or returns what is wrong, in words that follow the name.
 */
const char *zone_open(struct tw_zone **zone, const char *name);
/* TZ, or else the system's file. */
const char *own_zone_name(void);

/* +01:00, +0100 or +01. Moves *@text past it. */
bool take_offset(const char **text, int *offset);
int zone_offset_at(const struct tw_zone *zone, int64_t moment);
/* For what the zone's clocks show. Returns NULL, or why no one offset fits. */
const char *zone_find_offset(const struct tw_zone *zone, int64_t as_if_utc, int *offset);

#endif
