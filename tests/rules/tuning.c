// SPDX-License-Identifier: MIT
/* Changing the settings of a wheel that holds jobs; its rate; and how many may run. */
#include "jobs.h"

#define LEASE		TIMEWHEEL_TUNE_LEASE
#define RATE		TIMEWHEEL_TUNE_RATE
#define MAX_RUNNING	TIMEWHEEL_TUNE_MAX_RUNNING

TEST(a_running_lease_keeps_its_end)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 5);
	struct timewheel_tuning tuning = { LEASE, .lease_ns = MINUTE, .max = 1 };
	int64_t end;

	assert_int_equal(start_job(wheel, "old")->lease_ms, HOUR / MS);
	end = job_of(wheel, "old")->due_ns;
	assert_ok(timewheel_tune(wheel, &tuning));
	assert_int_equal(tuning.attempts, 5);
	assert_int_equal(tuning.max, 1 << 24);
	assert_int_equal(status_of(wheel).settings.lease_ns, MINUTE);
	assert_int_equal(job_of(wheel, "old")->due_ns, end);
	assert_int_equal(start_job(wheel, "new")->lease_ms, MINUTE / MS);
	assert_between(job_of(wheel, "new")->due_ns - now(), 0,
		       MINUTE + (differs(CLAIMS_SHOW) ? 4 * SECOND : 0) + MS);
}

TEST(fewer_attempts_hold_for_a_job_that_is_running)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");

	assert_ok(tune(wheel, TIMEWHEEL_TUNE_ATTEMPTS, .attempts = 1));
	assert_ok(timewheel_retry_job(wheel, job, 0, 0));
	assert_int_equal(counter(wheel, dead), 1);
}

TEST(a_snooze_kills_no_job_that_is_past_a_new_limit)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	assert_ok(timewheel_retry_job(wheel, start_job(wheel, "a"), 0, 0));
	assert_ok(tune(wheel, TIMEWHEEL_TUNE_ATTEMPTS, .attempts = 1));
	assert_ok(timewheel_snooze_job(wheel, next_job(wheel), 0, 0));
	assert_int_equal(next_job(wheel)->attempt, 2);
}

TEST(a_lease_comes_with_attempts_and_a_back_off)
{
	struct timewheel *wheel = new_wheel();

	if (differs(ALWAYS_LEASED)) {
		assert_int_equal(tune(wheel, LEASE), -EINVAL);
		return;
	}
	assert_ok(tune(wheel, LEASE, .lease_ns = MINUTE));
	assert_int_equal(status_of(wheel).settings.attempts, TIMEWHEEL_DEFAULT_ATTEMPTS);
	assert_int_equal(status_of(wheel).settings.backoff_ns, TIMEWHEEL_DEFAULT_BACKOFF_NS);
	assert_int_not_equal(start_job(wheel, "a")->receipt, 0);
	assert_int_equal(tune(wheel, LEASE), kind_of_wheels == TIMEWHEEL_KIND_NAMED ? 0 : -EBUSY);
	assert_ok(timewheel_clear(wheel));
	assert_ok(tune(wheel, LEASE));
	assert_int_equal(status_of(wheel).settings.attempts, 0);
	assert_int_equal(start_job(wheel, "a")->receipt, 0);
}

TEST(a_bad_tuning_changes_nothing)
{
	static const struct timewheel_tuning bad[] = {
		{ LEASE, .lease_ns = 1 }, { RATE, .rate = 1 }, { TIMEWHEEL_TUNE_MAX },
		{ RATE, .rate = 1, .rate_ns = UINT64_MAX }, { 1U << 31 }, { .reserved[8] = 1 },
		{ TIMEWHEEL_TUNE_HISTORY_ROWS, .history_rows = UINT64_MAX },
	};
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_tuning before = {}, after = {};

	assert_ok(timewheel_tune(wheel, &before));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct timewheel_tuning tuning = bad[i];

		tuning.change |= MAX_RUNNING;
		tuning.max_running = 1;
		assert_int_equal(timewheel_tune(wheel, &tuning), -EINVAL);
	}
	assert_ok(timewheel_tune(wheel, &after));
	assert_memory_equal(&before, &after, sizeof(before));
}

TEST(no_more_run_than_may)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_event events[9];

	assert_ok(tune(wheel, MAX_RUNNING, .max_running = 2));
	set_many(wheel, 6, 0, 0);
	assert_int_equal(next_events(wheel, events, 9), 2);
	assert_quiet(wheel);
	assert_true(status_of(wheel).flags & TIMEWHEEL_STATUS_THROTTLED);
	/* Its worker is still at it. */
	assert_ok(set(wheel, 0, HOUR));
	assert_quiet(wheel);
	assert_ok(ack(wheel, 0, events[0].receipt));
	assert_int_equal(next_events(wheel, events, 1), 1);
	assert_int_equal(events->id, 2);
	assert_int_equal(events->attempt, 1);
	assert_quiet(wheel);
	assert_ok(tune(wheel, MAX_RUNNING));
	assert_int_equal(next_events(wheel, events, 9), 3);
	assert_int_equal(status_of(wheel).flags & ~TIMEWHEEL_STATUS_RELAYED, 0);
}

TEST(a_lease_that_runs_out_gives_up_its_place)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *slow = start_job(wheel, "slow");

	assert_ok(tune(wheel, MAX_RUNNING, .max_running = 1));
	assert_ok(set_text(wheel, "next", 0, ""));
	assert_ok(timewheel_extend_job(wheel, slow, 20 * MS, 0));
	assert_string_equal(next_job(wheel)->key, "next");
	assert_int_equal(timewheel_extend_job(wheel, slow, HOUR, TIMEWHEEL_EXISTING), -ENOENT);
	assert_int_equal(counter(wheel, leased), 1);
}

TEST(a_reader_is_woken_when_the_rate_lets_more_through)
{
	struct timewheel *wheel = new_wheel();
	int64_t before[12], after[12];

	assert_ok(tune(wheel, RATE, .rate = 3, .rate_ns = 50 * MS));
	set_many(wheel, 12, 0, 0);
	for (int i = 0; i < 12; i++) {
		await_readable(wheel);
		before[i] = now();
		assert_int_equal(next_event(wheel).id, i);
		after[i] = now();
		assert_true(i < 3 || after[i] - before[i - 3] >= 50 * MS);
	}
	assert_between(counter(wheel, callbacks), 0, 24);
}
