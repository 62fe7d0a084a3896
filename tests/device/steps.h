/* SPDX-License-Identifier: MIT */
/* For suites that step the guest's clock, and so have a guest to themselves. */
#ifndef STEPS_H
#define STEPS_H

#include "harness.h"

#define DAY		(24 * HOUR)
#define YEAR		(365 * DAY)
/* 2027-01-01T00:00Z */
#define NEW_YEAR	(1798761600 * SECOND)

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

static inline int64_t wall_now(void)
{
	return time_on(CLOCK_REALTIME);
}

static inline void set_clock(int64_t ns)
{
	struct timespec time = timespec_of(ns);

	assert_ok(clock_settime(CLOCK_REALTIME, &time));
}

static inline void step(int64_t ns)
{
	set_clock(wall_now() + ns);
}

#endif
