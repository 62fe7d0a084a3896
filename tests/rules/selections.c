// SPDX-License-Identifier: MIT
/* Listing, counting, cancelling and reviving jobs by prefix and state. */
#include "jobs.h"

#define DEAD		TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD)
#define PENDING		TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_PENDING)
#define LEASED		TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_LEASED)
#define SELECT(...)	(&(struct timewheel_selection){ __VA_ARGS__ })

/* Both ways must agree. */
static uint64_t selected(struct timewheel *wheel, const char *prefix, uint32_t states)
{
	uint64_t cursor = 0, listed = 0, counted;
	struct timewheel_job *jobs;
	int count;

	while ((count = timewheel_select_jobs(wheel, SELECT(prefix, states), &cursor, &jobs, 7,
					      0)) > 0) {
		for (int i = 0; i < count; i++, listed++)
			assert_ok(strncmp(jobs[i].key, prefix, strlen(prefix)));
		free(jobs);
	}
	assert_ok(count);
	assert_ok(timewheel_count_jobs(wheel, SELECT(prefix, states), &counted));
	assert_int_equal(listed, counted);
	return counted;
}

TEST(jobs_are_selected_by_prefix_and_state)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	uint64_t count;

	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "mail:1"), 0));
	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "sms:1"), 0));
	start_job(wheel, "mail:2");
	set_many(wheel, 10000, 0, HOUR);
	assert_ok(set_text(wheel, "mail:3", HOUR, ""));
	assert_ok(set_text(wheel, "mail", HOUR, ""));

	assert_int_equal(selected(wheel, "mail:", 0), 3);
	assert_int_equal(selected(wheel, "mail:", DEAD | LEASED), 2);
	assert_int_equal(selected(wheel, "", DEAD), 2);
	assert_int_equal(selected(wheel, "99", PENDING), 1 + 10 + 100);
	assert_int_equal(selected(wheel, "0", 0), 1);
	assert_int_equal(selected(wheel, "none", 0), 0);

	assert_ok(timewheel_cancel_jobs(wheel, SELECT("mail:", PENDING | DEAD), &count));
	assert_int_equal(count, 2);
	assert_true(has_job(wheel, "mail") && has_job(wheel, "mail:2") && has_job(wheel, "sms:1"));
	assert_ok(timewheel_cancel_jobs(wheel, NULL, &count));
	assert_int_equal(count, 10003);
	assert_int_equal(counter(wheel, cancelled), 10005);
}

TEST(a_bad_selection_cancels_nothing)
{
	struct timewheel *wheel = new_wheel();
	char prefix[TIMEWHEEL_KEY_MAX + 2] = "";
	uint64_t count;

	memset(prefix, '1', sizeof(prefix) - 1);
	assert_ok(set(wheel, 1, HOUR));
	assert_int_equal(timewheel_cancel_jobs(wheel, SELECT(prefix), &count), -EMSGSIZE);
	assert_int_equal(timewheel_cancel_jobs(wheel, SELECT(.states = 1), &count), -EINVAL);
	assert_int_equal(timewheel_cancel_jobs(wheel, SELECT(.reserved[0] = 1), &count), -EINVAL);
	assert_int_equal(timers_in(wheel), 1);
}

TEST(the_oldest_are_revived_first)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	static const char *const keys[] = { "a2", "a0", "b0", "a1" };
	uint64_t count;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, TIMEWHEEL_ABSOLUTE,
				     .key = keys[i], .when_ns = (keys[i][1] - '0') * SECOND,
				     .state = TIMEWHEEL_STATE_DEAD));
	assert_ok(set_text(wheel, "a3", HOUR, ""));
	assert_ok(timewheel_revive_jobs(wheel, SELECT("a", PENDING), &count));
	assert_int_equal(count, 0);
	assert_ok(timewheel_revive_jobs(wheel, SELECT("a"), &count));
	assert_int_equal(count, 3);
	for (int i = 0; i < 3; i++)
		assert_int_equal(next_job(wheel)->key[1], '0' + i);
	assert_no_event(wheel);
}
