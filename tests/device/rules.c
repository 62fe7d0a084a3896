// SPDX-License-Identifier: MIT
/* The rule that takes a guest to test on any back end, as it steps the machine's clock. */
#include "../rules/wheels.h"
#include "../served/servers.h"

static void step_wall_clock(int64_t ns)
{
	int64_t time = time_on(CLOCK_REALTIME) + ns;

	assert_ok(clock_settime(CLOCK_REALTIME,
				&(struct timespec){ time / SECOND, time % SECOND }));
}

/* The delay comes first, so that the descriptor is already set for a time that no step moves. */
static void assert_follows_a_step(struct timewheel *wheel)
{
	int64_t deadline;

	assert_ok(set(wheel, 1, HOUR / 2));
	deadline = timer_of(wheel, 1).deadline_ns;
	assert_ok(set(wheel, 2, time_on(CLOCK_REALTIME) + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	step_wall_clock(2 * HOUR);
	assert_int_equal(next_event(wheel).id, 2);
	step_wall_clock(-2 * HOUR);
	assert_int_equal(timer_of(wheel, 1).deadline_ns, deadline);
}

TEST(a_step_of_the_wall_clock_moves_a_time_and_no_delay)
{
	struct timewheel *in_process;

	assert_follows_a_step(new_wheel());
	assert_ok(timewheel_open_in_process(&in_process, NULL, TIMEWHEEL_OPEN_NONBLOCK));
	assert_follows_a_step(in_process);
}

TEST(a_server_follows_a_step_of_the_wall_clock)
{
	struct timewheel *wheel;

	assert_ok(setenv("TIMEWHEEL_DIR", "/tmp/served", true));
	assert_ok(start_server("test", NULL, TRANSIENT));
	assert_ok(timewheel_open_named(&wheel, "test", TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE |
				       TIMEWHEEL_OPEN_NONBLOCK));
	assert_follows_a_step(wheel);
}
