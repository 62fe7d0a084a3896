/* SPDX-License-Identifier: MIT */
/* Wheels on a manual clock that begins at a known date. */
#ifndef MANUAL_H
#define MANUAL_H

#include "../rules/jobs.h"

#define DAY		(24 * HOUR)
#define YEAR		(365 * DAY)
/* 2027-01-01T00:00Z, a Friday */
#define NEW_YEAR	(1798761600 * SECOND)

#define manual_wheel(...) open_at_new_year(SETTINGS(__VA_ARGS__))

static inline struct timewheel *open_at_new_year(const struct timewheel_settings *settings)
{
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, settings,
			     TIMEWHEEL_OPEN_NONBLOCK | TIMEWHEEL_OPEN_MANUAL_CLOCK));
	assert_ok(timewheel_set_wall_time(wheel, NEW_YEAR));
	return wheel;
}

static inline void advance(struct timewheel *wheel, int64_t ns)
{
	assert_ok(timewheel_advance(wheel, ns));
}

static inline void step(struct timewheel *wheel, int64_t ns)
{
	assert_ok(timewheel_set_wall_time(wheel, timewheel_get_wall_time(wheel) + ns));
}

#endif
