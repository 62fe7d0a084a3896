/* SPDX-License-Identifier: MIT */
/* The clocks of an in-process wheel: the system's, or a manual one. */
#ifndef TIMEWHEEL_CLOCKS_H
#define TIMEWHEEL_CLOCKS_H

#include <time.h>

#include "engine/engine.h"

struct tw_clocks {
	bool manual;
	s64 manual_now, manual_wall_offset;
};

static inline s64 tw_time_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline bool tw_counts_suspend(const struct tw_engine *engine)
{
	return engine->settings.clock == TIMEWHEEL_CLOCK_BOOTTIME;
}

static inline s64 tw_clocks_now(const struct tw_clocks *clocks, const struct tw_engine *engine)
{
	if (clocks->manual)
		return clocks->manual_now;
	return tw_time_on(tw_counts_suspend(engine) ? CLOCK_BOOTTIME : CLOCK_MONOTONIC);
}

/*
 * Time that passes between the two readings makes a deadline late, never early. The
 * coarse clocks stand still between the kernel's ticks, so theirs is exact unless a
 * tick comes in between.
 */
static inline s64 tw_sample_wall_offset(bool boottime)
{
	s64 wall = tw_time_on(boottime ? CLOCK_REALTIME : CLOCK_REALTIME_COARSE);

	return wall - tw_time_on(boottime ? CLOCK_BOOTTIME : CLOCK_MONOTONIC_COARSE);
}

/* The wall clock less the engine's. */
static inline s64 tw_clocks_wall_offset(const struct tw_clocks *clocks,
					const struct tw_engine *engine)
{
	bool boottime = tw_counts_suspend(engine);

	if (clocks->manual)
		return clocks->manual_wall_offset;
	return max(tw_sample_wall_offset(boottime), tw_sample_wall_offset(boottime));
}

#endif
