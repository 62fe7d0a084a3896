// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount; all on debug+icount 6.1+icount rt+icount */
/* On time: never early, and at most a tick late. */
#include "timing.h"

TEST(the_classic_example_has_its_slots_and_rounds)
{
	int fd = private_wheel(.tick_ns = SECOND, .slots = 8);
	int64_t hand_at_2 = (now() / (8 * SECOND) + 1) * 8 * SECOND + 2 * SECOND;

	sleep_until(hand_at_2);
	assert_ok(set(fd, 3, hand_at_2 + 3 * SECOND, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(fd, 10, hand_at_2 + 10 * SECOND, .flags = TIMEWHEEL_ABSOLUTE));
	assert_int_equal(timer_of(fd, 3).slot, 5);
	assert_int_equal(timer_of(fd, 3).rounds, 0);
	assert_int_equal(timer_of(fd, 10).slot, 4);
	assert_int_equal(timer_of(fd, 10).rounds, 1);
	assert_int_equal(next_within(fd, 0).id, 3);
	assert_int_equal(next_within(fd, 0).id, 10);
}

TEST(every_geometry_is_on_time)
{
	static const int64_t ticks[] = { 10 * US, MS, 7 * MS + 1, 100 * MS };

	for (size_t i = 0; i < ARRAY_SIZE(ticks); i++) {
		for (int slots = 8; slots <= 4096; slots *= 8) {
			int fd = private_wheel(.tick_ns = ticks[i], .slots = slots);

			for (int id = 0; id < 8; id++)
				assert_ok(set(fd, id, (20 * MS << id) + random() % (10 * MS)));
			for (int id = 0; id < 8; id++)
				assert_int_equal(next_within(fd, ticks[i]).id, id);
		}
	}
}

TEST(a_nearer_timer_wakes_the_wheel_sooner)
{
	int fd = private_wheel();

	assert_ok(set(fd, 1, 200 * MS));
	assert_ok(set(fd, 2, 20 * MS));
	assert_int_equal(next_within(fd, MS).id, 2);
	assert_int_equal(next_within(fd, MS).id, 1);
}

TEST(an_idle_wheel_does_not_tick)
{
	int empty = private_wheel(), waiting = private_wheel();

	assert_ok(set(waiting, 1, 48 * HOUR));
	sleep_for(MINUTE);
	assert_int_equal(counter(empty, callbacks), 0);
	assert_between(counter(waiting, callbacks), 0, 1);
	assert_ok(set(empty, 1, 5 * MS));
	next_within(empty, MS);
	assert_int_equal(counter(empty, behind), 0);
}

TEST(a_moved_timer_can_be_cancelled)
{
	int fd = private_wheel(.tick_ns = 100 * MS, .slots = 8);

	assert_ok(set(fd, 1, 800 * MS));
	sleep_for(600 * MS);
	assert_ok(set(fd, 1, 700 * MS, .flags = TIMEWHEEL_EXISTING));
	sleep_for(300 * MS);
	assert_quiet(fd);
	assert_ok(cancel(fd, 1, .flags = TIMEWHEEL_EXISTING));
	sleep_for(2 * SECOND);
	assert_quiet(fd);
}

TEST(periods_do_not_drift)
{
	int fd = private_wheel();
	int64_t start = now();

	assert_ok(set(fd, 1, start + 25 * MS, .flags = TIMEWHEEL_ABSOLUTE, .period_ns = 25 * MS));
	for (int k = 1; k <= 400; k++)
		assert_int_equal(next_within(fd, MS).deadline_ns, start + k * 25 * MS);
}

TEST(a_second_of_missed_periods_is_one_event)
{
	int fd = private_wheel();

	assert_ok(set(fd, 1, 10 * MS, .period_ns = 10 * MS));
	sleep_for(SECOND + 2 * MS);
	assert_int_equal(next_event(fd).count, 100);
	assert_quiet(fd);
}

TEST(a_timer_set_again_and_again_starves_no_other)
{
	int fd = private_wheel();
	struct timewheel_event event;

	assert_ok(set(fd, 'B', 50 * MS));
	do {
		assert_ok(set(fd, 'A', 0));
		event = next_event(fd);
	} while (event.id == 'A');
	assert_between(now() - event.deadline_ns, 0, MS + scheduling());
}

TEST(a_lease_ends_on_time)
{
	int fd = private_wheel(.lease_ns = 30 * SECOND);
	int64_t delivered;

	assert_ok(set(fd, 1, 0));
	sleep_for(SECOND);
	delivered = now();
	next_event(fd);
	assert_int_equal(next_within(fd, 31 * SECOND + 2 * MS).attempt, 2);
	assert_between(now() - delivered, 30 * SECOND, 30 * SECOND + MS + scheduling());
}

TEST(overload_is_late_but_in_order_and_counted)
{
	int fd = private_wheel(.tick_ns = 10 * US, .slots = 8);
	int64_t deadline = now() + 2 * SECOND;

	set_many(fd, 5000, 0, deadline, .flags = TIMEWHEEL_ABSOLUTE);
	assert_ok(set(fd, 5000, deadline + 20 * US, .flags = TIMEWHEEL_ABSOLUTE));
	for (int id = 0; id <= 5000; id++)
		assert_int_equal(next_within(fd, SECOND).id, id);
	assert_int_not_equal(counter(fd, behind), 0);
}
