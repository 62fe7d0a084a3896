// SPDX-License-Identifier: MIT
/* When work fails: extend, retry, snooze, bury, revive and pause. */
#include "jobs.h"

#define DEFAULT_DELAY	TIMEWHEEL_DEFAULT_DELAY
#define EXISTING	TIMEWHEEL_EXISTING

static const uint16_t settlements[] = {
	TIMEWHEEL_OP_ACK, TIMEWHEEL_OP_EXTEND, TIMEWHEEL_OP_RETRY, TIMEWHEEL_OP_SNOOZE,
	TIMEWHEEL_OP_BURY,
};

static void assert_stale(struct timewheel *wheel, const struct timewheel_job *job)
{
	const struct timewheel_job *before = job_of(wheel, job->key), *after;

	for (size_t i = 0; i < ARRAY_SIZE(settlements); i++) {
		bool needs_lease = settlements[i] != TIMEWHEEL_OP_ACK &&
				   settlements[i] != TIMEWHEEL_OP_EXTEND;

		assert_int_equal(submit_job(wheel, settlements[i], .key = job->key,
					    .data = job->receipt),
				 needs_lease && !job->receipt ? -ENOLCK : 0);
		assert_int_equal(submit_job(wheel, settlements[i], EXISTING, .key = job->key,
					    .data = job->receipt), -ENOENT);
	}
	after = job_of(wheel, job->key);
	assert_int_equal(after->state, before->state);
	assert_int_equal(after->attempt, before->attempt);
	assert_int_equal(after->due_ns, before->due_ns);
}

static void assert_busy(struct timewheel *wheel, const char *key)
{
	assert_int_equal(timewheel_cancel_job(wheel, key, EXISTING), -EBUSY);
	assert_int_equal(timewheel_set_job(wheel, key, 0, NULL, 0, EXISTING), -EBUSY);
	assert_int_equal(timewheel_set_job(wheel, key, 0, NULL, 0, TIMEWHEEL_NEW), -EEXIST);
}

/* That the job waits from @least to @most after a moment since @start. */
static void assert_waits(struct timewheel *wheel, const char *key, int64_t start, int64_t least,
			 int64_t most)
{
	int64_t due = job_of(wheel, key)->due_ns;

	assert_deadline(due, start + least, now() + most + MS);
}

static void assert_is_leased_for(struct timewheel *wheel, const char *key, int64_t start,
				 int64_t length)
{
	if (differs(CLAIMS_SHOW))
		assert_waits(wheel, key, start, HOUR - MINUTE, HOUR + MINUTE);
	else
		assert_waits(wheel, key, start, length, length);
}

TEST(extend_moves_the_end_of_a_lease_and_keeps_the_receipt)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");
	int64_t start = now();

	assert_ok(timewheel_extend_job(wheel, job, 5 * HOUR, EXISTING));
	assert_is_leased_for(wheel, "a", start, 5 * HOUR);
	assert_ok(timewheel_extend_job(wheel, job, 5 * MS, EXISTING));
	await_readable(wheel);
	if (differs(NO_LATE_ANSWERS)) {
		assert_int_equal(timewheel_extend_job(wheel, job, HOUR, EXISTING), -ENOENT);
		job = next_job(wheel);
	}
	start = now();
	assert_ok(timewheel_extend_job(wheel, job, 0, EXISTING | DEFAULT_DELAY));
	assert_is_leased_for(wheel, "a", start, HOUR);
	assert_quiet(wheel);
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_LEASED);
	assert_int_equal(counter(wheel, leased), 1);
	assert_int_equal(timewheel_extend_job(wheel, job, TIMEWHEEL_HORIZON_NS + 1, 0), -ERANGE);
	assert_ok(timewheel_ack_job(wheel, job, EXISTING));
	assert_false(has_job(wheel, "a"));
}

TEST(a_retry_is_pending_and_ends_the_receipt)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");
	int64_t start = now();

	assert_ok(timewheel_retry_job(wheel, job, 2 * HOUR, EXISTING));
	assert_waits(wheel, "a", start, 2 * HOUR, 2 * HOUR);
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_PENDING);
	assert_stale(wheel, job);
	assert_busy(wheel, "a");
	assert_int_equal(counter(wheel, pending), 1);
	assert_int_equal(counter(wheel, leased), 0);
	assert_int_equal(counter(wheel, retried), 1);
}

