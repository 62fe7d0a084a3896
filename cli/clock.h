/* SPDX-License-Identifier: MIT */
/* The wall clock, and times and durations as text. */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that several can go to one printf(). */
struct words {
	char text[48];
};

int64_t wall_clock_now(void);
int64_t wall_clock_offset(unsigned int clock);

const char *clock_name(unsigned int clock);
bool parse_clock(const char *name, uint32_t *clock);
struct words format_time(int64_t wall_ns);
struct words format_duration(uint64_t ns);

#endif
