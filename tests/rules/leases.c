// SPDX-License-Identifier: MIT
/* Also runs: test on stock */
/* Leases: receipts, acks and redelivery. */
#include "wheels.h"

TEST(an_ack_ends_a_timer)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .max = 1);
	struct timewheel_event event;

	assert_ok(set(wheel, 1, 0));
	assert_int_equal(ack(wheel, 1, 0, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	event = next_event(wheel);
	assert_int_not_equal(event.receipt, 0);
	assert_int_equal(event.attempt, 1);
	assert_quiet(wheel);
	assert_int_equal(timer_of(wheel, 1).state, TIMEWHEEL_STATE_LEASED);
	assert_int_equal(timer_of(wheel, 1).attempt, 1);
	assert_int_equal(counter(wheel, leased), 1);
	assert_no_room(set(wheel, 2, HOUR));
	assert_ok(cancel(wheel, 2));

	assert_ok(ack(wheel, 1, event.receipt + 1));
	assert_int_equal(timers_in(wheel), 1);
	assert_ok(ack(wheel, 1, event.receipt, .flags = TIMEWHEEL_EXISTING));
	assert_int_equal(timers_in(wheel), 0);
	assert_ok(ack(wheel, 1, event.receipt));
	assert_int_equal(counter(wheel, acked), 1);
}

TEST(without_an_ack_it_comes_again)
{
	struct timewheel *wheel = new_wheel(.lease_ns = 50 * MS);
	struct timewheel_event first, again;
	int64_t start;

	assert_ok(set(wheel, 1, 0, .period_ns = MS, .data = 7));
	sleep_for(10 * MS);
	start = now();
	first = next_event(wheel);
	again = next_event(wheel);
	assert_true(now() >= start + 50 * MS);
	assert_int_not_equal(again.receipt, first.receipt);
	assert_memory_equal(&again, (&(struct timewheel_event){
		1, 7, first.deadline_ns, again.receipt, first.count, 2 }), sizeof(again));
	assert_int_equal(counter(wheel, redelivered), 1);
	assert_int_equal(ack(wheel, 1, first.receipt, .flags = TIMEWHEEL_EXISTING), -ENOENT);
}

TEST(a_receipt_outlasts_its_lease)
{
	struct timewheel *wheel = new_wheel(.lease_ns = 5 * MS);
	uint64_t receipt;

	assert_ok(set(wheel, 1, 0));
	receipt = next_event(wheel).receipt;
	await_readable(wheel);
	assert_int_equal(counter(wheel, due), 1);
	assert_int_equal(counter(wheel, leased), 0);
	assert_int_equal(cancel(wheel, 1, .flags = TIMEWHEEL_EXISTING), -EBUSY);
	if (differs(NO_LATE_ANSWERS)) {
		assert_int_equal(ack(wheel, 1, receipt, .flags = TIMEWHEEL_EXISTING), -ENOENT);
		assert_int_equal(next_event(wheel).attempt, 2);
		return;
	}
	assert_ok(ack(wheel, 1, receipt, .flags = TIMEWHEEL_EXISTING));
	assert_quiet(wheel);
}

TEST(a_cancel_voids_a_receipt)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_event event;

	assert_ok(set(wheel, 1, 0));
	event = next_event(wheel);
	assert_int_equal(set(wheel, 1, 0, .flags = TIMEWHEEL_EXISTING), -EBUSY);
	assert_int_equal(cancel(wheel, 1, .flags = TIMEWHEEL_EXISTING), -EBUSY);
	assert_int_equal(set(wheel, 1, 0, .flags = TIMEWHEEL_NEW), -EEXIST);
	assert_ok(cancel(wheel, 1));
	assert_int_equal(counter(wheel, leased), 0);
	assert_ok(set(wheel, 1, 0));
	assert_int_equal(ack(wheel, 1, event.receipt, .flags = TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(next_event(wheel).attempt, 1);
	assert_int_equal(counter(wheel, acked), 0);
}

TEST(a_timer_set_again_under_a_lease_comes_after_any_answer)
{
	static const uint16_t answers[] = {
		TIMEWHEEL_OP_ACK, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE, TIMEWHEEL_OP_BURY,
	};

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
		struct timewheel_request answer = { answers[i], TIMEWHEEL_EXISTING, .id = 1 };
		struct timewheel_event event;

		assert_ok(set(wheel, 1, 0));
		answer.data = next_event(wheel).receipt;
		assert_ok(set(wheel, 1, 0, .data = 2));
		assert_ok(ack(wheel, 1, answer.data + 1));
		assert_quiet(wheel);
		assert_int_equal(timer_of(wheel, 1).state, TIMEWHEEL_STATE_PENDING);
		assert_int_equal(counter(wheel, pending), !differs(CLAIMS_SHOW));
		assert_ok(submit(wheel, answer));
		assert_int_equal(submit(wheel, answer), -ENOENT);
		event = next_event(wheel);
		assert_int_equal(event.data, 2);
		assert_int_equal(event.attempt, 1);
	}
}

TEST(a_set_by_its_period_has_a_period_and_no_time)
{
	struct timewheel *wheel = new_wheel();
	uint16_t flags = TIMEWHEEL_DEFAULT_DELAY;

	assert_int_equal(set(wheel, 1, 0, .flags = flags), -EINVAL);
	assert_int_equal(set(wheel, 1, 1, .period_ns = HOUR, .flags = flags), -EINVAL);
	assert_int_equal(set(wheel, 1, 0, .period_ns = HOUR, .flags = flags | TIMEWHEEL_ABSOLUTE),
			 -EINVAL);
	assert_int_equal(set(wheel, 1, 0, .period_ns = UINT64_MAX, .flags = flags), -ERANGE);
	assert_int_equal(timers_in(wheel), 0);
}

TEST(periods_passed_before_the_ack_form_the_next_event)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_event first, next;

	assert_ok(set(wheel, 1, 0, .period_ns = 10 * MS));
	first = next_event(wheel);
	sleep_for(55 * MS);
	assert_quiet(wheel);
	assert_ok(ack(wheel, 1, first.receipt));
	assert_true(is_readable(wheel));
	next = next_event(wheel);
	assert_int_equal(next.deadline_ns, first.deadline_ns + first.count * 10 * MS);
	assert_between(next.count, 5, (now() - next.deadline_ns) / (10 * MS) + 1);
	assert_int_equal(next.attempt, 1);
}

