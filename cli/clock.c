// SPDX-License-Identifier: MIT
#include <time.h>
#include <timewheel.h>

#include "cli/clock.h"

int64_t wall_clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * (int64_t)TIMEWHEEL_SECOND + now.tv_nsec;
}

/* The wall clock less @clock. Reading it second errs late; the best of a few, barely. */
int64_t wall_clock_offset(unsigned int clock)
{
	int64_t least = INT64_MAX;

	if (clock == TIMEWHEEL_CLOCK_REALTIME)
		return 0;
	for (int i = 0; i < 8; i++) {
		int64_t ours = timewheel_now(clock), offset = wall_clock_now() - ours;

		if (offset < least)
			least = offset;
	}
	return least;
}
