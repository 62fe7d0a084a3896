// SPDX-License-Identifier: MIT
/* Rates, extra runs and the oldest lease, over times that only a manual clock can give. */
#include "manual.h"

static int take_all(struct timewheel *wheel)
{
	struct timewheel_event events[64];
	int count, all = 0;

	while ((count = timewheel_read(wheel, events, 64)) > 0)
		all += count;
	return all;
}

TEST(no_window_has_more_than_the_rate)
{
	static const int rates[] = { 1, 10, 1000 };
	static int64_t times[40000];

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct timewheel *wheel = manual_wheel();
		int rate = rates[i], count = 0;

		assert_ok(tune(wheel, TIMEWHEEL_TUNE_RATE, .rate = rate, .rate_ns = SECOND));
		set_many(wheel, ARRAY_SIZE(times), 0, 0);
		/* The readers take a few at odd moments, and are always able to keep up. */
		while (timewheel_get_time(wheel) < 30 * SECOND) {
			struct timewheel_event events[8];
			int got = timewheel_read(wheel, events, 1 + random() % 8);

			for (; got > 0; got--, count++) {
				times[count] = timewheel_get_time(wheel);
				assert_true(count < rate ||
					    times[count] - times[count - rate] >= SECOND);
			}
			advance(wheel, random() % (3 * MS));
		}
		assert_between(count, 29 * rate, 30 * rate);
	}
}

TEST(a_new_rate_counts_what_the_old_one_let_through)
{
	struct timewheel *wheel = manual_wheel();

	set_many(wheel, 100, 0, 0);
	assert_ok(tune(wheel, TIMEWHEEL_TUNE_RATE | TIMEWHEEL_TUNE_RATE_USED, .rate = 10,
		       .rate_ns = HOUR, .rate_used = 4, .rate_used_ago_ns = 50 * MINUTE));
	assert_int_equal(take_all(wheel), 6);
	advance(wheel, 10 * MINUTE);
	assert_int_equal(take_all(wheel), 4);
	assert_ok(tune(wheel, TIMEWHEEL_TUNE_RATE, .rate = 12, .rate_ns = HOUR));
	assert_int_equal(take_all(wheel), 2);
	assert_ok(tune(wheel, TIMEWHEEL_TUNE_RATE));
	assert_int_equal(take_all(wheel), 88);
}

TEST(an_extra_run_of_a_series_leaves_its_occurrences_alone)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE, .attempts = 2);
	const struct timewheel_job *job;

	assert_ok(timewheel_set_series(wheel, "a", "0 9 * * *", "UTC", "work", 4, 0));
	assert_ok(timewheel_run_job_now(wheel, "a", 0));
	step(wheel, -HOUR);
	step(wheel, HOUR);
	assert_ok(timewheel_retry_job(wheel, next_job(wheel), SECOND, 0));
	advance(wheel, SECOND);
	assert_int_equal(next_job(wheel)->attempt, 2);
	advance(wheel, 9 * HOUR - 2 * SECOND);
	assert_no_event(wheel);
	assert_int_equal(counter(wheel, failing), 1);

	/* The real one falls due while this runs. */
	assert_ok(timewheel_run_job_now(wheel, "a", 0));
	job = next_job(wheel);
	advance(wheel, 2 * SECOND);
	assert_ok(timewheel_ack_job(wheel, job, TIMEWHEEL_EXISTING));
	job = next_job(wheel);
	assert_int_equal(job->series->first_ns, NEW_YEAR + 9 * HOUR);
	assert_int_equal(job->count, 1);
	assert_false(job->flags & TIMEWHEEL_RECORD_EXTRA);
}

TEST(the_oldest_running_job_is_known_within_a_tenth)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	struct timewheel_event events[200];

	set_many(wheel, 200, 0, 0);
	for (int i = 0; i < 200; i++) {
		events[i] = next_event(wheel);
		advance(wheel, SECOND);
	}
	for (int i = 0; i < 200; i++) {
		int64_t age_ms = (200 - i) * 1000LL;

		assert_ok(submit(wheel, REQUEST(TIMEWHEEL_OP_EXTEND, .id = i, .when_ns = HOUR,
						.data = events[i].receipt)));
		assert_between(counter(wheel, oldest_running_ms), age_ms, age_ms + 20000);
		assert_ok(ack(wheel, i, events[i].receipt));
	}
	assert_int_equal(counter(wheel, oldest_running_ms), 0);
}

TEST(a_lease_that_ran_out_is_not_running)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);

	start_job(wheel, "lost");
	advance(wheel, 50 * SECOND);
	start_job(wheel, "young");
	assert_int_equal(counter(wheel, oldest_running_ms), 50000);
	advance(wheel, 20 * SECOND);
	assert_int_equal(counter(wheel, oldest_running_ms), 20000);
}

TEST(more_are_revived_than_one_pass_holds_and_all_in_order)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	const uint64_t all = 140009;
	uint64_t count;

	advance(wheel, SECOND);
	for (uint64_t i = 0; i < all; i++)
		assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, TIMEWHEEL_ABSOLUTE,
				     .id = i * 7919 % all, .when_ns = i * 7919 % all,
				     .state = TIMEWHEEL_STATE_DEAD));
	assert_ok(timewheel_revive_jobs(wheel, NULL, &count));
	assert_int_equal(count, all);
	for (uint64_t i = 0; i < all; i++) {
		struct timewheel_event event;

		assert_int_equal(timewheel_read(wheel, &event, 1), 1);
		assert_int_equal(event.id, i);
	}
}

TEST(no_late_answer_makes_a_moved_job_early)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);
	const struct timewheel_job *job = start_job(wheel, "a");

	advance(wheel, 2 * MINUTE);
	assert_ok(timewheel_move_job(wheel, "a", DAY, 0));
	assert_int_equal(timewheel_retry_job(wheel, job, SECOND, TIMEWHEEL_EXISTING), -ENOENT);
	advance(wheel, DAY - SECOND);
	assert_no_event(wheel);
	advance(wheel, SECOND);
	assert_int_equal(next_job(wheel)->attempt, 2);
}

TEST(a_retry_is_run_now_although_the_clock_has_gone_back)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, TIMEWHEEL_WALL_CLOCK, .key = "a",
			     .when_ns = NEW_YEAR, .period_ns = DAY));
	assert_ok(timewheel_retry_job(wheel, next_job(wheel), MINUTE, 0));
	step(wheel, -HOUR);
	assert_ok(timewheel_run_job_now(wheel, "a", 0));
	assert_int_equal(next_job(wheel)->attempt, 2);
}

TEST(a_refused_tuning_leaves_a_private_wheel_its_lease)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE, .attempts = 3);
	struct timewheel_tuning tuning = {};

	assert_ok(tune(wheel, TIMEWHEEL_TUNE_MAX_RUNNING, .max_running = 1));
	assert_int_equal(tune(wheel, TIMEWHEEL_TUNE_LEASE), -ENOLCK);
	assert_ok(timewheel_tune(wheel, &tuning));
	assert_int_equal(tuning.lease_ns, MINUTE);
	assert_int_equal(tuning.attempts, 3);
}
