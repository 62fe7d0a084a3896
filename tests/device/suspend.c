// SPDX-License-Identifier: MIT
/* Runs: all on stock+suspend */
/* Needs a guest booted with --suspend. */
#include "harness.h"

TEST(only_boottime_counts_a_suspend)
{
	int boottime = private_wheel(.clock = TIMEWHEEL_CLOCK_BOOTTIME);
	int monotonic = private_wheel();
	int64_t start = time_on(CLOCK_BOOTTIME), wall;

	assert_ok(mlockall(MCL_CURRENT));
	assert_ok(set(boottime, 1, 10 * SECOND));
	assert_ok(set(monotonic, 1, 10 * SECOND));
	write_file("/sys/class/rtc/rtc0/wakealarm", "+13");
	write_file("/sys/power/state", "mem");
	assert_true(time_on(CLOCK_BOOTTIME) >= start + 11 * SECOND);

	assert_int_equal(poll(&(struct pollfd){ boottime, POLLIN }, 1, 500), 1);
	assert_int_equal(next_event(boottime).id, 1);
	assert_quiet(monotonic);

	start = time_on(CLOCK_BOOTTIME);
	wall = time_on(CLOCK_REALTIME);
	assert_ok(set(boottime, 2, wall + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_between(timer_of(boottime, 2).deadline_ns - HOUR, start, time_on(CLOCK_BOOTTIME));
}
