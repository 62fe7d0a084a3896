/* SPDX-License-Identifier: MIT */
/* Times, durations and clocks as text. */
#ifndef CLI_FORMATS_TIMES_H
#define CLI_FORMATS_TIMES_H

#include <stdbool.h>
#include <stdint.h>

#define TOO_FAR	"is more than 100 years ahead"

/* How to read a time. All zero is the default. */
struct time_rules {
	const char *zone;	/* for a time that has none; NULL for TZ, or the system's */
	uint64_t unit_ns;	/* of a bare number, counted from 1970; 0 refuses those */
	uint64_t after_ns;	/* is added */
};

/* Returned by value, so that several can go to one printf(). */
struct words {
	char text[48];
};

struct words format_time(int64_t wall_ns);
struct words format_local_time(int64_t wall_ns, const char *zone);
struct words format_duration(uint64_t ns);

bool parse_clock(const char *name, uint32_t *clock);
bool parse_time_unit(const char *name, uint64_t *ns);

/* These return NULL, or what is wrong, in words that follow the value: "'5' has no unit". */
const char *parse_duration(const char *text, uint64_t *ns);
/* A duration, or a time, for which it sets TIMEWHEEL_WALL_CLOCK in *@flags. */
const char *parse_when(const char *text, const struct time_rules *rules, uint64_t *ns,
		       uint16_t *flags);

#endif