TEST(a_retry_counts_as_an_attempt_and_a_snooze_does_not)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 2);
	const struct timewheel_job *first = start_job(wheel, "a"), *job = first;

	for (uint32_t attempt = 1; attempt <= 2; attempt++) {
		for (int i = 0; i < 3; i++) {
			int64_t start = now();

			assert_ok(timewheel_snooze_job(wheel, job, 5 * MS, EXISTING));
			assert_int_equal(timewheel_ack_job(wheel, job, EXISTING), -ENOENT);
			job = next_job(wheel);
			assert_true(now() >= start + 5 * MS);
			assert_int_equal(job->attempt, attempt);
		}
		assert_int_equal(job->deadline_ns, first->deadline_ns);
		assert_ok(timewheel_retry_job(wheel, job, 0, EXISTING));
		job = attempt < 2 ? next_job(wheel) : job_of(wheel, "a");
	}
	assert_int_equal(job->state, TIMEWHEEL_STATE_DEAD);
	assert_int_equal(job->attempt, 2);
	assert_int_equal(counter(wheel, retried), 2);
}

TEST(settling_keeps_period_data_and_payload)
{
	for (size_t i = 1; i < ARRAY_SIZE(settlements); i++) {
		struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
		const struct timewheel_job *job;

		assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "a", .period_ns = HOUR,
				     .data = 9, .payload = noise(), .payload_size = 3000));
		assert_ok(submit_job(wheel, settlements[i], EXISTING, .key = "a",
				     .data = next_job(wheel)->receipt));
		job = job_of(wheel, "a");
		assert_int_equal(job->period_ns, HOUR);
		assert_int_equal(job->data, 9);
		assert_payload(job, noise(), 3000);
	}
}

TEST(without_a_backoff_a_retry_waits_for_the_end_of_the_lease)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR);
	const struct timewheel_job *job = start_job(wheel, "a");
	int64_t start = now(), end;

	assert_ok(timewheel_extend_job(wheel, job, 3 * HOUR, 0));
	end = job_of(wheel, "a")->due_ns;
	assert_ok(timewheel_retry_job(wheel, job, 0, DEFAULT_DELAY));
	assert_waits(wheel, "a", start, 3 * HOUR, 3 * HOUR);
	if (!differs(CLAIMS_SHOW))
		assert_int_equal(job_of(wheel, "a")->due_ns, end);
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_PENDING);
}

TEST(the_backoff_doubles_up_to_its_limit)
{
	static const struct { uint32_t attempt; int64_t wait; } cases[] = {
		{ 1, MINUTE }, { 2, 2 * MINUTE }, { 3, 4 * MINUTE }, { 6, 32 * MINUTE },
		{ 7, HOUR }, { 64, HOUR }, { 65, HOUR }, { UINT32_MAX, HOUR },
	};
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .backoff_ns = MINUTE);

	for (size_t i = 0; i < 10 * ARRAY_SIZE(cases); i++) {
		int64_t wait = cases[i / 10].wait, start = now();
		uint32_t attempt = cases[i / 10].attempt;
		const struct timewheel_job *job;

		if (differs(COLUMN_TYPES) && attempt > INT32_MAX)
			attempt = INT32_MAX;
		assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "a", .count = 1,
				     .attempt = attempt - 1));
		job = next_job(wheel);
		assert_int_equal(job->attempt, attempt);
		assert_ok(timewheel_retry_job(wheel, job, 0, DEFAULT_DELAY));
		assert_waits(wheel, "a", start, wait / 2, wait);
	}
}

TEST(a_timer_with_no_lease_takes_no_answer)
{
	struct timewheel *wheel = new_wheel();

	assert_ok(set_text(wheel, "a", HOUR, ""));
	assert_stale(wheel, job_of(wheel, "a"));
}

TEST(a_dead_timer_stays_until_revived_cancelled_or_replaced)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .max = 1);
	const struct timewheel_job *job = start_job(wheel, "a");
	struct timewheel_job *listed;

	assert_ok(timewheel_bury_job(wheel, job, EXISTING));
	assert_stale(wheel, job);
	assert_busy(wheel, "a");
	assert_quiet(wheel);
	assert_int_equal(timewheel_list_jobs(wheel, &(uint64_t){ 0 }, &listed, 9, 0), 1);
	assert_int_equal(listed->state, TIMEWHEEL_STATE_DEAD);
	assert_string_equal(listed->payload, "work");
	assert_int_equal(counter(wheel, dead), 1);
	assert_int_equal(timers_in(wheel), 0);
	assert_no_room(set(wheel, 1, HOUR));

	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "a"), EXISTING));
	assert_int_equal(counter(wheel, dead), 1);
	assert_ok(timewheel_cancel_job(wheel, "a", 0));
	assert_ok(timewheel_bury_job(wheel, start_job(wheel, "b"), EXISTING));
	assert_ok(timewheel_clear(wheel));
	assert_int_equal(counter(wheel, dead), 0);
	assert_int_equal(counter(wheel, stored_bytes), 0);
}

