// SPDX-License-Identifier: MIT
/* Also runs: test on tsan */
/* The library's worker, as a C program uses it. bindings/tests/contract.py has the rules. */
#include <pthread.h>

#include "manual.h"

static struct timewheel_worker *worker_with(struct timewheel *wheel,
					    const struct timewheel_worker_settings *settings)
{
	struct timewheel_worker *worker;

	assert_ok(timewheel_worker_new(&worker, wheel, settings));
	return worker;
}

static uint64_t await_step(struct timewheel_worker *worker, unsigned int kind)
{
	struct timewheel_step next;
	int result;

	while ((result = timewheel_worker_next(worker, &next)) == -EAGAIN)
		assert_true(polls_readable(timewheel_worker_fd(worker), 30000));
	assert_int_equal(result, 1);
	assert_int_equal(next.kind, kind);
	return next.receipt;
}

static void assert_done_becomes(struct timewheel_worker *worker, uint64_t receipt, int outcome)
{
	assert_int_equal(timewheel_worker_finish(worker, receipt, TIMEWHEEL_OUTCOME_DONE), outcome);
}

TEST(a_worker_refuses_what_it_cannot_work_with)
{
	struct timewheel_worker_settings no_room = {};
	struct timewheel_worker *worker;
	struct timewheel *blocking;

	assert_ok(open_wheel(&blocking, SETTINGS(.lease_ns = HOUR), 0));
	assert_int_equal(timewheel_worker_new(&worker, blocking, NULL), -EINVAL);
	assert_int_equal(timewheel_worker_new(&worker, new_wheel(), NULL), -ENOLCK);
	assert_int_equal(timewheel_worker_new(&worker, new_wheel(.lease_ns = HOUR), &no_room),
			 -EINVAL);
	assert_null(worker);
}

TEST(an_event_with_no_lease_cannot_be_retried_snoozed_or_buried)
{
	struct timewheel *wheel = new_wheel();
	const struct timewheel_job *job = start_job(wheel, "a");

	assert_int_equal(timewheel_retry_job(wheel, job, 0, TIMEWHEEL_DEFAULT_DELAY), -ENOLCK);
	assert_int_equal(timewheel_snooze_job(wheel, job, HOUR, 0), -ENOLCK);
	assert_int_equal(timewheel_bury_job(wheel, job, 0), -ENOLCK);
	assert_ok(timewheel_ack_job(wheel, job, 0));
}

TEST(a_caller_that_never_comes_back_loses_its_lease_after_the_time_limit)
{
	struct timewheel_worker_settings settings = { 1, .time_limit_ns = 50 * MS };
	struct timewheel *wheel = new_wheel(.lease_ns = 300 * MS);
	struct timewheel_worker *worker = worker_with(wheel, &settings);

	assert_ok(set_text(wheel, "a", 0, ""));
	await_step(worker, TIMEWHEEL_STEP_RUN);
	assert_int_equal(next_job(wheel)->attempt, 2);
	timewheel_worker_free(worker);
}

TEST(an_own_answer_is_told_from_a_cancel_amid_other_cancels)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	struct timewheel_worker *worker = worker_with(wheel, NULL);
	uint64_t receipt;

	assert_ok(set_text(wheel, "a", 0, ""));
	assert_ok(set_text(wheel, "b", DAY, ""));
	receipt = await_step(worker, TIMEWHEEL_STEP_RUN);
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_ACK, .key = "a", .data = receipt));
	assert_ok(timewheel_cancel_job(wheel, "b", 0));
	assert_done_becomes(worker, receipt, TIMEWHEEL_OUTCOME_ANSWERED);

	assert_ok(set_text(wheel, "a", 0, ""));
	receipt = await_step(worker, TIMEWHEEL_STEP_RUN);
	assert_ok(timewheel_cancel_job(wheel, "a", 0));
	assert_done_becomes(worker, receipt, TIMEWHEEL_OUTCOME_LOST);
	assert_done_becomes(worker, receipt, TIMEWHEEL_OUTCOME_IGNORED);
	timewheel_worker_free(worker);
}

