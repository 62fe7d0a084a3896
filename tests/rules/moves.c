// SPDX-License-Identifier: MIT
/* Moving a job, and running it now. */
#include "jobs.h"

#define EXISTING	TIMEWHEEL_EXISTING

TEST(a_move_changes_the_time_and_nothing_else)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");
	int64_t start = now();

	assert_ok(timewheel_retry_job_with_error(wheel, job, MINUTE, "no", 0));
	assert_ok(timewheel_move_job(wheel, "a", 2 * HOUR, EXISTING));
	job = job_of(wheel, "a");
	assert_between(job->deadline_ns - 2 * HOUR, start, now());
	assert_between(job->due_ns - job->deadline_ns, 0, MS);
	assert_int_equal(job->attempt, 1);
	assert_string_equal(job->error, "no");

	assert_ok(timewheel_move_job(wheel, "a", time_on(CLOCK_REALTIME) + 5 * MS,
				     TIMEWHEEL_WALL_CLOCK));
	job = next_job(wheel);
	assert_int_equal(!(job->flags & TIMEWHEEL_RECORD_WALL), differs(DATABASE_TIME));
	assert_int_equal(job->attempt, 2);
	assert_int_equal(job->data, 7);
	assert_payload(job, "work", 4);
}

TEST(a_move_takes_back_an_event_that_is_due)
{
	struct timewheel *wheel = new_wheel();

	assert_ok(set(wheel, 1, 0));
	assert_ok(submit(wheel, REQUEST(TIMEWHEEL_OP_MOVE, .id = 1, .when_ns = HOUR)));
	assert_no_event(wheel);
	assert_ok(submit(wheel, REQUEST(TIMEWHEEL_OP_RUN_NOW, .id = 1)));
	assert_int_equal(next_event(wheel).id, 1);
}

TEST(only_a_job_that_waits_is_moved_or_run)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "dead"), 0));
	start_job(wheel, "leased");
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "hourly", .when_ns = HOUR,
			     .period_ns = HOUR));
	assert_int_equal(timewheel_move_job(wheel, "hourly", 0, 0), -EDOM);
	assert_int_equal(timewheel_move_job(wheel, "dead", 0, 0), -EBUSY);
	assert_int_equal(timewheel_move_job(wheel, "leased", 0, 0), -EBUSY);
	assert_int_equal(timewheel_move_job(wheel, "none", 0, EXISTING), -ENOENT);
	assert_int_equal(timewheel_move_job(wheel, "none", UINT64_MAX, 0), -ERANGE);
	assert_int_equal(timewheel_move_job(wheel, "none", 0, TIMEWHEEL_NEW), -EINVAL);
	assert_int_equal(timewheel_run_job_now(wheel, "dead", 0), -EBUSY);
	assert_int_equal(timewheel_run_job_now(wheel, "leased", 0), -EBUSY);
	assert_int_equal(timewheel_run_job_now(wheel, "none", EXISTING), -ENOENT);
	assert_ok(timewheel_move_job(wheel, "none", 0, 0));
	assert_ok(timewheel_run_job_now(wheel, "none", 0));
	assert_no_event(wheel);
}

TEST(running_now_keeps_the_payload_and_ends_a_back_off)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job;
	int64_t start = now();

	assert_ok(set_text(wheel, "a", HOUR, "work"));
	assert_ok(timewheel_run_job_now(wheel, "a", EXISTING));
	job = next_job(wheel);
	assert_payload(job, "work", 4);
	assert_between(job->deadline_ns, start, now());
	assert_ok(timewheel_retry_job(wheel, job, HOUR, 0));
	assert_ok(timewheel_run_job_now(wheel, "a", EXISTING));
	assert_int_equal(next_job(wheel)->attempt, 2);
}

TEST(a_job_that_replaced_a_running_one_still_waits_for_that)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *old = start_job(wheel, "a");

	assert_ok(set_text(wheel, "a", HOUR, "new"));
	assert_ok(timewheel_move_job(wheel, "a", MINUTE, 0));
	assert_ok(timewheel_run_job_now(wheel, "a", 0));
	assert_no_event(wheel);
	assert_ok(timewheel_ack_job(wheel, old, EXISTING));
	assert_payload(next_job(wheel), "new", 3);
}

TEST(a_job_that_repeats_gets_an_extra_run_and_keeps_its_schedule)
{
	for (int64_t lease = 0; lease <= HOUR; lease += HOUR) {
		struct timewheel *wheel = new_wheel(.lease_ns = lease);
		const struct timewheel_job *job;
		int64_t deadline, start = now();

		assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "a", .when_ns = 5 * HOUR,
				     .period_ns = MINUTE));
		deadline = job_of(wheel, "a")->deadline_ns;
		assert_ok(timewheel_run_job_now(wheel, "a", 0));
		assert_ok(timewheel_run_job_now(wheel, "a", 0));
		job = next_job(wheel);
		assert_true(job->flags & TIMEWHEEL_RECORD_EXTRA);
		assert_int_equal(job->count, 1);
		assert_between(job->deadline_ns, start - MS, now());
		assert_ok(timewheel_ack_job(wheel, job, 0));
		assert_no_event(wheel);
		assert_int_equal(job_of(wheel, "a")->deadline_ns, deadline);
		assert_int_equal(job_of(wheel, "a")->flags,
				 differs(DATABASE_TIME) ? TIMEWHEEL_RECORD_WALL : 0);
	}
}
