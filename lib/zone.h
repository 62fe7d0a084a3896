/* SPDX-License-Identifier: MIT */
/* Time zones. Moments are seconds since 1970, and offsets are seconds east of UTC. */
#ifndef LIB_ZONE_H
#define LIB_ZONE_H

#include <stdatomic.h>
#include <stdint.h>

#define TW_ZONE_NAME_SIZE	256

/* A stretch of time with one offset. It ends where the next in its array starts. */
struct tw_era {
	int64_t start;
	int64_t first_unseen;	/* the least local time that no earlier era has reached */
	int offset;
};

/* Its eras never change. They cover 1970 to TW_END_OF_TIME, where one more starts. */
struct tw_zone {
	atomic_long holders;
	int nr_eras;
	struct tw_era eras[];
};

/*
 * Reads a zone, with no cache, from whatever GLib takes: a name, a path, an offset, a
 * POSIX rule, or NULL for the system's. Returns 0, -ENOENT or -ENOMEM.
 */
int tw_zone_read(struct tw_zone **zone, const char *identifier);
void tw_zone_put(struct tw_zone *zone);
/* A moment that no era covers gets the nearest. */
const struct tw_era *tw_zone_era(const struct tw_zone *zone, int64_t moment);

/* Takes only the names of tzdata, and has a cache. With -EINVAL, these give a @reason. */
int tw_zone_get(struct tw_zone **zone, const char *name, char *reason);
int tw_zone_own_name(char name[TW_ZONE_NAME_SIZE], char *reason);

#endif
