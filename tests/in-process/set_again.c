// SPDX-License-Identifier: MIT
/* Setting a key again: while a worker has it, and with the period that it has. */
#include "manual.h"

#define EXISTING	TIMEWHEEL_EXISTING
#define BY_DEFAULT	TIMEWHEEL_DEFAULT_DELAY

static void assert_comes_after(struct timewheel *wheel, int64_t wait, const char *payload)
{
	const struct timewheel_job *job;

	advance(wheel, wait - MS);
	assert_quiet(wheel);
	advance(wheel, MS);
	job = next_job(wheel);
	assert_payload(job, payload, strlen(payload));
	assert_int_equal(job->attempt, 1);
}

TEST(a_key_set_again_waits_for_the_lease_of_the_old_job_and_its_extensions)
{
	for (uint32_t attempts = 0; attempts <= 2; attempts++) {
		struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE, .attempts = attempts);
		const struct timewheel_job *old = start_job(wheel, "a");

		assert_ok(set_text(wheel, "a", 0, "first"));
		advance(wheel, 30 * SECOND);
		assert_ok(timewheel_extend_job(wheel, old, 0, EXISTING | BY_DEFAULT));
		assert_ok(set_text(wheel, "a", SECOND, "second"));
		assert_comes_after(wheel, MINUTE, "second");
		assert_int_equal(timewheel_ack_job(wheel, old, EXISTING), -ENOENT);
		assert_int_equal(counter(wheel, dead), 0);
	}
}

TEST(a_key_set_again_for_later_comes_at_its_own_time)
{
	for (int answered = 0; answered < 2; answered++) {
		struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);
		const struct timewheel_job *old = start_job(wheel, "a");

		assert_ok(timewheel_set_job(wheel, "a", NEW_YEAR + 2 * HOUR, "new", 3,
					    TIMEWHEEL_WALL_CLOCK));
		if (answered)
			assert_ok(timewheel_bury_job(wheel, old, EXISTING));
		step(wheel, HOUR);
		assert_comes_after(wheel, HOUR, "new");
	}
}

TEST(a_restore_waits_for_the_lease_too_and_keeps_its_attempts)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);
	const struct timewheel_job *old = start_job(wheel, "a");

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "a", .count = 1, .attempt = 4));
	assert_quiet(wheel);
	assert_ok(timewheel_ack_job(wheel, old, EXISTING));
	assert_int_equal(next_job(wheel)->attempt, 5);
}

TEST(a_held_back_job_survives_compacting)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = MINUTE);
	const struct timewheel_job *old;

	set_many(wheel, 1000, 1, HOUR);
	old = start_job(wheel, "a");
	assert_ok(set_text(wheel, "a", 0, "new"));
	assert_int_equal(submit_many(wheel, REQUEST(TIMEWHEEL_OP_CANCEL, .id = 2), 999, 1), 999);
	advance(wheel, 10 * SECOND);
	assert_ok(timewheel_extend_job(wheel, old, HOUR / 2, EXISTING));
	assert_comes_after(wheel, HOUR / 2, "new");
}

/* A service that restarts every 40 minutes. */
TEST(a_period_that_is_set_at_each_start_keeps_its_phase)
{
	static const char *const keys[] = { "sweep", "7" }, *const payloads[] = { "", "new" };

	for (int i = 0; i < 8; i++) {
		struct timewheel *wheel = manual_wheel();
		const char *first = payloads[i & 1], *second = payloads[!(i & 1)];
		struct timewheel_job_request request = {
			TIMEWHEEL_OP_SET, i & 4 ? BY_DEFAULT : 0, .key = keys[i >> 1 & 1],
			.when_ns = i & 4 ? 0 : HOUR, .period_ns = HOUR,
			.payload = first, .payload_size = strlen(first),
		};

		assert_ok(timewheel_submit_jobs(wheel, &request, 1, NULL));
		advance(wheel, 40 * MINUTE);
		request.payload = second;
		request.payload_size = strlen(second);
		request.data = 9;
		assert_ok(timewheel_submit_jobs(wheel, &request, 1, NULL));
		assert_int_equal(job_of(wheel, request.key)->data, 9);
		assert_comes_after(wheel, 20 * MINUTE, second);
		assert_ok(timewheel_cancel_job(wheel, request.key, 0));
		assert_int_equal(counter(wheel, stored_bytes), 0);
	}
}

TEST(another_period_another_time_or_a_plain_set_starts_afresh)
{
	struct timewheel *wheel = manual_wheel();

	assert_ok(set(wheel, 1, 0, .period_ns = HOUR, .flags = BY_DEFAULT));
	advance(wheel, MINUTE);
	assert_ok(set(wheel, 1, HOUR, .period_ns = HOUR));
	assert_int_equal(timer_of(wheel, 1).deadline_ns, MINUTE + HOUR);
	advance(wheel, MINUTE);
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, EXISTING, .id = 1, .when_ns = HOUR,
			     .period_ns = HOUR));
	assert_int_equal(timer_of(wheel, 1).deadline_ns, 2 * MINUTE + HOUR);
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .id = 1, .when_ns = DAY, .period_ns = HOUR));
	assert_int_equal(timer_of(wheel, 1).deadline_ns, 2 * MINUTE + DAY);
	assert_ok(set(wheel, 1, 0, .period_ns = 2 * HOUR, .flags = BY_DEFAULT));
	assert_int_equal(timer_of(wheel, 1).deadline_ns, 2 * MINUTE + 2 * HOUR);
}

TEST(the_same_period_leaves_a_running_occurrence_to_its_worker)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job;

	assert_ok(set(wheel, 1, 0, .period_ns = MINUTE, .flags = BY_DEFAULT));
	advance(wheel, MINUTE);
	job = next_job(wheel);
	assert_ok(set(wheel, 1, 0, .period_ns = MINUTE, .flags = BY_DEFAULT));
	assert_int_equal(counter(wheel, leased), 1);
	assert_ok(timewheel_ack_job(wheel, job, EXISTING));
	assert_comes_after(wheel, MINUTE, "");
}
