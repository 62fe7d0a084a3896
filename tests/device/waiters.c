// SPDX-License-Identifier: MIT
/* Waiters: an event wakes one, and is not left with one that does not come for it. */
#include "harness.h"

#define WAITERS	5
#define FLAGS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK)

static struct timewheel *arm_all(struct timewheel_waiter **waiters)
{
	struct timewheel *wheel;

	assert_ok(timewheel_open_user(&wheel, FLAGS));
	for (int i = 0; i < WAITERS; i++) {
		assert_ok(timewheel_waiter_new(&waiters[i], wheel));
		timewheel_waiter_arm(waiters[i]);
	}
	sleep_for(200 * MS);
	return wheel;
}

TEST(a_wake_up_goes_on_from_waiters_that_are_busy)
{
	struct timewheel_waiter *waiters[WAITERS];
	struct timewheel *wheel = arm_all(waiters);

	assert_ok(timewheel_set(wheel, 1, 0, 0, 0, 0));
	for (int i = 0; i < WAITERS; i++)
		assert_true(polls_readable(timewheel_waiter_fd(waiters[i]), 30000));
	assert_ok(timewheel_clear(wheel));
}

TEST(a_wake_up_goes_past_waiters_that_are_disarmed)
{
	struct timewheel_waiter *waiters[WAITERS];
	struct timewheel *wheel = arm_all(waiters);

	for (int i = 0; i < WAITERS - 1; i++)
		timewheel_waiter_disarm(waiters[i]);
	assert_ok(timewheel_set(wheel, 1, 0, 0, 0, 0));
	assert_true(polls_readable(timewheel_waiter_fd(waiters[WAITERS - 1]), 30000));
	for (int i = 0; i < WAITERS - 1; i++)
		assert_false(polls_readable(timewheel_waiter_fd(waiters[i]), 0));
	assert_ok(timewheel_clear(wheel));
}
