// SPDX-License-Identifier: MIT
/* Also runs: test on stock */
/* The settings of a private wheel, which are its owner's to change. */
#include "../rules/bad_settings.h"
#include "../rules/jobs.h"

TEST(bad_settings_leave_the_old_ones)
{
	struct timewheel *wheel = new_wheel(.slots = 8);

	for (size_t i = 0; i < ARRAY_SIZE(bad_settings); i++)
		assert_int_equal(timewheel_configure(wheel, &bad_settings[i]), -EINVAL);
	assert_int_equal(status_of(wheel).settings.slots, 8);
}

TEST(only_an_empty_wheel_takes_new_settings)
{
	struct timewheel *wheel = new_wheel(.tick_ns = HOUR);

	assert_ok(set(wheel, 1, 0));
	assert_int_equal(timewheel_configure(wheel, SETTINGS()), -EBUSY);
	next_event(wheel);
	assert_ok(timewheel_configure(wheel, SETTINGS(.clock = TIMEWHEEL_CLOCK_BOOTTIME)));
	assert_ok(set(wheel, 2, 5 * MS));
	assert_int_equal(next_event(wheel).id, 2);
}

TEST(a_wheel_with_a_dead_timer_is_not_empty)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "a"), TIMEWHEEL_EXISTING));
	assert_int_equal(timewheel_configure(wheel, SETTINGS()), -EBUSY);
}

TEST(a_private_wheel_with_no_lease_refuses_to_lease)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_job *job;

	assert_ok(set(wheel, 1, 0));
	assert_int_equal(timewheel_lease_jobs(wheel, &job, 1), -EINVAL);
	assert_int_equal(next_event(wheel).id, 1);
}
