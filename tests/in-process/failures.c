// SPDX-License-Identifier: MIT
/* What takes a manual clock to see of failed work. */
#include "../rules/jobs.h"

static struct timewheel *manual_wheel(const struct timewheel_settings *settings)
{
	struct timewheel *wheel;

	assert_ok(timewheel_open_in_process(&wheel, settings, TIMEWHEEL_OPEN_NONBLOCK |
					    TIMEWHEEL_OPEN_MANUAL_CLOCK));
	return wheel;
}

TEST(the_time_of_death_is_the_end_of_the_last_lease)
{
	struct timewheel *wheel = manual_wheel(SETTINGS(.lease_ns = MINUTE, .attempts = 2));

	start_job(wheel, "a");
	assert_ok(timewheel_advance(wheel, MINUTE));
	assert_int_equal(next_job(wheel)->attempt, 2);
	assert_ok(timewheel_advance(wheel, MINUTE - 1));
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_LEASED);
	assert_ok(timewheel_advance(wheel, HOUR));
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_DEAD);
	assert_int_equal(job_of(wheel, "a")->due_ns, 2 * MINUTE);
}

TEST(one_long_advance_keeps_abandoned_timers_in_order)
{
	struct timewheel *wheel = manual_wheel(SETTINGS(.lease_ns = SECOND, .attempts = 1));
	struct timewheel_event events[300];

	set_many(wheel, 300, 0, 0, .period_ns = MINUTE);
	assert_int_equal(next_events(wheel, events, 300), 300);
	assert_ok(set(wheel, 300, 2 * MINUTE));
	assert_ok(timewheel_advance(wheel, HOUR));
	assert_int_equal(next_events(wheel, events, 300), 300);
	for (int i = 0; i < 300; i++) {
		assert_int_equal(events[i].id, i);
		assert_int_equal(events[i].count, 61);
	}
}

TEST(jobs_that_failed_together_return_spread_out)
{
	struct timewheel *wheel = manual_wheel(SETTINGS(.lease_ns = HOUR, .backoff_ns = HOUR,
							.backoff_max_ns = 20 * SECOND));

	set_many(wheel, 2000, 0, 0);
	for (int i = 0; i < 2000; i++)
		assert_ok(timewheel_retry_job(wheel, next_job(wheel), 0, TIMEWHEEL_DEFAULT_DELAY));
	assert_ok(timewheel_advance(wheel, 10 * SECOND - 1));
	assert_quiet(wheel);
	assert_ok(timewheel_advance(wheel, 1));
	for (int second = 0; second < 10; second++) {
		uint64_t before = counter(wheel, due);

		assert_ok(timewheel_advance(wheel, SECOND));
		assert_between(counter(wheel, due) - before, 100, 300);
	}
	assert_int_equal(counter(wheel, due), 2000);
}

#define SCATTERED	20000

static const char *key_for(int index)
{
	static char key[TIMEWHEEL_KEY_MAX + 1];

	sprintf(key, index % 3 ? "k%0*d" : "%*d", index % 3 == 1 ? 200 : 1, index);
	return key;
}

static size_t size_for(int index)
{
	return index % 7 * 90;
}

TEST(compacting_keeps_keys_payloads_and_states)
{
	struct timewheel *wheel = manual_wheel(SETTINGS(.lease_ns = HOUR, .attempts = 1));
	uint64_t before;

	for (int i = 0; i < SCATTERED; i++) {
		const struct timewheel_job *job;

		assert_ok(timewheel_set_job(wheel, key_for(i), 0, noise() + i, size_for(i), 0));
		job = next_job(wheel);
		if (i % 2)
			assert_ok(timewheel_bury_job(wheel, job, TIMEWHEEL_EXISTING));
	}
	for (int i = 0; i < SCATTERED; i++)
		if (i % 31)
			assert_ok(timewheel_cancel_job(wheel, key_for(i), 0));
	before = counter(wheel, bytes);
	assert_ok(timewheel_advance(wheel, MINUTE));
	assert_between(counter(wheel, bytes), 0, before / 3);

	for (int i = 0; i < SCATTERED; i += 31) {
		const struct timewheel_job *job = job_of(wheel, key_for(i));

		assert_payload(job, noise() + i, size_for(i));
		assert_int_equal(job->state, i % 2 ? TIMEWHEEL_STATE_DEAD : TIMEWHEEL_STATE_LEASED);
	}
	assert_ok(timewheel_advance(wheel, HOUR));
	assert_int_equal(counter(wheel, dead), SCATTERED / 31 + 1);
	timewheel_close(wheel);
}
