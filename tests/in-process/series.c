// SPDX-License-Identifier: MIT
/* Series, on a manual clock. Berlin is an hour ahead of UTC in winter. */
#include "manual.h"

#define DAILY		"0 9 * * *"
#define BERLIN		"Europe/Berlin"
#define FIRST		(NEW_YEAR + 8 * HOUR)

#define for_each_clock(clock) \
	for (uint32_t clock = 0; (clock) <= TIMEWHEEL_CLOCK_REALTIME; (clock)++)

static void set_daily(struct timewheel *wheel, const char *payload)
{
	assert_ok(timewheel_set_series(wheel, "report", DAILY, BERLIN, payload, strlen(payload),
				       0));
}

static void assert_no_job(struct timewheel *wheel)
{
	struct timewheel_job *jobs;

	assert_int_equal(timewheel_take_jobs(wheel, &jobs, 8), -EAGAIN);
}

static const struct timewheel_job *only_job(struct timewheel *wheel, int64_t first, uint64_t count)
{
	struct timewheel_job *jobs;

	assert_int_equal(timewheel_take_jobs(wheel, &jobs, 8), 1);
	assert_int_equal(jobs->series->first_ns, first);
	assert_int_equal(jobs->deadline_ns - timewheel_get_time(wheel),
			 first - timewheel_get_wall_time(wheel));
	assert_int_equal(jobs->count, count);
	assert_no_job(wheel);
	return jobs;
}

/* The one event, which must come at just that time. */
static const struct timewheel_job *job_at(struct timewheel *wheel, int64_t time, int64_t first,
					  uint64_t count)
{
	assert_no_job(wheel);
	advance(wheel, time - 1 - timewheel_get_wall_time(wheel));
	assert_no_job(wheel);
	advance(wheel, 1);
	return only_job(wheel, first, count);
}

TEST(a_series_keeps_nine_o_clock_through_a_year)
{
	for_each_clock(clock) {
		struct timewheel *wheel = manual_wheel(.clock = clock);

		set_daily(wheel, "sales");
		for (int day = 0; day < 365; day++) {
			/* From 28 March to 30 October */
			int64_t time = FIRST + day * DAY - (day >= 86 && day <= 302 ? HOUR : 0);
			const struct timewheel_job *job = job_at(wheel, time, time, 1);

			assert_string_equal(job->cron, DAILY);
			assert_string_equal(job->zone, BERLIN);
			assert_payload(job, "sales", 5);
		}
	}
}

TEST(missed_occurrences_make_one_event)
{
	for_each_clock(clock) {
		struct timewheel *wheel = manual_wheel(.clock = clock);

		set_daily(wheel, "");
		advance(wheel, 10 * DAY);
		only_job(wheel, FIRST, 10);
		job_at(wheel, FIRST + 10 * DAY, FIRST + 10 * DAY, 1);
	}
}

TEST(many_series_come_in_one_batch)
{
	struct timewheel *wheel = manual_wheel();
	struct timewheel_job *jobs;

	for (uint64_t id = 0; id < 100; id++)
		assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .id = id, .cron = DAILY,
				     .zone = BERLIN));
	for (int day = 0; day < 3; day++) {
		advance(wheel, DAY);
		assert_int_equal(timewheel_take_jobs(wheel, &jobs, 200), 100);
		for (int i = 0; i < 100; i++)
			assert_int_equal(jobs[i].id, i);
	}
}

TEST(setting_the_same_series_again_changes_only_data_and_payload)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job;

	set_daily(wheel, "old");
	advance(wheel, 2 * DAY);
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "report", .cron = "0  9 * * *",
			     .zone = BERLIN, .data = 5, .payload = noise(), .payload_size = 9000));
	job = only_job(wheel, FIRST, 2);
	assert_int_equal(job->data, 5);
	assert_payload(job, noise(), 9000);
	set_daily(wheel, "new");
	assert_ok(timewheel_ack_job(wheel, job, TIMEWHEEL_EXISTING));
	assert_payload(job_at(wheel, FIRST + 2 * DAY, FIRST + 2 * DAY, 1), "new", 3);

	assert_ok(timewheel_set_series(wheel, "report", DAILY, "UTC", NULL, 0, 0));
	job_at(wheel, FIRST + 2 * DAY + HOUR, FIRST + 2 * DAY + HOUR, 1);
}