TEST(freeing_a_worker_costs_an_attempt_unless_it_was_stopped)
{
	for (int stopped = 0; stopped < 2; stopped++) {
		struct timewheel *wheel = manual_wheel(.lease_ns = HOUR, .attempts = 1);
		struct timewheel_worker *worker = worker_with(wheel, NULL);

		assert_ok(set_text(wheel, "a", 0, ""));
		await_step(worker, TIMEWHEEL_STEP_RUN);
		advance(wheel, DAY);
		assert_int_equal(counter(wheel, leased), 1);
		if (stopped)
			timewheel_worker_stop(worker, 0);
		timewheel_worker_free(worker);
		assert_int_equal(job_of(wheel, "a")->state,
				 stopped ? TIMEWHEEL_STATE_DUE : TIMEWHEEL_STATE_DEAD);
	}
}

static void assert_no_step(struct timewheel_worker *worker)
{
	assert_int_equal(timewheel_worker_next(worker, &(struct timewheel_step){}), -EAGAIN);
	assert_false(polls_readable(timewheel_worker_fd(worker), 0));
}

TEST(a_free_place_wakes_the_caller_only_if_a_job_may_be_waiting_for_it)
{
	struct timewheel_worker_settings settings = { 2 };
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	struct timewheel_worker *worker = worker_with(wheel, &settings);
	uint64_t first, second;

	assert_ok(set_text(wheel, "a", 0, ""));
	assert_ok(set_text(wheel, "b", 0, ""));
	first = await_step(worker, TIMEWHEEL_STEP_RUN);
	second = await_step(worker, TIMEWHEEL_STEP_RUN);
	assert_no_step(worker);
	assert_done_becomes(worker, first, TIMEWHEEL_OUTCOME_DONE);
	assert_true(polls_readable(timewheel_worker_fd(worker), 0));
	assert_no_step(worker);
	assert_done_becomes(worker, second, TIMEWHEEL_OUTCOME_DONE);
	assert_false(polls_readable(timewheel_worker_fd(worker), 0));
	assert_ok(set_text(wheel, "c", 0, ""));
	assert_true(polls_readable(timewheel_worker_fd(worker), 30000));
	timewheel_worker_free(worker);
}

TEST(a_worker_takes_no_job_from_a_wheel_that_has_just_lost_its_lease)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	struct timewheel_worker *worker = worker_with(wheel, NULL);

	assert_ok(timewheel_tune(wheel, &(struct timewheel_tuning){ TIMEWHEEL_TUNE_LEASE }));
	assert_ok(set_text(wheel, "a", 0, ""));
	assert_int_equal(timewheel_worker_next(worker, &(struct timewheel_step){}), -ENOLCK);
	assert_int_equal(counter(wheel, due), 1);
	timewheel_worker_free(worker);
}

static void *work_to_the_end(void *worker)
{
	struct timewheel_step next;
	int result;

	while ((result = timewheel_worker_next(worker, &next))) {
		if (result == 1)
			timewheel_worker_finish(worker, next.receipt, TIMEWHEEL_OUTCOME_DONE);
		else
			polls_readable(timewheel_worker_fd(worker), 1);
	}
	return NULL;
}

TEST(threads_share_a_worker)
{
	struct timewheel_worker_settings settings = { 3, .most_jobs = 2000 };
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	struct timewheel_worker *worker = worker_with(wheel, &settings);
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		assert_ok(pthread_create(&threads[i], NULL, work_to_the_end, worker));
	for (int id = 0; id < 2100; id++)
		assert_ok(set(wheel, id, 0));
	for (int i = 0; i < 4; i++)
		assert_ok(pthread_join(threads[i], NULL));
	timewheel_worker_free(worker);
	assert_int_equal(counter(wheel, acked), 2000);
	assert_int_equal(counter(wheel, delivered), 2000);
}