TEST(revive_starts_a_dead_timer_over_and_leaves_others)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 2);
	const struct timewheel_job *job;

	assert_ok(timewheel_retry_job(wheel, start_job(wheel, "a"), 0, 0));
	assert_ok(timewheel_retry_job(wheel, next_job(wheel), HOUR, 0));
	assert_ok(timewheel_revive_job(wheel, "a", EXISTING));
	assert_int_equal(counter(wheel, dead), 0);
	job = next_job(wheel);
	assert_int_equal(job->attempt, 1);
	assert_int_equal(job->data, 7);
	assert_string_equal(job->payload, "work");

	assert_ok(set_text(wheel, "b", HOUR, ""));
	for (char key[] = "a"; *key <= 'c'; ++*key) {
		assert_ok(timewheel_revive_job(wheel, key, 0));
		assert_int_equal(timewheel_revive_job(wheel, key, EXISTING), -ENOENT);
	}
	assert_quiet(wheel);
	assert_ok(timewheel_ack_job(wheel, job, EXISTING));
}

TEST(timers_die_on_time_with_no_reader)
{
	struct timewheel *wheel = new_wheel(.lease_ns = 50 * MS, .attempts = 1);
	struct timewheel_event events[200];

	set_many(wheel, 200, 0, 0);
	assert_int_equal(next_events(wheel, events, 200), 200);
	sleep_for(SECOND);
	assert_int_equal(counter(wheel, dead), 200);
	assert_int_equal(timers_in(wheel), 0);
	assert_quiet(wheel);
}

TEST(a_receipt_outlasts_a_death_by_its_lease)
{
	struct timewheel *wheel = new_wheel(.lease_ns = 5 * MS, .attempts = 1);
	const struct timewheel_job *acked = start_job(wheel, "a");
	const struct timewheel_job *extended = start_job(wheel, "b");
	const struct timewheel_job *revived = start_job(wheel, "c");

	sleep_for(50 * MS);
	assert_int_equal(job_of(wheel, "a")->state, TIMEWHEEL_STATE_DEAD);
	if (differs(NO_LATE_ANSWERS)) {
		assert_stale(wheel, acked);
		return;
	}
	assert_ok(timewheel_ack_job(wheel, acked, EXISTING));
	assert_false(has_job(wheel, "a"));
	assert_ok(timewheel_extend_job(wheel, extended, HOUR, EXISTING));
	assert_int_equal(job_of(wheel, "b")->state, TIMEWHEEL_STATE_LEASED);
	assert_int_equal(counter(wheel, leased), 1);
	assert_int_equal(counter(wheel, dead), 1);
	assert_ok(timewheel_revive_job(wheel, "c", EXISTING));
	assert_stale(wheel, revived);
	assert_ok(timewheel_extend_job(wheel, extended, 0, EXISTING));
	assert_int_equal(job_of(wheel, "b")->state, TIMEWHEEL_STATE_DEAD);
}

TEST(an_abandoned_occurrence_joins_the_next)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 1);
	const struct timewheel_job *first, *job;

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = "a", .period_ns = 30 * MS));
	first = next_job(wheel);
	job = first;
	for (int i = 0; i < 2; i++) {
		uint64_t passed = (now() - first->deadline_ns) / (30 * MS) + 1;

		assert_ok(i ? timewheel_bury_job(wheel, job, EXISTING) :
			      timewheel_retry_job(wheel, job, 0, EXISTING));
		job = next_job(wheel);
		assert_int_equal(job->attempt, 1);
		assert_int_equal(job->deadline_ns, first->deadline_ns);
		assert_between(job->count, passed + 1,
			       (now() - first->deadline_ns) / (30 * MS) + 1);
	}
	assert_int_equal(counter(wheel, abandoned), 2);
	assert_int_equal(counter(wheel, dead), 0);
}

