// SPDX-License-Identifier: MIT
/* The library's calls on an open wheel. */
#include "wheels.h"

TEST(the_thin_layer_reaches_the_whole_device)
{
	struct timewheel_request batch[] = { SET(1, 0), SET(2, HOUR), SET(3, HOUR) };
	struct timewheel_timer timers[4];
	struct timewheel_status status;
	struct timewheel_event event;
	struct timewheel *wheel;
	uint64_t cursor = 0;
	size_t applied;

	assert_ok(open_wheel(&wheel, SETTINGS(.max = 2, .lease_ns = HOUR),
			     TIMEWHEEL_OPEN_NONBLOCK));
	assert_int_equal(fcntl(timewheel_fd(wheel), F_GETFD), FD_CLOEXEC);
	assert_int_equal(timewheel_get_version(wheel), TIMEWHEEL_VERSION);
	assert_no_room(timewheel_submit(wheel, batch, 3, &applied));
	assert_int_equal(applied, differs(NO_LIMITS) ? 3 : 2);
	assert_int_equal(timewheel_read(wheel, &event, 1), 1);
	assert_int_equal(timewheel_read(wheel, &event, 1), -EAGAIN);
	assert_int_equal(timewheel_cancel(wheel, 1, TIMEWHEEL_EXISTING), -EBUSY);
	assert_ok(timewheel_ack(wheel, 1, event.receipt, TIMEWHEEL_EXISTING));
	assert_int_equal(timewheel_set(wheel, 2, 0, 0, 0, 1 << 16), -EINVAL);
	assert_ok(timewheel_set(wheel, 2, HOUR, MINUTE, 7, 0));
	assert_ok(timewheel_get_timer(wheel, 2, timers));
	assert_int_equal(timers[0].period_ns, MINUTE);
	assert_int_equal(timewheel_list_timers(wheel, &cursor, timers, 4), applied - 1);
	assert_int_equal(timewheel_list_timers(wheel, &cursor, timers, 4), 0);
	assert_ok(timewheel_clear(wheel));
	assert_ok(timewheel_get_status(wheel, &status));
	assert_int_equal(status.counters.cancelled, applied - 1);
	timewheel_close(wheel);
}

TEST(a_wheel_tells_its_time)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_BOOTTIME };

	for (uint32_t clock = 0; clock < ARRAY_SIZE(clocks); clock++) {
		struct timewheel *wheel = new_wheel(.clock = clock);
		int64_t before = time_on(clocks[clock]), time = timewheel_get_time(wheel);

		assert_between(time, before, time_on(clocks[clock]));
		assert_int_equal(timewheel_advance(wheel, 1), -EINVAL);
	}
}

TEST(bad_arguments_are_refused)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_event event;
	struct timewheel_timer timer;
	uint64_t cursor = 0;
	size_t applied = 1;

	assert_ok(set(wheel, 1, 0));
	assert_int_equal(timewheel_read(wheel, &event, 0), -EINVAL);
	assert_int_equal(timewheel_list_timers(wheel, &cursor, &timer, 0), -EINVAL);
	assert_int_equal(timewheel_get_timer(wheel, 2, &timer), -ENOENT);
	assert_ok(timewheel_submit(wheel, NULL, 0, &applied));
	assert_int_equal(applied, 0);
	assert_int_equal(next_event(wheel).id, 1);

	assert_int_equal(open_wheel(&wheel, SETTINGS(.tick_ns = 1), 0), -EINVAL);
	assert_null(wheel);
	assert_int_equal(open_wheel(&wheel, NULL, 1 << 16), -EINVAL);
}

TEST(a_wheel_never_gets_a_standard_descriptor)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		int kept = dup(fd), err, left_open;
		struct timewheel *wheel;

		close(fd);
		err = open_wheel(&wheel, NULL, 0);
		left_open = fcntl(fd, F_GETFD) >= 0;
		dup2(kept, fd);
		close(kept);
		assert_ok(err);
		assert_false(left_open);
		assert_int_equal(fcntl(timewheel_fd(wheel), F_GETFD), FD_CLOEXEC);
		timewheel_close(wheel);
	}
}
