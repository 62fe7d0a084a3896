/* SPDX-License-Identifier: MIT */
/* Time zones. Moments are seconds since 1970, and offsets are seconds east of UTC. */
#ifndef CLI_FORMATS_ZONES_H
#define CLI_FORMATS_ZONES_H

#include <stdint.h>

#include "lib/zone.h"

/*
 * A name, an offset or a POSIX rule; NULL for TZ, or else the system's zone.
 * Returns NULL if it is unknown, and else a zone for tw_zone_put().
 */
struct tw_zone *zone_open(const char *name);
int zone_offset_at(const struct tw_zone *zone, int64_t moment);
/* For what the zone's clocks show. Returns NULL, or why no one offset fits. */
const char *zone_find_offset(const struct tw_zone *zone, int64_t as_if_utc, int *offset);

#endif
