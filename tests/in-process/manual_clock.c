// SPDX-License-Identifier: MIT
/* With a manual clock, every time is exact. */
#include "../rules/wheels.h"

#define manual_wheel(...) open_manual(SETTINGS(__VA_ARGS__))

static struct timewheel *open_manual(const struct timewheel_settings *settings)
{
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, settings,
			     TIMEWHEEL_OPEN_NONBLOCK | TIMEWHEEL_OPEN_MANUAL_CLOCK));
	return wheel;
}

/* The one event, which must come after just this long. */
static struct timewheel_event event_after(struct timewheel *wheel, uint64_t ns)
{
	struct timewheel_event events[2];

	assert_ok(timewheel_advance(wheel, ns - 1));
	assert_false(polls_readable(timewheel_fd(wheel), 0));
	assert_int_equal(timewheel_read(wheel, events, 2), -EAGAIN);
	assert_ok(timewheel_advance(wheel, 1));
	assert_true(polls_readable(timewheel_fd(wheel), 0));
	assert_int_equal(timewheel_read(wheel, events, 2), 1);
	assert_false(polls_readable(timewheel_fd(wheel), 0));
	return events[0];
}

TEST(time_moves_only_when_advanced)
{
	struct timewheel *wheel = manual_wheel();

	assert_ok(set(wheel, 1, MS));
	assert_false(polls_readable(timewheel_fd(wheel), 20));
	assert_int_equal(timewheel_get_time(wheel), 0);
	assert_ok(timewheel_advance(wheel, 0));
	assert_int_equal(event_after(wheel, MS).deadline_ns, MS);
	assert_int_equal(timewheel_get_time(wheel), MS);
	assert_int_equal(timewheel_get_time(manual_wheel()), 0);
}

TEST(half_an_hour_and_two_days_pass_exactly)
{
	struct timewheel *wheel = manual_wheel();

	assert_ok(set(wheel, 48, 48 * HOUR));
	assert_ok(set(wheel, 30, 30 * MINUTE));
	assert_int_equal(event_after(wheel, 30 * MINUTE).id, 30);
	assert_int_equal(event_after(wheel, 48 * HOUR - 30 * MINUTE).id, 48);
}

