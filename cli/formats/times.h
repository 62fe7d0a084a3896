/* SPDX-License-Identifier: MIT */
/* Times, durations and clocks as text. */
#ifndef CLI_FORMATS_TIMES_H
#define CLI_FORMATS_TIMES_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that several can go to one printf(). */
struct words {
	char text[48];
};

struct words format_time(int64_t wall_ns);
struct words format_duration(uint64_t ns);

bool parse_clock(const char *name, uint32_t *clock);

/* These return NULL, or what is wrong, in words that follow the value: "'5' has no unit". */
const char *parse_duration(const char *text, uint64_t *ns);
/* A duration, or a time, for which it sets TIMEWHEEL_WALL_CLOCK in *@flags. */
const char *parse_when(const char *text, uint64_t *ns, uint16_t *flags);

#endif
