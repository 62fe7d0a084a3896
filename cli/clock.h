/* SPDX-License-Identifier: MIT */
/* The wall clock, in nanoseconds since 1970. */
#ifndef CLI_CLOCK_H
#define CLI_CLOCK_H

#include <stdint.h>
#include <timewheel.h>

int64_t wall_clock_now(void);
int64_t wall_clock_offset(unsigned int clock);

/* A series has its own, which is exact: a measured one could show 09:00 as 08:59:59.999. */
static inline int64_t wall_offset_of(const struct timewheel_job *job, int64_t measured)
{
	return job->series ? job->series->first_ns - job->deadline_ns : measured;
}

#endif
