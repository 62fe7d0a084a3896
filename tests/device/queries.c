// SPDX-License-Identifier: MIT
/* Bad ioctls, fdinfo and tracepoints. */
#include "harness.h"

#define TRACING	"/sys/kernel/tracing/"

TEST(bad_ioctls_are_refused)
{
	struct timewheel_timer timer = { .id = 2 };
	int fd = private_wheel();

	assert_ok(set(fd, 1, HOUR));
	assert_int_equal(control(fd, _IO(TIMEWHEEL_IOC_MAGIC, 99), NULL), -ENOTTY);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_STATUS, NULL), -EFAULT);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CONFIGURE, NULL), -EFAULT);
	assert_errno(ioctl(fd, TIMEWHEEL_IOC_GET, &timer), ENOENT);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_LIST, &(struct timewheel_list){}), -EINVAL);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_LIST, &(struct timewheel_list){ .capacity = 1 }),
			 -EFAULT);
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
	assert_string_equal(strstr(read_file(path), "stored_bytes:"), "stored_bytes:\t0\n");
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