TEST(another_rule_of_the_same_length_starts_afresh)
{
	struct timewheel *wheel = manual_wheel();

	set_daily(wheel, "");
	assert_ok(timewheel_set_series(wheel, "report", "0 8 * * *", BERLIN, NULL, 0, 0));
	job_at(wheel, FIRST - HOUR, FIRST - HOUR, 1);
}

TEST(an_occurrence_that_is_given_up_joins_the_next)
{
	for_each_clock(clock) {
		struct timewheel *wheel = manual_wheel(.clock = clock, .lease_ns = 50 * HOUR,
						       .attempts = 1);

		set_daily(wheel, "");
		assert_ok(timewheel_bury_job(wheel, job_at(wheel, FIRST, FIRST, 1), 0));
		job_at(wheel, FIRST + DAY, FIRST, 2);
		/* Its lease outlasts two more. */
		assert_ok(timewheel_ack_job(wheel, job_at(wheel, FIRST + 4 * DAY, FIRST, 5), 0));
		job_at(wheel, FIRST + 5 * DAY, FIRST + 5 * DAY, 1);
		assert_int_equal(counter(wheel, abandoned), 2);
		assert_int_equal(counter(wheel, dead), 0);
	}
}

TEST(a_retry_keeps_its_count_and_what_it_delays_comes_after)
{
	struct timewheel *wheel = manual_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job;

	set_daily(wheel, "");
	assert_ok(timewheel_retry_job(wheel, job_at(wheel, FIRST, FIRST, 1), 2 * DAY, 0));
	job = job_at(wheel, FIRST + 2 * DAY, FIRST, 1);
	assert_int_equal(job->attempt, 2);
	assert_ok(timewheel_ack_job(wheel, job, 0));
	assert_int_equal(only_job(wheel, FIRST + DAY, 2)->attempt, 1);
}

TEST(no_occurrence_is_early_or_repeated_after_a_step_back)
{
	for_each_clock(clock) {
		struct timewheel *wheel = manual_wheel(.clock = clock);

		set_daily(wheel, "");
		step(wheel, -YEAR);
		job_at(wheel, FIRST, FIRST, 1);
		step(wheel, -HOUR);
		job_at(wheel, FIRST + DAY, FIRST + DAY, 1);
	}
}

TEST(an_unread_occurrence_waits_again_after_a_step_back)
{
	for_each_clock(clock) {
		struct timewheel *wheel = manual_wheel(.clock = clock);

		set_daily(wheel, "");
		job_at(wheel, FIRST, FIRST, 1);
		advance(wheel, DAY);
		step(wheel, -HOUR);
		job_at(wheel, FIRST + DAY, FIRST + DAY, 1);
	}
}

TEST(max_bytes_counts_rules)
{
	size_t rule_size = sizeof(DAILY) + strlen(BERLIN);
	struct timewheel *wheel = manual_wheel(.max_bytes = 2 * rule_size - 1);

	assert_ok(timewheel_set_series(wheel, "1", DAILY, BERLIN, NULL, 0, 0));
	assert_int_equal(counter(wheel, stored_bytes), rule_size);
	assert_ok(set_text(wheel, "2", HOUR, "x"));
	assert_int_equal(timewheel_set_series(wheel, "2", DAILY, BERLIN, NULL, 0, 0), -ENOSPC);
	assert_ok(set_text(wheel, "1", HOUR, "x"));
	assert_ok(timewheel_set_series(wheel, "2", DAILY, BERLIN, NULL, 0, 0));
	assert_ok(timewheel_clear(wheel));
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

static int restore(struct timewheel *wheel, const struct timewheel_job *job, const char *zone)
{
	return submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = job->key, .cron = job->cron,
			  .zone = zone, .series = job->series);
}

