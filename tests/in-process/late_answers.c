// SPDX-License-Identifier: MIT
/* A timer that repeats goes on when its last lease runs out, and that receipt still holds. */
#include "manual.h"

#define EXISTING	TIMEWHEEL_EXISTING
#define HOURLY		"0 * * * *"

enum { PERIOD, PERIOD_ON_WALL, SERIES, NR_KINDS };

/* Leaves the time at two minutes past the first hour. */
static const struct timewheel_job *lapse(struct timewheel *wheel, int kind)
{
	const struct timewheel_job *job;

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET,
			     kind == PERIOD_ON_WALL ? TIMEWHEEL_WALL_CLOCK : 0, .key = "a",
			     .when_ns = kind == SERIES ? 0 : HOUR + kind * NEW_YEAR,
			     .period_ns = kind == SERIES ? 0 : HOUR,
			     .cron = kind == SERIES ? HOURLY : NULL,
			     .zone = kind == SERIES ? "UTC" : NULL));
	advance(wheel, HOUR);
	job = next_job(wheel);
	advance(wheel, 2 * MINUTE);
	assert_int_equal(counter(wheel, abandoned), 1);
	return job;
}

static void assert_next_after(struct timewheel *wheel, int64_t wait, uint64_t count)
{
	const struct timewheel_job *job;

	advance(wheel, wait - MS);
	assert_quiet(wheel);
	advance(wheel, MS);
	job = next_job(wheel);
	assert_int_equal(job->count, count);
	assert_int_equal(job->attempt, 1);
}

#define for_each_kind(kind) for (int (kind) = 0; (kind) < NR_KINDS; (kind)++)
#define strict_wheel() manual_wheel(.lease_ns = MINUTE, .attempts = 1)

TEST(a_late_ack_takes_its_occurrence_out_of_the_next_event)
{
	for_each_kind(kind) {
		struct timewheel *wheel = strict_wheel();
		const struct timewheel_job *job = lapse(wheel, kind);

		assert_ok(timewheel_ack_job(wheel, job, EXISTING));
		assert_int_equal(timewheel_ack_job(wheel, job, EXISTING), -ENOENT);
		assert_int_equal(job_of(wheel, "a")->deadline_ns, 2 * HOUR);
		assert_next_after(wheel, 58 * MINUTE, 1);
	}
}

TEST(a_late_ack_takes_out_all_of_its_periods_or_is_stale)
{
	for (uint64_t periods = UINT32_MAX; periods <= UINT32_MAX + 1ULL; periods++) {
		struct timewheel *wheel = strict_wheel();
		const struct timewheel_job *job;
		int err;

		assert_ok(set(wheel, 1, MS, .period_ns = MS));
		advance(wheel, (int64_t)periods * MS);
		job = next_job(wheel);
		assert_int_equal(job->count, periods);
		advance(wheel, 2 * MINUTE);
		err = timewheel_ack_job(wheel, job, EXISTING);
		assert_int_equal(timer_of(wheel, 1).deadline_ns, MS + (err ? 0 : periods * MS));
		assert_int_equal(err, periods > UINT32_MAX ? -ENOENT : 0);
	}
}

TEST(a_late_failure_or_none_leaves_it_in)
{
	for_each_kind(kind) {
		struct timewheel *wheel = strict_wheel(), *silent = strict_wheel();
		const struct timewheel_job *job = lapse(wheel, kind);

		assert_ok(timewheel_retry_job(wheel, job, 0, EXISTING));
		assert_int_equal(timewheel_ack_job(wheel, job, EXISTING), -ENOENT);
		assert_next_after(wheel, 58 * MINUTE, 2);

		job = lapse(silent, kind);
		assert_next_after(silent, 58 * MINUTE, 2);
		assert_int_equal(timewheel_ack_job(silent, job, EXISTING), -ENOENT);
	}
}

TEST(a_late_extension_holds_the_next_occurrence_back)
{
	for_each_kind(kind) {
		struct timewheel *wheel = strict_wheel();
		const struct timewheel_job *job = lapse(wheel, kind);

		assert_ok(timewheel_extend_job(wheel, job, MINUTE, EXISTING));
		advance(wheel, 2 * MINUTE);
		assert_quiet(wheel);
		assert_ok(timewheel_extend_job(wheel, job, 2 * HOUR, EXISTING));
		advance(wheel, HOUR);
		assert_quiet(wheel);
		assert_ok(timewheel_ack_job(wheel, job, EXISTING));
		assert_int_equal(next_job(wheel)->count, 1);
	}
}

TEST(a_late_ack_leaves_the_occurrences_that_passed_meanwhile)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = 150 * MINUTE, .attempts = 1);
	const struct timewheel_job *job;
	struct timewheel_job *none;

	assert_ok(timewheel_set_series(wheel, "a", HOURLY, "UTC", NULL, 0, 0));
	advance(wheel, HOUR);
	job = next_job(wheel);
	advance(wheel, 160 * MINUTE);
	/* This plans the next event, for four o'clock. */
	assert_int_equal(timewheel_take_jobs(wheel, &none, 1), -EAGAIN);
	assert_ok(timewheel_set_series(wheel, "a", HOURLY, "UTC", noise(), 200, 0));
	assert_ok(timewheel_ack_job(wheel, job, EXISTING));
	assert_int_equal(job_of(wheel, "a")->deadline_ns, 2 * HOUR);
	assert_next_after(wheel, 20 * MINUTE, 3);
}

TEST(a_replacement_ends_a_lapsed_receipt)
{
	struct timewheel *wheel = strict_wheel();
	const struct timewheel_job *job = lapse(wheel, PERIOD);

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "a", .when_ns = 1, .period_ns = DAY));
	assert_int_equal(timewheel_ack_job(wheel, job, EXISTING), -ENOENT);
}
