/* SPDX-License-Identifier: MIT */
/*
 * Time zones. Moments are seconds since 1970, and offsets are seconds east of UTC.
 * GLib's zones end the process at a damaged file or for want of memory, so these are our own.
 */
#ifndef LIB_ZONE_H
#define LIB_ZONE_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define TW_ZONE_NAME_SIZE	256
#define TW_SYSTEM_ZONE		"/etc/localtime"

/* A stretch of time with one offset. It ends where the next in its array starts. */
struct tw_era {
	int64_t start;
	int64_t first_unseen;	/* the least local time that no earlier era has reached */
	int offset;
};

/* Once made, its eras never change. They cover 1970 to TW_END_OF_TIME, where one more starts. */
struct tw_zone {
	atomic_long holders;
	int nr_eras;
	struct tw_era eras[];
};

/* With one @offset throughout, and room for so many @changes. NULL for want of memory. */
struct tw_zone *tw_zone_new(int offset, size_t changes);
/* While it is being made: gives it @offset from the moment @start on. */
void tw_zone_change(struct tw_zone *zone, int64_t start, int offset);
void tw_zone_put(struct tw_zone *zone);
/* A moment that no era covers gets the nearest. */
const struct tw_era *tw_zone_era(const struct tw_zone *zone, int64_t moment);

/* Takes only the names of tzdata, and has a cache. With -EINVAL, these give a @reason. */
int tw_zone_get(struct tw_zone **zone, const char *name, char *reason);
int tw_zone_own_name(char name[TW_ZONE_NAME_SIZE], char *reason);

#endif