TEST(receipts_differ_within_a_batch_and_between_wheels)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel *other = new_wheel(.lease_ns = HOUR);
	struct timewheel_event events[100];

	set_many(wheel, 100, 0, 0);
	assert_ok(set(other, 0, 0));
	assert_int_equal(next_events(wheel, events, 100), 100);
	assert_int_not_equal(next_event(other).receipt, events[0].receipt);
	for (int i = 0; i < 100; i++) {
		for (int j = 0; j < i; j++)
			assert_int_not_equal(events[i].receipt, events[j].receipt);
		assert_ok(ack(wheel, i, events[i].receipt, .flags = TIMEWHEEL_EXISTING));
	}
}

TEST(each_job_of_a_batch_has_its_own_receipt)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_job *jobs;

	set_many(wheel, 100, 0, 0);
	for (int left = 100, count; left; left -= count) {
		await_readable(wheel);
		count = timewheel_take_jobs(wheel, &jobs, 100);
		assert_between(count, 1, left);
		for (int i = 0; i < count; i++)
			assert_ok(timewheel_ack_job(wheel, &jobs[i], TIMEWHEEL_EXISTING));
		free(jobs);
	}
	assert_int_equal(timers_in(wheel), 0);
}

/* The period and the count share a word meanwhile. */
TEST(a_redelivery_keeps_its_count_and_the_timer_its_period)
{
	static const uint64_t periods[] = { 1, 1000, (1 << 20) - 1, 1 << 20 };

	for (size_t i = 0; i < ARRAY_SIZE(periods); i++) {
		struct timewheel *wheel = new_wheel(.lease_ns = 5 * MS);
		struct timewheel_tuning longer = { TIMEWHEEL_TUNE_LEASE, .lease_ns = HOUR };
		struct timewheel_event first, again;
		struct timewheel_timer timer;

		assert_ok(set(wheel, 1, now() - 50 * MS, .flags = TIMEWHEEL_ABSOLUTE,
			      .period_ns = periods[i]));
		first = next_event(wheel);
		if (differs(NO_LATE_ANSWERS))
			assert_ok(timewheel_tune(wheel, &longer));
		again = next_event(wheel);
		assert_between(first.count, 50 * MS / periods[i], UINT32_MAX);
		assert_int_equal(again.count, first.count);
		assert_ok(timewheel_get_timer(wheel, 1, &timer));
		assert_int_equal(timer.period_ns, periods[i]);
		assert_ok(ack(wheel, 1, again.receipt, .flags = TIMEWHEEL_EXISTING));
		assert_ok(timewheel_get_timer(wheel, 1, &timer));
		assert_int_equal(timer.period_ns, periods[i]);
		if (first.count < UINT32_MAX)
			assert_deadline(timer.deadline_ns - first.count * (int64_t)periods[i],
					first.deadline_ns, first.deadline_ns);
	}
}
