/* SPDX-License-Identifier: MIT */
/* The wall clock, in nanoseconds since 1970. */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include <stdint.h>

int64_t wall_clock_now(void);
int64_t wall_clock_offset(unsigned int clock);

#endif
