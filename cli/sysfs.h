/* SPDX-License-Identifier: MIT */
/* What sysfs says of the named wheels. Anyone may read it, with no access to a wheel. */
#ifndef CLI_SYSFS_H
#define CLI_SYSFS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SYSFS_PREFIX	"/sys/class/timewheel/wheel-"

struct sysfs_wheel {
	char *name;
	GHashTable *files;	/* the text of each by its name, less the last newline */
};

/* Every wheel, in the order of their names. For g_ptr_array_unref(). */
GPtrArray *sysfs_read_wheels(void);
/* NULL if there is no such wheel, or it is coming or going. */
struct sysfs_wheel *sysfs_read_wheel(const char *name);
void sysfs_wheel_free(void *pointer);

/* For a file that is not there, these give NULL and 0. */
const char *sysfs_text(const struct sysfs_wheel *wheel, const char *file);
uint64_t sysfs_number(const struct sysfs_wheel *wheel, const char *file);
/* A TIMEWHEEL_KEEPER_*. */
uint32_t sysfs_keeper_state(const struct sysfs_wheel *wheel);

bool sysfs_has_wheel(const char *name);
/* TIMEWHEEL_KEEPER_NONE also if there is no such wheel. */
uint32_t sysfs_keeper_of(const char *name);

#endif