/* An in-process wheel learns only at its next call that the lease has ended. */
TEST(an_occurrence_is_abandoned_when_its_lease_ends_not_when_that_is_noticed)
{
	struct timewheel *wheel = new_wheel(.lease_ns = 5 * MS, .attempts = 1);
	int64_t next;

	assert_ok(set(wheel, 1, 0, .period_ns = SECOND));
	next = next_event(wheel).deadline_ns + SECOND;
	sleep_until(next + 50 * MS);
	assert_int_equal(counter(wheel, due), 1);
	assert_int_equal(next_event(wheel).count, 2);
}

TEST(a_paused_wheel_shows_no_event_but_works_on)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 1);
	const struct timewheel_job *acked = start_job(wheel, "a"), *lost = start_job(wheel, "b");
	struct timewheel_job *jobs;

	assert_ok(set(wheel, 1, 0));
	assert_ok(timewheel_pause(wheel));
	assert_ok(timewheel_pause(wheel));
	assert_ok(timewheel_ack_job(wheel, acked, EXISTING));
	assert_ok(timewheel_extend_job(wheel, lost, MS, EXISTING));
	assert_ok(set(wheel, 2, MS));
	sleep_for(50 * MS);
	assert_int_equal(timewheel_take_jobs(wheel, &jobs, 1), -EAGAIN);
	assert_int_equal(timewheel_read(wheel, &(struct timewheel_event){}, 1), -EAGAIN);
	assert_false(polls_readable(timewheel_fd(wheel), 0));
	assert_int_equal(counter(wheel, paused), 1);
	assert_int_equal(counter(wheel, due), 2);
	assert_int_equal(counter(wheel, dead), 1);

	assert_ok(timewheel_resume(wheel));
	assert_int_equal(counter(wheel, paused), 0);
	assert_int_equal(next_event(wheel).id, 1);
	assert_int_equal(next_event(wheel).id, 2);
}

static void *take_one(void *wheel)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_take_jobs(wheel, &job, 1), 1);
	return job;
}

TEST(resume_wakes_every_reader_that_has_an_event)
{
	struct timewheel *wheel;
	pthread_t readers[3];

	alarm(30);
	assert_ok(open_wheel(&wheel, NULL, 0));
	assert_ok(timewheel_pause(wheel));
	set_many(wheel, ARRAY_SIZE(readers), 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		assert_ok(pthread_create(&readers[i], NULL, take_one, wheel));
	sleep_for(100 * MS);
	assert_int_equal(counter(wheel, delivered), 0);
	assert_ok(timewheel_resume(wheel));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		assert_ok(pthread_join(readers[i], NULL));
}

TEST(oldest_due_is_the_wait_of_the_next_event)
{
	struct timewheel *wheel = new_wheel();
	struct timewheel_event events[2];
	int64_t start = now(), waited;

	assert_ok(set(wheel, 1, HOUR));
	assert_int_equal(counter(wheel, oldest_due_ns), 0);
	assert_ok(set(wheel, 2, 0));
	sleep_for(50 * MS);
	assert_ok(set(wheel, 3, 0));
	waited = (int64_t)counter(wheel, oldest_due_ns);
	assert_between(waited, 50 * MS, now() - start);
	assert_int_equal(next_events(wheel, events, 2), 2);
	assert_int_equal(counter(wheel, oldest_due_ns), 0);
}

TEST(a_restored_timer_has_its_history)
{
	struct timewheel *wheel = new_wheel(.lease_ns = HOUR, .attempts = 3);
	int64_t start = now();

	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "waits", .count = 1, .attempt = 2,
			     .due_ns = HOUR));
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "spent", .count = 1,
			     .attempt = 3));
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_RESTORE, .key = "dead", .count = 1, .attempt = 1,
			     .state = TIMEWHEEL_STATE_DEAD));
	assert_waits(wheel, "waits", start, HOUR, HOUR);
	assert_int_equal(job_of(wheel, "waits")->attempt, 2);
	assert_busy(wheel, "waits");
	assert_stale(wheel, job_of(wheel, "waits"));
	assert_int_equal(job_of(wheel, "spent")->state, TIMEWHEEL_STATE_DEAD);
	assert_int_equal(job_of(wheel, "dead")->attempt, 1);
	assert_int_equal(counter(wheel, dead), 2);
	assert_quiet(wheel);
}
