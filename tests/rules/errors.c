// SPDX-License-Identifier: MIT
/* Why a job's last attempt failed. */
#include "jobs.h"

#define RAN_OUT	"the lease ran out before the worker answered"
#define NO_ROOM	"the wheel had no room for the text of this error"

static void fail_job(struct timewheel *wheel, const char *key, const char *error)
{
	assert_ok(timewheel_retry_job_with_error(wheel, start_job(wheel, key), HOUR, error,
						 TIMEWHEEL_EXISTING));
}

TEST(a_job_shows_its_last_error_until_it_is_replaced)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");

	assert_null(job_of(wheel, "a")->error);
	assert_ok(timewheel_retry_job_with_error(wheel, job, 0, "first", 0));
	job = next_job(wheel);
	assert_null(job->error);
	assert_string_equal(job_of(wheel, "a")->error, "first");
	assert_ok(timewheel_retry_job(wheel, job, 0, 0));
	assert_string_equal(job_of(wheel, "a")->error, "");
	assert_ok(timewheel_bury_job_with_error(wheel, next_job(wheel), "12345678", 0));
	assert_ok(timewheel_revive_job(wheel, "a", 0));
	assert_ok(timewheel_snooze_job(wheel, next_job(wheel), HOUR, 0));
	assert_string_equal(job_of(wheel, "a")->error, "12345678");
	assert_payload(job_of(wheel, "a"), "work", 4);
	assert_local(wheel, stored_bytes, 1 + 4 + 8);

	assert_ok(set_text(wheel, "a", HOUR, "work"));
	assert_null(job_of(wheel, "a")->error);
	assert_local(wheel, stored_bytes, 1 + 4);
}

TEST(a_long_error_is_cut_between_characters)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	static const unsigned char clock_face[] = { 0xf0, 0x9f, 0x95, 0x90 };
	static char text[5000];

	for (size_t before = 1020; before <= 1024; before++) {
		memset(text, 'x', sizeof(text) - 1);
		memcpy(text + before, clock_face, sizeof(clock_face));
		fail_job(wheel, "a", text);
		assert_int_equal(strlen(job_of(wheel, "a")->error), before == 1020 ? 1024 : before);
		assert_ok(memcmp(job_of(wheel, "a")->error, text, before));
	}
}

TEST(an_error_is_listed_beside_a_payload_of_any_size)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const char *kept = differs(COLUMN_TYPES) ? "no\n\xef\xbf\xbd" : "no\n\xff";
	static const size_t sizes[] = { 0, 7, 435, 436, 4096, TIMEWHEEL_PAYLOAD_MAX };
	struct timewheel_job *job;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint64_t cursor = 0;

		assert_ok(timewheel_set_job(wheel, "a", 0, noise(), sizes[i], 0));
		assert_ok(timewheel_bury_job_with_error(wheel, next_job(wheel), "no\n\xff", 0));
		assert_string_equal(job_of(wheel, "a")->error, kept);
		assert_payload(job_of(wheel, "a"), noise(), sizes[i]);
		assert_int_equal(timewheel_list_jobs(wheel, &cursor, &job, 9,
						     TIMEWHEEL_SKIP_PAYLOADS), 1);
		assert_string_equal(job->error, kept);
	}
}

TEST(a_failure_counts_although_its_text_has_no_room)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .max_bytes = 10, .attempts = 1);

	if (lacks_limit(wheel, TIMEWHEEL_TUNE_MAX_BYTES))
		return;
	fail_job(wheel, "a", "123456");
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_DEAD);
	assert_string_equal(job_of(wheel, "a")->error, NO_ROOM);
	fail_job(wheel, "a", "12345");
	assert_string_equal(job_of(wheel, "a")->error, "12345");
	assert_int_equal(set_text(wheel, "b", HOUR, ""), -ENOSPC);
}

