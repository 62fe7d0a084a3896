// SPDX-License-Identifier: MIT
/* After any mix of requests, deliveries and steps of the clock, the counters fit the jobs. */
#include "manual.h"

#define MOST_RUNNING	3

static const char *const keys[] = { "a", "b", "c", "d", "e" };

static void check_counters(struct timewheel *wheel)
{
	uint64_t in_state[TIMEWHEEL_STATE_DEAD + 1] = {}, failing = 0, bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct timewheel_job *job;

		if (timewheel_get_job(wheel, keys[i], &job) != 1)
			continue;
		in_state[job->state]++;
		failing += job->error && (job->period_ns || job->series);
		bytes += 1 + (job->series ? job->series->rule_size : 0);
		bytes += job->error && *job->error == '!' ? strlen(job->error) : 0;
		free(job);
	}
	assert_int_equal(counter(wheel, pending), in_state[TIMEWHEEL_STATE_PENDING]);
	assert_int_equal(counter(wheel, due), in_state[TIMEWHEEL_STATE_DUE]);
	assert_int_equal(counter(wheel, leased), in_state[TIMEWHEEL_STATE_LEASED]);
	assert_int_equal(counter(wheel, dead), in_state[TIMEWHEEL_STATE_DEAD]);
	assert_int_equal(counter(wheel, failing), failing);
	assert_int_equal(counter(wheel, stored_bytes), bytes);
	assert_true(in_state[TIMEWHEEL_STATE_LEASED] <= MOST_RUNNING);
}

/* Many of these are refused, which must change nothing either. */
static void request_something(struct timewheel *wheel, const char *key, uint64_t receipt)
{
	uint64_t delay = random() % 120 * SECOND, time = timewheel_get_wall_time(wheel) + delay;
	const char *error = &"!!!!!!!!!"[random() % 10];
	struct timewheel_job_request requests[] = {
		{ TIMEWHEEL_OP_SET, .when_ns = delay },
		{ TIMEWHEEL_OP_SET, .when_ns = delay, .period_ns = MINUTE },
		{ TIMEWHEEL_OP_SET, TIMEWHEEL_WALL_CLOCK, .when_ns = time, .period_ns = MINUTE },
		{ TIMEWHEEL_OP_SET, .cron = "* * * * *", .zone = "UTC" },
		{ TIMEWHEEL_OP_RESTORE, .when_ns = delay, .period_ns = MINUTE, .count = 1,
		  .attempt = 1 + random() % 2, .error = error,
		  .marks = TIMEWHEEL_RECORD_FAILED | TIMEWHEEL_RECORD_EXTRA },
		{ TIMEWHEEL_OP_CANCEL },
		{ TIMEWHEEL_OP_REVIVE },
		{ TIMEWHEEL_OP_RUN_NOW },
		{ TIMEWHEEL_OP_MOVE, .when_ns = delay },
		{ TIMEWHEEL_OP_MOVE, TIMEWHEEL_WALL_CLOCK, .when_ns = time },
		{ TIMEWHEEL_OP_ACK, .data = receipt },
		{ TIMEWHEEL_OP_EXTEND, .when_ns = delay, .data = receipt },
		{ TIMEWHEEL_OP_SNOOZE, .when_ns = delay, .data = receipt },
		{ TIMEWHEEL_OP_RETRY, .when_ns = delay, .data = receipt, .error = error },
		{ TIMEWHEEL_OP_BURY, .data = receipt, .error = error },
	}, *request = &requests[random() % ARRAY_SIZE(requests)];

	request->key = key;
	assert_int_not_equal(timewheel_submit_jobs(wheel, request, 1, NULL), -EINVAL);
}

TEST(the_counters_always_fit_the_jobs)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE, .attempts = 2);
	uint64_t receipts[ARRAY_SIZE(keys)] = {};

	assert_ok(tune(wheel, TIMEWHEEL_TUNE_MAX_RUNNING, .max_running = MOST_RUNNING));
	for (int i = 0; i < 100000; i++) {
		size_t which = random() % ARRAY_SIZE(keys);
		struct timewheel_job *job;

		request_something(wheel, keys[which], receipts[which]);
		advance(wheel, random() % 10000 * MS);
		if (random() % 50 == 0)
			step(wheel, (random() % 600 - 300) * SECOND);
		if (random() % 2 && timewheel_take_jobs(wheel, &job, 1) == 1) {
			receipts[*job->key - 'a'] = job->receipt;
			free(job);
		}
		check_counters(wheel);
	}
	assert_true(counter(wheel, redelivered) > 100 && counter(wheel, abandoned) > 100);
}
