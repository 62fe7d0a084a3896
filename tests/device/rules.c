// SPDX-License-Identifier: MIT
/* The eight rules for timers, as far as they show without an exact clock. */
#include "harness.h"

TEST(an_event_has_what_was_set)
{
	int fd = private_wheel();
	int64_t before = now(), after;
	struct timewheel_event event;

	assert_ok(set(fd, UINT64_MAX, 5 * MS + 1, .data = UINT64_MAX - 1));
	after = now();
	event = next_event(fd);
	assert_between(event.deadline_ns, before + 5 * MS + 1, after + 5 * MS + 1);
	assert_true(now() >= event.deadline_ns);
	assert_memory_equal(&event, (&(struct timewheel_event){
		UINT64_MAX, UINT64_MAX - 1, event.deadline_ns, .count = 1, .attempt = 1 }),
		sizeof(event));
	assert_quiet(fd);
	assert_int_equal(timers_in(fd), 0);
}

TEST(coarse_ticks_are_never_early)
{
	int fd = private_wheel(.tick_ns = 100 * MS);

	for (int i = 0; i < 5; i++) {
		int64_t start = now();

		assert_ok(set(fd, 110, 110 * MS));
		assert_ok(set(fd, 230, 230 * MS));
		assert_int_equal(next_event(fd).id, 110);
		assert_true(now() >= start + 110 * MS);
		assert_int_equal(next_event(fd).id, 230);
		assert_true(now() >= start + 230 * MS);
		sleep_for(random() % (100 * MS));
	}
}

TEST(a_hundred_thousand_come_once_and_in_order)
{
	int fd = private_wheel(.tick_ns = 200 * MS);
	struct timewheel_event events[500];

	set_many(fd, 100000, 0, 125 * MS);
	for (uint64_t id = 0; id < 100000;) {
		size_t count = next_events(fd, events, ARRAY_SIZE(events));
		int64_t time = now();

		for (size_t i = 0; i < count; i++) {
			assert_int_equal(events[i].id, id++);
			assert_true(events[i].deadline_ns <= time);
		}
	}
	assert_quiet(fd);
}

