/* SPDX-License-Identifier: GPL-2.0 */
/* A wheel's settings: their defaults, ranges and clocks. */
#ifndef TIMEWHEEL_SETTINGS_H
#define TIMEWHEEL_SETTINGS_H

#include <linux/timewheel.h>

#define NR_CLOCKS	2

static inline const char *clock_name(u32 clock)
{
	return clock == TIMEWHEEL_CLOCK_BOOTTIME ? "boottime" : "monotonic";
}

int settings_complete(struct timewheel_settings *settings);

#endif
