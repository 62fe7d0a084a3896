/* SPDX-License-Identifier: MIT */
/*
 * A series as a wheel holds it: its place, then "RULE\0ZONE" and a NUL. A program
 * that writes to the device itself may have stored any bytes there, with no zone.
 */
#ifndef CLI_FORMATS_SERIES_H
#define CLI_FORMATS_SERIES_H

#include <stdbool.h>

#include "lib/series.h"

/* What a copy takes. @series may be NULL. */
static inline size_t series_size(const struct timewheel_series *series)
{
	return series ? sizeof(*series) + series->rule_size + 1 : 0;
}

static inline bool series_has_zone(const struct timewheel_series *series)
{
	return strlen(tw_series_rule(series)) < series->rule_size;
}

static inline size_t series_zone_size(const struct timewheel_series *series)
{
	return series_has_zone(series) ? series->rule_size - strlen(tw_series_rule(series)) - 1 : 0;
}

#endif
