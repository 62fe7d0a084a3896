/* SPDX-License-Identifier: MIT */
/*
 * A series as a wheel holds it: its place, then "RULE\0ZONE" and a NUL. A program
 * that writes to the device itself may have stored any bytes there, with no zone.
 */
#ifndef CLI_FORMATS_SERIES_H
#define CLI_FORMATS_SERIES_H

#include <stdbool.h>
#include <string.h>
#include <timewheel.h>

struct series_room {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX + 1];
};

/* What a copy takes. @series may be NULL. */
static inline size_t series_size(const struct timewheel_series *series)
{
	return series ? sizeof(*series) + series->rule_size + 1 : 0;
}

static inline const char *series_cron(const struct timewheel_series *series)
{
	return (const char *)(series + 1);
}

static inline bool series_has_zone(const struct timewheel_series *series)
{
	return strlen(series_cron(series)) < series->rule_size;
}

static inline const char *series_zone(const struct timewheel_series *series)
{
	return series_cron(series) + strlen(series_cron(series)) + series_has_zone(series);
}

static inline size_t series_zone_size(const struct timewheel_series *series)
{
	return series_cron(series) + series->rule_size - series_zone(series);
}

#endif