TEST(order_is_by_tick_and_then_by_setting)
{
	int fd = private_wheel(.tick_ns = 10 * MS, .slots = 8);
	int64_t tick_end = (now() + 2 * SECOND) / (10 * MS) * (10 * MS);
	static const uint64_t order[] = { 5, 1, 3, 2, 4 };

	/* They start in different rings, and 2 is set a second time. */
	assert_ok(set(fd, 4, tick_end + 1, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(fd, 1, tick_end, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(fd, 2, tick_end - 1, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(fd, 5, tick_end - 10 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	sleep_until(tick_end - 900 * MS);
	assert_ok(set(fd, 3, tick_end - 9 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(fd, 2, tick_end - 5 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		assert_int_equal(next_event(fd).id, order[i]);
}

TEST(a_past_deadline_is_due_at_once_behind_the_others)
{
	int fd = private_wheel(.tick_ns = HOUR);
	int64_t past = now() - 46 * MS;

	assert_ok(set(fd, 1, past, .flags = TIMEWHEEL_ABSOLUTE));
	assert_true(is_readable(fd));
	assert_int_equal(next_event(fd).deadline_ns, past);

	fd = private_wheel();
	assert_ok(set(fd, 1, MS));
	sleep_for(5 * MS);
	assert_ok(set(fd, 2, 0));
	assert_ok(set(fd, 3, 0, .flags = TIMEWHEEL_WALL_CLOCK));
	assert_int_equal(next_event(fd).id, 1);
	assert_int_equal(next_event(fd).id, 2);
	assert_true(next_event(fd).deadline_ns < 0);
}

TEST(set_replaces)
{
	int fd = private_wheel(.max = 1);

	assert_ok(set(fd, 7, HOUR, .period_ns = HOUR));
	assert_int_equal(submit_many(fd, SET(7, HOUR), 998, 0), 998);
	assert_int_equal(counter(fd, pending), 1);
	assert_ok(set(fd, 7, MS, .data = 9));
	assert_int_equal(next_event(fd).data, 9);
	assert_int_equal(timers_in(fd), 0);
	assert_int_equal(counter(fd, set), 1000);
	assert_int_equal(counter(fd, replaced), 999);
}

TEST(new_and_existing_ask_about_the_id)
{
	int fd = private_wheel();

	assert_int_equal(set(fd, 1, HOUR, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(cancel(fd, 1, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_ok(cancel(fd, 1));
	assert_ok(set(fd, 1, HOUR, .flags = TIMEWHEEL_NEW, .data = 1));
	assert_int_equal(set(fd, 1, 0, .flags = TIMEWHEEL_NEW, .data = 2), -EEXIST);
	assert_int_equal(timer_of(fd, 1).data, 1);
	assert_ok(set(fd, 1, HOUR, .flags = TIMEWHEEL_EXISTING, .data = 3));
	assert_int_equal(timer_of(fd, 1).data, 3);
	assert_ok(cancel(fd, 1, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(counter(fd, cancelled), 1);
	assert_int_equal(counter(fd, refused), 3);
}

TEST(set_and_cancel_withdraw_an_unread_expiry)
{
	int fd = private_wheel();
	int64_t start;

	assert_ok(set(fd, 7, MS));
	await_readable(fd);
	assert_ok(cancel(fd, 7, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(fd);

	assert_ok(set(fd, 7, MS));
	await_readable(fd);
	start = now();
	assert_ok(set(fd, 7, SECOND, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(fd);
	assert_int_equal(next_event(fd).id, 7);
	assert_true(now() >= start + SECOND);
	assert_int_equal(cancel(fd, 7, .flags = TIMEWHEEL_EXISTING), -ENOENT);
}

TEST(exactly_one_of_reader_and_canceller_wins)
{
	atomic_int *wins = shared_memory(3001 * sizeof(*wins));
	int fd = open_binary(DEVICE, O_RDWR);
	struct timewheel_event event = {};
	pid_t reader;

	IN_CHILD(reader) {
		while (event.id != 3000 && read(fd, &event, sizeof(event)) > 0)
			wins[event.id]++;
	}
	for (int id = 0; id < 3000; id++) {
		assert_ok(set(fd, id, 0));
		wins[id - id % 3] += !cancel(fd, id - id % 3, .flags = TIMEWHEEL_EXISTING);
	}
	assert_ok(set(fd, 3000, 0));
	join(reader);
	for (int id = 0; id < 3000; id++)
		assert_int_equal(wins[id], 1);
}

TEST(missed_periods_make_one_event_and_keep_the_grid)
{
	int fd = private_wheel();
	int64_t first = now() - 250 * MS, before, after;
	struct timewheel_event event;

	assert_ok(set(fd, 1, first, .flags = TIMEWHEEL_ABSOLUTE, .period_ns = 10 * MS));
	for (int i = 0; i < 5; i++) {
		await_readable(fd);
		before = now();
		event = next_event(fd);
		after = now();
		assert_int_equal(event.deadline_ns, first);
		assert_between(event.count, (before - first) / (10 * MS) + 1,
			       (after - first) / (10 * MS) + 1);
		first += event.count * 10 * MS;
		assert_int_equal(timer_of(fd, 1).deadline_ns, first);
	}
}

TEST(the_count_of_periods_saturates)
{
	int fd = private_wheel();
	int64_t before = now();

	assert_ok(set(fd, 1, 0, .flags = TIMEWHEEL_WALL_CLOCK, .period_ns = 1));
	assert_int_equal(next_event(fd).count, UINT32_MAX);
	assert_between(timer_of(fd, 1).deadline_ns, before, now());
}

static void step_wall_clock(int64_t ns)
{
	int64_t time = time_on(CLOCK_REALTIME) + ns;

	assert_ok(clock_settime(CLOCK_REALTIME,
				&(struct timespec){ time / SECOND, time % SECOND }));
}

TEST(a_wall_clock_deadline_is_converted_once)
{
	int fd = private_wheel();
	int64_t before = now(), wall = time_on(CLOCK_REALTIME), after = now(), deadline;

	assert_ok(set(fd, 1, wall + HOUR, .flags = TIMEWHEEL_WALL_CLOCK));
	deadline = timer_of(fd, 1).deadline_ns;
	assert_between(deadline, before + HOUR, after + HOUR);
	step_wall_clock(2 * HOUR);
	sleep_for(20 * MS);
	assert_quiet(fd);
	step_wall_clock(-2 * HOUR);
	assert_int_equal(timer_of(fd, 1).deadline_ns, deadline);
}

TEST(beyond_a_hundred_years_is_refused)
{
	static const uint64_t too_far[] = { INT64_MAX, UINT64_MAX, 1ULL << 63 };
	int fd = private_wheel(.tick_ns = 10 * US, .slots = 8);

	assert_ok(set(fd, 1, TIMEWHEEL_HORIZON_NS, .period_ns = TIMEWHEEL_HORIZON_NS, .data = 5));
	assert_int_equal(set(fd, 1, TIMEWHEEL_HORIZON_NS + 1), -ERANGE);
	assert_int_equal(set(fd, 1, 0, .period_ns = TIMEWHEEL_HORIZON_NS + 1), -ERANGE);
	for (size_t i = 0; i < ARRAY_SIZE(too_far); i++)
		for (int flags = 0; flags <= TIMEWHEEL_WALL_CLOCK; flags++)
			assert_int_equal(set(fd, 1, too_far[i], .flags = flags), -ERANGE);
	assert_int_equal(timer_of(fd, 1).data, 5);
	assert_quiet(fd);
}

TEST(a_full_wheel_refuses_until_a_place_is_free)
{
	int fd = private_wheel(.max = 2);

	assert_ok(set(fd, 1, HOUR));
	assert_ok(set(fd, 2, 0));
	assert_int_equal(set(fd, 3, HOUR), -ENOSPC);
	assert_ok(cancel(fd, 1));
	assert_ok(set(fd, 3, HOUR));
	assert_int_equal(set(fd, 4, HOUR), -ENOSPC);
	assert_int_equal(next_event(fd).id, 2);
	assert_ok(set(fd, 4, HOUR));
}

TEST(malformed_records_change_nothing)
{
	enum { SET = TIMEWHEEL_OP_SET, CANCEL, ACK };
	static const struct timewheel_request bad[] = {
		{ 0 }, { 4 }, { UINT16_MAX }, { SET, 16 }, { SET, 0x8000 }, { SET, .reserved = 1 },
		{ SET, TIMEWHEEL_ABSOLUTE | TIMEWHEEL_WALL_CLOCK },
		{ SET, TIMEWHEEL_NEW | TIMEWHEEL_EXISTING },
		{ CANCEL, TIMEWHEEL_NEW }, { CANCEL, TIMEWHEEL_ABSOLUTE }, { CANCEL, .when_ns = 1 },
		{ CANCEL, .period_ns = 1 }, { CANCEL, .data = 1 }, { CANCEL, .reserved = 1 },
		{ ACK, TIMEWHEEL_NEW }, { ACK, .when_ns = 1 }, { ACK, .period_ns = 1 },
	};
	int fd = private_wheel();

	assert_ok(set(fd, 0, HOUR, .data = 5));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(submit(fd, bad[i]), -EINVAL);
	assert_int_equal(timer_of(fd, 0).data, 5);
	assert_int_equal(counter(fd, refused), ARRAY_SIZE(bad));
}
