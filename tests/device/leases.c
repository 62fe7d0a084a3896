// SPDX-License-Identifier: MIT
/* Leases in the text protocol, and those that a reader of a shared wheel asks for. */
#include "harness.h"

TEST(text_carries_receipts)
{
	int fd = open_text(DEVICE, O_RDWR);
	char receipt[24], line[64];
	int length = 0, fields;

	assert_said(fd, "config lease=1h\nset 5 0\n");
	fields = sscanf(next_line(fd), "5 data=0 count=1 receipt=%23[0-9] attempt=1\n%n", receipt,
			&length);
	assert_int_equal(fields, 1);
	assert_int_not_equal(length, 0);
	snprintf(line, sizeof(line), "ack 5 receipt=%s existing\n", receipt);
	assert_said(fd, line);
	assert_int_equal(say(fd, line), -ENOENT);
}

static const struct timewheel_job *lease_one(struct timewheel *wheel)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_lease_jobs(wheel, &job, 1), 1);
	assert_int_not_equal(job->receipt, 0);
	return job;
}

static void assert_leases_by_default(struct timewheel *wheel)
{
	int fd = timewheel_fd(wheel);
	const struct timewheel_job *job;
	int64_t start = now();

	assert_ok(timewheel_set(wheel, 1, 0, 0, 0, 0));
	job = lease_one(wheel);
	assert_int_equal(timer_of(fd, 1).state, TIMEWHEEL_STATE_LEASED);
	assert_between(timer_of(fd, 1).due_ns, start + 30 * SECOND, now() + 30 * SECOND + MS);
	assert_ok(timewheel_retry_job(wheel, job, 0, TIMEWHEEL_DEFAULT_DELAY));
	assert_between(timer_of(fd, 1).due_ns, start + 5 * SECOND, now() + 10 * SECOND + MS);

	assert_ok(timewheel_set(wheel, 1, 0, 0, 0, 0));
	for (int attempt = 1; attempt <= 25; attempt++) {
		job = lease_one(wheel);
		assert_int_equal(job->attempt, attempt);
		assert_ok(timewheel_retry_job(wheel, job, 0, TIMEWHEEL_EXISTING));
	}
	assert_int_equal(counter(fd, dead), 1);

	/* A plain read still ends a timer, also one that a worker has had. */
	assert_ok(timewheel_revive_job(wheel, "1", 0));
	assert_ok(timewheel_retry_job(wheel, lease_one(wheel), 0, 0));
	assert_ok(timewheel_set(wheel, 2, 0, 0, 0, 0));
	assert_int_equal(next_event(fd).receipt, 0);
	assert_int_equal(next_event(fd).receipt, 0);
	assert_int_equal(timers_in(fd), 0);
	assert_int_equal(status_of(fd).settings.lease_ns, 0);
}

TEST(a_reader_gets_a_lease_on_a_shared_wheel_that_has_none)
{
	unsigned int flags = TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE;
	struct timewheel *wheel;

	assert_ok(timewheel_open_user(&wheel, flags));
	assert_leases_by_default(wheel);
	assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
	assert_ok(timewheel_open_named(&wheel, "test", flags));
	assert_leases_by_default(wheel);
}

TEST(text_takes_keys_as_typed_and_a_period_with_no_time)
{
	int fd = open_text(DEVICE, O_RDWR);
	int64_t deadline;

	assert_said(fd, "set 001001 0\nset 1001 every=1H30M\n");
	deadline = timer_of(fd, 1001).deadline_ns;
	assert_between(deadline - now(), 89 * MINUTE, 90 * MINUTE);
	assert_string_equal(next_line(fd), "001001 data=0 count=1\n");
	assert_said(fd, "cancel 001001\nset 1001 data=5 every=90m\n");
	assert_int_equal(timer_of(fd, 1001).deadline_ns, deadline);
	assert_int_equal(timer_of(fd, 1001).data, 5);
	assert_int_equal(say(fd, "set 1 3M\n"), -EINVAL);
	assert_int_equal(say(fd, "set 1 data=5\n"), -EINVAL);
}
