// SPDX-License-Identifier: MIT
/* Also runs: test on tsan; all on tsan+served */
/* The eight rules for timers, as far as they show without an exact clock. */
#include "wheels.h"

TEST(an_event_has_what_was_set)
{
	struct timewheel *wheel = new_wheel();
	int64_t before = now(), after;
	struct timewheel_event event;

	assert_ok(set(wheel, UINT64_MAX, 5 * MS + 1, .data = UINT64_MAX - 1));
	after = now();
	event = next_event(wheel);
	assert_deadline(event.deadline_ns, before + 5 * MS + 1, after + 5 * MS + 1);
	assert_true(now() >= event.deadline_ns);
	assert_memory_equal(&event, (&(struct timewheel_event){
		UINT64_MAX, UINT64_MAX - 1, event.deadline_ns, .count = 1, .attempt = 1 }),
		sizeof(event));
	assert_quiet(wheel);
	assert_int_equal(timers_in(wheel), 0);
}

TEST(coarse_ticks_are_never_early)
{
	struct timewheel *wheel = new_wheel(.tick_ns = 100 * MS);

	for (int i = 0; i < 5; i++) {
		int64_t start = now();

		assert_ok(set(wheel, 110, 110 * MS));
		assert_ok(set(wheel, 230, 230 * MS));
		assert_int_equal(next_event(wheel).id, 110);
		assert_true(now() >= start + 110 * MS);
		assert_int_equal(next_event(wheel).id, 230);
		assert_true(now() >= start + 230 * MS);
		sleep_for(random() % (100 * MS));
	}
}

TEST(a_hundred_thousand_come_once_and_in_order)
{
	struct timewheel *wheel = new_wheel(.tick_ns = 200 * MS);
	struct timewheel_event events[500];

	set_many(wheel, scaled(100000), 0, 125 * MS);
	for (uint64_t id = 0; id < scaled(100000);) {
		size_t count = next_events(wheel, events, ARRAY_SIZE(events));
		int64_t time = now();

		for (size_t i = 0; i < count; i++) {
			assert_int_equal(events[i].id, id++);
			assert_true(events[i].deadline_ns <= time);
		}
	}
	assert_quiet(wheel);
}