TEST(deadlines_periods_and_leases_round_up_to_a_tick)
{
	struct timewheel *wheel = manual_wheel(.tick_ns = SECOND, .lease_ns = 2500 * MS);
	struct timewheel_event event;

	assert_ok(set(wheel, 1, 1, .period_ns = 10 * SECOND));
	assert_int_equal(event_after(wheel, SECOND).deadline_ns, 1);
	event = event_after(wheel, 3 * SECOND);
	assert_int_equal(event.attempt, 2);
	assert_ok(ack(wheel, 1, event.receipt, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(event_after(wheel, 7 * SECOND).deadline_ns, 10 * SECOND + 1);
}

TEST(one_advance_makes_a_crowd_due_in_order)
{
	struct timewheel *wheel = manual_wheel(.slots = 8);
	static struct timewheel_event events[50001];

	for (int id = 50000; id > 0; id--)
		assert_ok(set(wheel, id, id * SECOND));
	assert_ok(timewheel_advance(wheel, 48 * HOUR));
	assert_int_equal(counter(wheel, due), 50000);
	assert_int_equal(timewheel_read(wheel, events, ARRAY_SIZE(events)), 50000);
	for (int i = 0; i < 50000; i++)
		assert_int_equal(events[i].id, i + 1);
}

TEST(it_is_readable_exactly_while_an_event_waits)
{
	struct timewheel *wheel = manual_wheel(.slots = 8, .tick_ns = SECOND);
	struct timewheel_event event;

	for (int step = 0; step < 20000; step++) {
		uint64_t choice = random() % 100, id = random() % 8;
		bool readable;

		if (choice < 30)
			assert_ok(set(wheel, id, random() % 4 * (random() % 100) * SECOND));
		else if (choice < 45)
			assert_ok(cancel(wheel, id));
		else if (choice < 70)
			assert_ok(timewheel_advance(wheel, random() % 9 * SECOND));
		else if (choice < 99)
			timewheel_read(wheel, &event, 1);
		else
			assert_ok(timewheel_clear(wheel));
		readable = polls_readable(timewheel_fd(wheel), 0);
		assert_int_equal(readable, counter(wheel, due) > 0);
	}
	assert_between(counter(wheel, delivered), 1000, 6000);
}

TEST(its_wall_clock_starts_at_the_opening)
{
	int64_t before = time_on(CLOCK_REALTIME);
	struct timewheel *wheel = manual_wheel();
	int64_t after = time_on(CLOCK_REALTIME);

	assert_ok(set(wheel, 1, after + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_between(timer_of(wheel, 1).deadline_ns, HOUR, HOUR + after - before);
	sleep_for(5 * MS);
	assert_ok(timewheel_advance(wheel, MINUTE));
	assert_ok(set(wheel, 2, after + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_int_equal(timer_of(wheel, 2).deadline_ns, timer_of(wheel, 1).deadline_ns);
}

TEST(new_settings_keep_the_time)
{
	struct timewheel *wheel = manual_wheel();

	assert_ok(timewheel_advance(wheel, HOUR));
	assert_ok(timewheel_configure(wheel, SETTINGS(.tick_ns = MINUTE,
						      .clock = TIMEWHEEL_CLOCK_BOOTTIME)));
	assert_ok(set(wheel, 1, 1));
	assert_int_equal(event_after(wheel, MINUTE).deadline_ns, HOUR + 1);
}

TEST(the_clock_stops_at_a_hundred_years)
{
	struct timewheel *wheel = manual_wheel(.tick_ns = 10 * US, .slots = 8);

	assert_ok(set(wheel, 1, TIMEWHEEL_HORIZON_NS, .period_ns = TIMEWHEEL_HORIZON_NS));
	assert_int_equal(timewheel_advance(wheel, TIMEWHEEL_HORIZON_NS + 1), -ERANGE);
	assert_int_equal(event_after(wheel, TIMEWHEEL_HORIZON_NS).count, 1);
	assert_int_equal(timewheel_advance(wheel, 1), -ERANGE);
	assert_int_equal(timewheel_advance(wheel, UINT64_MAX), -ERANGE);
	assert_int_equal(timewheel_get_time(wheel), TIMEWHEEL_HORIZON_NS);
	assert_int_equal(timer_of(wheel, 1).deadline_ns, 2 * TIMEWHEEL_HORIZON_NS);
	assert_int_equal(set(wheel, 2, UINT64_MAX, .flags = TIMEWHEEL_WALL_CLOCK), -ERANGE);
}

static void do_nothing(struct timewheel_task *task, void *argument)
{
}

static int runs_after(struct timewheel_tasks *tasks, uint64_t ns)
{
	assert_ok(timewheel_tasks_advance(tasks, ns));
	return timewheel_tasks_dispatch(tasks, 0);
}

TEST(tasks_follow_a_manual_clock)
{
	struct timewheel_tasks *tasks;
	struct timewheel_task *task;

	assert_ok(timewheel_tasks_new_in_process(&tasks, NULL, TIMEWHEEL_OPEN_MANUAL_CLOCK));
	assert_ok(timewheel_task_new(&task, tasks, do_nothing, NULL));
	assert_ok(timewheel_task_after(task, 30 * MINUTE));
	assert_int_equal(runs_after(tasks, 20 * MINUTE), 0);
	assert_int_equal(timewheel_tasks_now(tasks), 20 * MINUTE);
	timewheel_task_touch(task, timewheel_tasks_now(tasks));
	assert_int_equal(runs_after(tasks, 30 * MINUTE - 1), 0);
	assert_int_equal(runs_after(tasks, 1), 1);

	timewheel_task_touch(task, timewheel_tasks_now(tasks));
	assert_ok(timewheel_tasks_advance(tasks, 48 * HOUR));
	assert_false(polls_readable(timewheel_tasks_fd(tasks), 0));

	assert_ok(timewheel_task_every(task, HOUR));
	assert_int_equal(runs_after(tasks, 48 * HOUR), 1);
	assert_int_equal(timewheel_task_count(task), 48);
}

TEST(tasks_refuse_other_flags_and_to_advance_a_real_clock)
{
	struct timewheel_tasks *tasks;

	assert_int_equal(timewheel_tasks_new_in_process(&tasks, NULL, 1 << 16), -EINVAL);
	assert_null(tasks);
	assert_ok(timewheel_tasks_new_in_process(&tasks, NULL, 0));
	assert_int_equal(timewheel_tasks_advance(tasks, 1), -EINVAL);
}
