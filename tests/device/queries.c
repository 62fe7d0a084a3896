// SPDX-License-Identifier: MIT
/* Bad ioctls, sysfs, fdinfo and tracepoints. */
#include "harness.h"

#define TRACING	"/sys/kernel/tracing/"

TEST(bad_ioctls_are_refused)
{
	struct plain_record found[1];
	int fd = private_wheel();

	assert_ok(set(fd, 1, HOUR));
	assert_int_equal(control(fd, _IO(TIMEWHEEL_IOC_MAGIC, 99), NULL), -ENOTTY);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_DESCRIBE, NULL), -EFAULT);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CONFIGURE, NULL), -EFAULT);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_FIND, &FETCH_INTO(found, .id = 2)), -ENOENT);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_WALK, &(struct timewheel_fetch){}), -EINVAL);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_WALK,
				 &(struct timewheel_fetch){ 0, sizeof(found), 1 }), -EFAULT);
	assert_int_equal(control(named_wheel(), TIMEWHEEL_IOC_CONFIGURE, SETTINGS()), -EPERM);
}

TEST(counters_and_fdinfo_tell_the_story)
{
	int fd = private_wheel(.tick_ns = 2 * MS);
	char path[64], expected[768];

	set_many(fd, 10, 0, HOUR);
	set_many(fd, 4, 0, 0);
	assert_ok(cancel(fd, 9));
	next_event(fd);
	assert_int_equal(timer_of(fd, 1).state, TIMEWHEEL_STATE_DUE);
	assert_int_equal(timer_of(fd, 8).state, TIMEWHEEL_STATE_PENDING);

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	snprintf(expected, sizeof(expected),
		 "instance:\t%016llx\nkind:\tprivate\ntick_ns:\t2000000\nslots:\t256\n"
		 "clock:\tmonotonic\nmax:\t16777216\nlease_ns:\t0\npending:\t5\ndue:\t3\n"
		 "leased:\t0\nbytes:\t%llu\nset:\t14\nreplaced:\t4\ncancelled:\t1\ndelivered:\t1\n"
		 "redelivered:\t0\nacked:\t0\nrefused:\t0\ncallbacks:\t0\nbehind:\t0\n"
		 "max_bytes:\t1073741824\nattempts:\t0\nbackoff_ns:\t0\n"
		 "backoff_max_ns:\t3600000000000\ndead:\t0\npaused:\t0\nretried:\t0\nabandoned:\t0\n"
		 "oldest_due_ns:\t",
		 status_of(fd).instance, counter(fd, bytes));
	assert_memory_equal(strstr(read_file(path), "instance:"), expected, strlen(expected));
	assert_string_equal(strstr(read_file(path), "stored_bytes:"),
			    "stored_bytes:\t0\nkeeper:\tnone\nkeeper_error:\t0\nunsaved:\t0\n"
			    "unsaved_ns:\t0\nfailing:\t0\noldest_running_ms:\t0\nthrottled:\t0\n"
			    "relayed:\t0\n");
}

TEST(tracepoints_follow_a_timer)
{
	static const char *const steps[] = {
		"timewheel_set: wheel=%016llx id=41 ", "timewheel_cancel: wheel=%016llx id=41 ",
		"timewheel_set: wheel=%016llx id=42 ", "timewheel_expire: wheel=%016llx timers=1 ",
		"timewheel_deliver: wheel=%016llx id=42 ",
	};
	int fd = private_wheel();
	const char *trace;
	char step[80];

	write_file(TRACING "events/timewheel/enable", "1");
	assert_ok(set(fd, 41, HOUR));
	assert_ok(cancel(fd, 41));
	assert_ok(set(fd, 42, 5 * MS));
	next_event(fd);
	write_file(TRACING "events/timewheel/enable", "0");

	trace = read_file(TRACING "trace_pipe");
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		snprintf(step, sizeof(step), steps[i], status_of(fd).instance);
		assert_non_null(strstr(trace, step));
	}
}

static void settle(int fd, uint16_t op)
{
	struct timewheel_event event = next_event(fd);

	assert_ok(submit(fd, REQUEST(op, .id = event.id, .data = event.receipt)));
}

TEST(sysfs_and_fdinfo_show_failed_work)
{
	static const char *const fields[][2] = {
		{ "attempts", "4\n" }, { "backoff_ns", "5\n" }, { "backoff_max_ns", "6\n" },
		{ "max_bytes", "99\n" }, { "dead", "2\n" }, { "paused", "1\n" },
		{ "retried", "3\n" }, { "abandoned", "1\n" }, { "stored_bytes", "7\n" },
	};
	int fd = named_wheel(.lease_ns = HOUR, .attempts = 4, .backoff_ns = 5, .backoff_max_ns = 6,
			     .max_bytes = 99);
	char path[64], line[64];
	int64_t start, waited;

	set_many(fd, 2, 0, 0);
	assert_ok(set(fd, 2, 0, .period_ns = HOUR));
	for (int i = 0; i < 6; i++)
		settle(fd, i < 3 ? TIMEWHEEL_OP_RETRY : TIMEWHEEL_OP_BURY);
	start = now();
	assert_ok(set_keyed(fd, "key", 0, "work", 4));
	assert_ok(submit(fd, REQUEST(TIMEWHEEL_OP_PAUSE)));
	sleep_for(20 * MS);

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		snprintf(path, sizeof(path), SYSFS "%s", fields[i][0]);
		assert_string_equal(read_file(path), fields[i][1]);
		snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
		snprintf(line, sizeof(line), "\n%s:\t%s", fields[i][0], fields[i][1]);
		assert_non_null(strstr(read_file(path), line));
	}
	waited = atoll(read_file(SYSFS "oldest_due_ns"));
	assert_between(waited, 20 * MS, now() - start);
}

TEST(lateness_counts_from_the_end_of_the_tick)
{
	int fd = named_wheel(.tick_ns = SECOND);
	int64_t end = (now() + 200 * MS) / SECOND * SECOND + 2 * SECOND;
	struct timewheel_event events[3];
	const char *lateness;

	set_many(fd, 3, 0, end - SECOND + 1, .flags = TIMEWHEEL_ABSOLUTE);
	sleep_until(end + 150 * MS);
	assert_int_equal(next_events(fd, events, 3), 3);
	lateness = read_file(SYSFS "lateness");
	assert_non_null(strstr(lateness, "\n100000000 0\n1000000000 3\n10000000000 0\n"));
	assert_between(atoll(strstr(lateness, "sum_us ") + 7), 450000, 3 * (now() - end) / US);
}

TEST(tracepoints_follow_a_job_and_show_no_payload)
{
	int fd = private_wheel(.lease_ns = HOUR);
	const char *trace;

	write_file(TRACING "events/timewheel/enable", "1");
	assert_ok(set(fd, 43, 0));
	settle(fd, TIMEWHEEL_OP_RETRY);
	settle(fd, TIMEWHEEL_OP_BURY);
	assert_ok(set_keyed(fd, "order 1", HOUR, "secret", 6));
	write_file(TRACING "events/timewheel/enable", "0");

	trace = read_file(TRACING "trace_pipe");
	assert_null(strstr(trace, "secret"));
	trace = strstr(trace, "timewheel_retry: ");
	assert_non_null(trace);
	trace = strstr(trace, "timewheel_give_up: ");
	assert_non_null(trace);
	assert_non_null(strstr(trace, " id=43 "));
	assert_non_null(strstr(trace, " id=0 "));
	assert_non_null(strstr(trace, " payload_size=6 key=order 1\n"));
}