TEST(a_lease_that_ran_out_says_so)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 3);

	assert_ok(timewheel_retry_job_with_error(wheel, start_job(wheel, "a"), 0, "first", 0));
	assert_ok(timewheel_extend_job(wheel, next_job(wheel), MS, 0));
	await_readable(wheel);
	assert_string_equal(job_of(wheel, "a")->error, RAN_OUT);
	assert_local(wheel, stored_bytes, 1 + 4);
	assert_ok(timewheel_extend_job(wheel, next_job(wheel), 0, 0));
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_DEAD);
	assert_string_equal(job_of(wheel, "a")->error, RAN_OUT);
}

TEST(the_error_of_a_replaced_job_is_not_the_new_ones)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");

	assert_ok(set_text(wheel, "a", HOUR, ""));
	assert_ok(timewheel_bury_job_with_error(wheel, job, "old", TIMEWHEEL_EXISTING));
	assert_null(job_of(wheel, "a")->error);
}

TEST(each_of_many_timers_has_its_own_error)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	char key[16];

	for (int i = 0; i < scaled(600); i++) {
		snprintf(key, sizeof(key), i % 2 ? "%d" : "k%d", i);
		fail_job(wheel, key, key);
	}
	for (int step = 7; step > 0; step -= 2) {
		for (int i = 0; i < scaled(600); i++) {
			snprintf(key, sizeof(key), i % 2 ? "%d" : "k%d", i);
			if (has_job(wheel, key))
				assert_string_equal(job_of(wheel, key)->error, key);
			if (i % step == 0)
				assert_ok(cancel(wheel, i) ?: timewheel_cancel_job(wheel, key, 0));
		}
	}
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

TEST(a_job_that_repeats_is_failing_until_it_succeeds)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);

	fail_job(wheel, "once", "no");
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "a", .period_ns = HOUR));
	assert_ok(timewheel_bury_job_with_error(wheel, next_job(wheel), "no", 0));
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, TIMEWHEEL_DEFAULT_DELAY, .key = "a",
			     .period_ns = HOUR));
	assert_string_equal(job_of(wheel, "a")->error, "no");
	assert_int_equal(counter(wheel, failing), 1);

	assert_ok(timewheel_run_job_now(wheel, "a", 0));
	assert_ok(timewheel_ack_job(wheel, next_job(wheel), 0));
	assert_null(job_of(wheel, "a")->error);
	assert_int_equal(counter(wheel, failing), 0);
}

TEST(a_restored_error_is_whole_or_refused)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .max_bytes = 4);
	struct timewheel_job_request request = {
		TIMEWHEEL_OP_RESTORE, .key = "a", .when_ns = HOUR, .error = "1234"
	};

	assert_int_equal(timewheel_submit_jobs(wheel, &request, 1, NULL), -EINVAL);
	request.marks = TIMEWHEEL_RECORD_FAILED;
	assert_no_room(timewheel_submit_jobs(wheel, &request, 1, NULL));
	request.error = "123";
	for (int again = 0; again < 2; again++)
		assert_ok(timewheel_submit_jobs(wheel, &request, 1, NULL));
	assert_string_equal(job_of(wheel, "a")->error, "123");
}

TEST(a_fixed_text_needs_no_room_when_it_is_restored)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .max_bytes = 2);

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "a", .error = NO_ROOM,
			     .marks = TIMEWHEEL_RECORD_FAILED));
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "b", .error = RAN_OUT,
			     .marks = TIMEWHEEL_RECORD_FAILED));
	assert_string_equal(job_of(wheel, "a")->error, NO_ROOM);
	assert_string_equal(job_of(wheel, "b")->error, RAN_OUT);
	assert_local(wheel, stored_bytes, 2);
}

TEST(a_job_restored_amid_its_last_attempt_says_why_it_died)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 1);

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "a", .count = 1, .attempt = 1));
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_DEAD);
	assert_non_null(job_of(wheel, "a")->error);
	assert_string_equal(job_of(wheel, "a")->error, RAN_OUT);
}
