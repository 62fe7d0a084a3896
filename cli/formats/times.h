/* SPDX-License-Identifier: MIT */
/* Times and durations as text. */
#ifndef CLI_FORMATS_TIMES_H
#define CLI_FORMATS_TIMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "cli/formats/dates.h"
#include "cli/formats/numbers.h"
#include "cli/formats/zones.h"

#define TOO_FAR	"is more than 100 years ahead"

/* How to read a time. All zero is the default. */
struct time_rules {
	/* For a time that names none. NULL becomes the caller's own when one needs it. */
	struct tw_zone *zone;	/* for tw_zone_put() */
	bool used_zone;		/* parse_when() sets it for such a time */
	struct date_orders date_orders;
	uint64_t unit_ns;	/* of a bare number, counted from 1970; 0 refuses those */
	uint64_t after_ns;	/* is added */
	bool has_no_horizon;	/* no timer is set for it, so it may be over 100 years ahead */
};

enum precision { TO_THE_SECOND, TO_THE_MILLISECOND };

/* ISO 8601, with the offset of @zone; or if that is NULL, in UTC with a Z. */
struct words format_time_in(int64_t wall_ns, const struct tw_zone *zone, enum precision precision);

static inline struct words format_time(int64_t wall_ns)
{
	return format_time_in(wall_ns, NULL, TO_THE_MILLISECOND);
}

/* Exact, and in a form that parse_duration() takes. */
struct words format_duration(uint64_t ns);

bool parse_time_unit(const char *name, uint64_t *ns);

/* These return NULL, or what is wrong, in words that follow the value: "'5' has no unit". */
const char *parse_duration(const char *text, uint64_t *ns);
/* A duration, or a time, for which it sets TIMEWHEEL_WALL_CLOCK in *@flags. */
const char *parse_when(const char *text, struct time_rules *rules, uint64_t *ns, uint16_t *flags);

#endif
