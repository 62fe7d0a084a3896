/* SPDX-License-Identifier: MIT */
/* A zone's file, in the format TZif of RFC 8536. */
#ifndef LIB_ZONE_FILE_H
#define LIB_ZONE_FILE_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/zone.h"

/* Where the zone @name would be: in TZDIR or the system's tzdata, unless it is a whole path. */
void tw_zone_find_file(char path[PATH_MAX], const char *name);

/* Returns 0, -EBADMSG if the bytes are cut short or damaged, or -ENOMEM. */
int tw_zone_from_bytes(struct tw_zone **zone, const void *bytes, size_t size);
/* The same, or -ENOENT, or why the file cannot be read. @file gets its status. */
int tw_zone_from_file(struct tw_zone **zone, const char *name, struct stat *file);

#endif