TEST(order_is_by_tick_and_then_by_setting)
{
	struct timewheel *wheel = new_wheel(.tick_ns = 10 * MS, .slots = 8);
	int64_t tick_end = (now() + 2 * SECOND) / (10 * MS) * (10 * MS);
	static const uint64_t order[] = { 5, 1, 3, 2, 4 };

	if (differs(ORDER_BY_TIME)) {
		tick_end = time_on(CLOCK_REALTIME);
		assert_ok(timewheel_pause(wheel));
		for (uint64_t id = 3; id--;)
			assert_ok(set(wheel, id, tick_end + id * US,
				      .flags = TIMEWHEEL_WALL_CLOCK));
		assert_ok(timewheel_resume(wheel));
		for (uint64_t id = 0; id < 3; id++)
			assert_int_equal(next_event(wheel).id, id);
		return;
	}

	/* They start in different rings, and 2 is set a second time. */
	assert_ok(set(wheel, 4, tick_end + 1, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(wheel, 1, tick_end, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(wheel, 2, tick_end - 1, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(wheel, 5, tick_end - 10 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	sleep_until(tick_end - 900 * MS);
	assert_ok(set(wheel, 3, tick_end - 9 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	assert_ok(set(wheel, 2, tick_end - 5 * MS, .flags = TIMEWHEEL_ABSOLUTE));
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		assert_int_equal(next_event(wheel).id, order[i]);
}

TEST(a_past_deadline_is_due_at_once_behind_the_others)
{
	struct timewheel *wheel = new_wheel(.tick_ns = HOUR);
	int64_t past = now() - 46 * MS;

	assert_ok(set(wheel, 1, past, .flags = TIMEWHEEL_ABSOLUTE));
	assert_true(is_readable(wheel));
	assert_deadline(next_event(wheel).deadline_ns, past, past);

	wheel = new_wheel();
	if (differs(ORDER_BY_TIME))
		assert_ok(timewheel_pause(wheel));
	assert_ok(set(wheel, 1, MS));
	sleep_for(5 * MS);
	assert_ok(set(wheel, 2, 0));
	assert_ok(set(wheel, 3, 0, .flags = TIMEWHEEL_WALL_CLOCK));
	if (differs(ORDER_BY_TIME)) {
		assert_ok(timewheel_resume(wheel));
		assert_true(next_event(wheel).deadline_ns < 0);
	}
	assert_int_equal(next_event(wheel).id, 1);
	assert_int_equal(next_event(wheel).id, 2);
	if (!differs(ORDER_BY_TIME))
		assert_true(next_event(wheel).deadline_ns < 0);
}

TEST(set_replaces)
{
	struct timewheel *wheel = new_wheel(.max = 1);

	assert_ok(set(wheel, 7, HOUR, .period_ns = HOUR));
	assert_int_equal(submit_many(wheel, SET(7, HOUR), 998, 0), 998);
	assert_int_equal(counter(wheel, pending), 1);
	assert_ok(set(wheel, 7, MS, .data = 9));
	assert_int_equal(next_event(wheel).data, 9);
	assert_int_equal(timers_in(wheel), 0);
	assert_int_equal(counter(wheel, set), 1000);
	assert_int_equal(counter(wheel, replaced), 999);
}

TEST(new_and_existing_ask_about_the_id)
{
	struct timewheel *wheel = new_wheel();

	assert_int_equal(set(wheel, 1, HOUR, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(cancel(wheel, 1, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_ok(cancel(wheel, 1));
	assert_ok(set(wheel, 1, HOUR, .flags = TIMEWHEEL_NEW, .data = 1));
	assert_int_equal(set(wheel, 1, 0, .flags = TIMEWHEEL_NEW, .data = 2), -EEXIST);
	assert_int_equal(timer_of(wheel, 1).data, 1);
	assert_ok(set(wheel, 1, HOUR, .flags = TIMEWHEEL_EXISTING, .data = 3));
	assert_int_equal(timer_of(wheel, 1).data, 3);
	assert_ok(cancel(wheel, 1, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(counter(wheel, cancelled), 1);
	assert_local(wheel, refused, 3);
}

TEST(set_and_cancel_withdraw_an_unread_expiry)
{
	struct timewheel *wheel = new_wheel();
	int64_t start;

	assert_ok(set(wheel, 7, MS));
	await_readable(wheel);
	assert_ok(cancel(wheel, 7, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(wheel);

	assert_ok(set(wheel, 7, MS));
	await_readable(wheel);
	start = now();
	assert_ok(set(wheel, 7, SECOND, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(wheel);
	assert_int_equal(next_event(wheel).id, 7);
	assert_true(now() >= start + SECOND);
	assert_int_equal(cancel(wheel, 7, .flags = TIMEWHEEL_EXISTING), -ENOENT);
}

/* The news of an event may still be on its way to the descriptor when the event is taken. */
TEST(the_descriptor_stays_quiet_once_the_event_is_gone)
{
	struct timewheel *wheel = new_wheel();

	assert_quiet(wheel);
	for (int id = 0; id < scaled(1000); id++) {
		assert_ok(set(wheel, id, 0));
		assert_ok(cancel(wheel, id));
		sleep_for(100 * US);
		assert_false(is_readable(wheel));
	}
}

static atomic_int wins[3001];

static void *read_until_the_last(void *wheel)
{
	struct timewheel_event event = {};

	while (event.id != 3000 && timewheel_read(wheel, &event, 1) > 0)
		wins[event.id]++;
	return NULL;
}

TEST(exactly_one_of_reader_and_canceller_wins)
{
	struct timewheel *wheel;
	pthread_t reader;

	assert_ok(open_wheel(&wheel, NULL, 0));
	assert_ok(pthread_create(&reader, NULL, read_until_the_last, wheel));
	for (int id = 0; id < scaled(3000); id++) {
		assert_ok(set(wheel, id, 0));
		wins[id - id % 3] += !cancel(wheel, id - id % 3, .flags = TIMEWHEEL_EXISTING);
	}
	assert_ok(set(wheel, 3000, 0));
	assert_ok(pthread_join(reader, NULL));
	for (int id = 0; id < scaled(3000); id++)
		assert_int_equal(wins[id], 1);
}

TEST(missed_periods_make_one_event_and_keep_the_grid)
{
	struct timewheel *wheel = new_wheel();
	int64_t first = now() - 250 * MS, before, after;
	struct timewheel_event event;

	assert_ok(set(wheel, 1, first, .flags = TIMEWHEEL_ABSOLUTE, .period_ns = 10 * MS));
	for (int i = 0; i < 5; i++) {
		await_readable(wheel);
		before = now();
		event = next_event(wheel);
		after = now();
		assert_deadline(event.deadline_ns, first, first);
		if (differs(DATABASE_TIME))
			first = event.deadline_ns;
		/* A relay counts them when it claims the job. */
		if (differs(CLAIMED_IN_ROUNDS))
			before = i ? first : first + 200 * MS;
		assert_between(event.count, (before - first) / (10 * MS) + 1,
			       (after - first) / (10 * MS) + 1);
		first += event.count * 10 * MS;
		assert_deadline(timer_of(wheel, 1).deadline_ns, first, first);
	}
}

TEST(the_count_of_periods_saturates)
{
	struct timewheel *wheel = new_wheel();
	int64_t before = now();

	assert_ok(set(wheel, 1, 0, .flags = TIMEWHEEL_WALL_CLOCK, .period_ns = 1));
	assert_int_equal(next_event(wheel).count, UINT32_MAX);
	assert_between(timer_of(wheel, 1).deadline_ns, before, now());
}

static void assert_shows_on_the_wheels_clock(uint32_t flags)
{
	struct timewheel *wheel = new_wheel();
	int64_t before = now(), wall = time_on(CLOCK_REALTIME), after = now(), deadline;

	assert_ok(set(wheel, 1, wall + HOUR, .flags = flags));
	deadline = timer_of(wheel, 1).deadline_ns;
	assert_deadline(deadline, before + HOUR, after + HOUR);
	sleep_for(20 * MS);
	assert_quiet(wheel);
	assert_int_equal(timer_of(wheel, 1).deadline_ns, deadline);
}

TEST(a_wall_clock_deadline_shows_on_the_wheels_clock)
{
	assert_shows_on_the_wheels_clock(TIMEWHEEL_WALL_CLOCK);
	assert_shows_on_the_wheels_clock(TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE);
}

TEST(beyond_a_hundred_years_is_refused)
{
	static const uint64_t too_far[] = { INT64_MAX, UINT64_MAX, 1ULL << 63 };
	struct timewheel *wheel = new_wheel(.tick_ns = 10 * US, .slots = 8);

	assert_ok(set(wheel, 1, TIMEWHEEL_HORIZON_NS, .period_ns = TIMEWHEEL_HORIZON_NS,
		      .data = 5));
	assert_int_equal(set(wheel, 1, TIMEWHEEL_HORIZON_NS + 1), -ERANGE);
	assert_int_equal(set(wheel, 1, 0, .period_ns = TIMEWHEEL_HORIZON_NS + 1), -ERANGE);
	for (size_t i = 0; i < ARRAY_SIZE(too_far); i++)
		for (int flags = 0; flags <= TIMEWHEEL_WALL_CLOCK; flags++)
			assert_int_equal(set(wheel, 1, too_far[i], .flags = flags), -ERANGE);
	assert_int_equal(timer_of(wheel, 1).data, 5);
	assert_quiet(wheel);
}

TEST(a_full_wheel_refuses_until_a_place_is_free)
{
	struct timewheel *wheel = new_wheel(.max = 2);

	if (lacks_limit(wheel, TIMEWHEEL_TUNE_MAX))
		return;
	assert_ok(set(wheel, 1, HOUR));
	assert_ok(set(wheel, 2, 0));
	assert_int_equal(set(wheel, 3, HOUR), -ENOSPC);
	assert_ok(cancel(wheel, 1));
	assert_ok(set(wheel, 3, HOUR));
	assert_int_equal(set(wheel, 4, HOUR), -ENOSPC);
	assert_int_equal(next_event(wheel).id, 2);
	assert_ok(set(wheel, 4, HOUR));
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
	struct timewheel *wheel = new_wheel();

	assert_ok(set(wheel, 0, HOUR, .data = 5));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(submit(wheel, bad[i]), -EINVAL);
	assert_int_equal(timer_of(wheel, 0).data, 5);
	assert_local(wheel, refused, ARRAY_SIZE(bad));
}