TEST(a_series_whose_zone_is_lost_shows_as_dead_and_can_go_on)
{
	struct timewheel *wheel = manual_wheel();
	const struct timewheel_job *job;

	set_daily(wheel, "");
	assert_ok(restore(wheel, job_of(wheel, "report"), "Europe/Atlantis"));
	job_at(wheel, FIRST, FIRST, 1);
	job_at(wheel, FIRST + DAY, FIRST + DAY, 1);
	job = job_of(wheel, "report");
	assert_int_equal(job->state, TIMEWHEEL_STATE_DEAD);
	assert_int_equal(counter(wheel, dead), 1);

	advance(wheel, 2 * DAY);
	assert_ok(restore(wheel, job, BERLIN));
	only_job(wheel, FIRST + 2 * DAY, 2);
}

TEST(setting_a_dead_series_again_starts_it_afresh)
{
	struct timewheel *wheel = manual_wheel();

	set_daily(wheel, "");
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "report", .cron = DAILY,
			     .zone = BERLIN, .series = job_of(wheel, "report")->series,
			     .state = TIMEWHEEL_STATE_DEAD));
	assert_int_equal(counter(wheel, dead), 1);
	advance(wheel, DAY);
	set_daily(wheel, "");
	job_at(wheel, FIRST + DAY, FIRST + DAY, 1);
}

TEST(the_longest_key_and_rule_fit_any_payload)
{
	char key[TIMEWHEEL_KEY_MAX + 1] = "", rule[TIMEWHEEL_RULE_MAX] = "0";
	struct timewheel *wheel = manual_wheel();

	memset(key, 'k', TIMEWHEEL_KEY_MAX);
	for (size_t at = 1; at < 243; at += 2)
		memcpy(rule + at, ",0", 3);
	memcpy(rule + 243, " 9 * * *", 9);
	for (size_t size = 0; size < 500; size++) {
		const struct timewheel_job *job;

		assert_ok(timewheel_set_series(wheel, key, rule, "UTC", noise(), size, 0));
		advance(wheel, DAY);
		job = only_job(wheel, FIRST + HOUR + (int64_t)size * DAY, 1);
		assert_string_equal(job->key, key);
		assert_string_equal(job->cron, rule);
		assert_payload(job, noise(), size);
	}
}

TEST(a_bad_series_is_refused_and_changes_nothing)
{
	struct timewheel *wheel = manual_wheel();

	set_daily(wheel, "");
	assert_int_equal(timewheel_set_series(wheel, "report", "0 0 30 2 *", BERLIN, NULL, 0, 0),
			 -EINVAL);
	assert_int_equal(timewheel_set_series(wheel, "report", DAILY, "Berlin", NULL, 0, 0),
			 -EINVAL);
	assert_int_equal(timewheel_set_series(wheel, "report", DAILY, "UTC", NULL, 0,
					      TIMEWHEEL_NEW), -EEXIST);
	assert_int_equal(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "report", .cron = DAILY,
				    .zone = "UTC", .period_ns = DAY), -EINVAL);
	assert_int_equal(submit_job(wheel, TIMEWHEEL_OP_CANCEL, .key = "report", .cron = DAILY,
				    .zone = "UTC"), -EINVAL);
	job_at(wheel, FIRST, FIRST, 1);
}

TEST(a_series_with_years_ends_after_the_last)
{
	struct timewheel *wheel = manual_wheel();
	const int64_t second = FIRST + YEAR;
	struct timewheel_job *job;

	assert_int_equal(timewheel_set_series(wheel, "a", "0 0 9 1 1 ? 2026", BERLIN, NULL, 0, 0),
			 -ERANGE);
	assert_ok(timewheel_set_series(wheel, "a", "CRON_TZ=" BERLIN " 0 0 9 1 1 ? 2027-2028", NULL,
				       NULL, 0, 0));
	assert_string_equal(job_at(wheel, FIRST, FIRST, 1)->zone, BERLIN);
	job_at(wheel, second, second, 1);
	advance(wheel, 2 * YEAR);
	assert_no_job(wheel);
	assert_int_equal(timewheel_get_job(wheel, "a", &job), 1);
	assert_int_equal(job->state, TIMEWHEEL_STATE_DEAD);
	free(job);
}
