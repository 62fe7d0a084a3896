// SPDX-License-Identifier: MIT
/* Settings, counters, listings, fdinfo and tracepoints. */
#include "harness.h"

#define TRACING	"/sys/kernel/tracing/"

TEST(a_new_wheel_has_the_default_settings)
{
	int fd = open_text(DEVICE, O_RDWR);
	struct timewheel_status status = status_of(fd);
	uint32_t version = 0;

	assert_ok(ioctl(fd, TIMEWHEEL_IOC_VERSION, &version));
	assert_int_equal(version, 1);
	assert_int_equal(status.kind, TIMEWHEEL_KIND_PRIVATE);
	assert_memory_equal(&status.settings, SETTINGS(MS, 0, 1 << 24, 256),
			    sizeof(status.settings));
	assert_between(status.counters.bytes, 1, 32 << 10);
}

TEST(settings_are_checked_and_rounded)
{
	static const struct timewheel_settings bad[] = {
		{ .tick_ns = 10 * US - 1 }, { .tick_ns = HOUR + 1 }, { .slots = 4097 },
		{ .clock = 2 }, { .max = (1ULL << 31) + 1 }, { .lease_ns = MS - 1 },
		{ .lease_ns = TIMEWHEEL_HORIZON_NS + 1 }, { .reserved[3] = 1 },
	};
	int fd = private_wheel(.slots = 1, .tick_ns = HOUR, .max = 1ULL << 31);

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(control(fd, TIMEWHEEL_IOC_CONFIGURE, &bad[i]), -EINVAL);
	assert_int_equal(status_of(fd).settings.slots, 8);
	assert_int_equal(status_of(private_wheel(.slots = 2049)).settings.slots, 4096);

	assert_ok(set(fd, 1, 0));
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CONFIGURE, SETTINGS()), -EBUSY);
	next_event(fd);
	assert_ok(control(fd, TIMEWHEEL_IOC_CONFIGURE,
			  SETTINGS(.clock = TIMEWHEEL_CLOCK_BOOTTIME)));
	assert_ok(set(fd, 2, 5 * MS));
	assert_int_equal(next_event(fd).id, 2);
	assert_int_equal(control(named_wheel(), TIMEWHEEL_IOC_CONFIGURE, SETTINGS()), -EPERM);
}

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
}

TEST(counters_and_fdinfo_tell_the_story)
{
	int fd = private_wheel(.tick_ns = 2 * MS);
	char path[64], expected[512];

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
		 "redelivered:\t0\nacked:\t0\nrefused:\t0\ncallbacks:\t0\nbehind:\t0\n",
		 status_of(fd).instance, counter(fd, bytes));
	assert_string_equal(strstr(read_file(path), "instance:"), expected);
}

TEST(clear_and_cancel_give_the_memory_back)
{
	int fd = private_wheel();
	uint64_t empty = counter(fd, bytes);

	set_many(fd, 20000, 0, HOUR);
	assert_between(counter(fd, bytes) - empty, 20000 * 64L, 20000 * 74L);
	set_many(fd, 100, 0, 0);
	assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
	assert_quiet(fd);
	assert_int_equal(counter(fd, cancelled), 20000);
	assert_between(counter(fd, bytes) - empty, 0, PAGE);

	set_many(fd, 20000, 0, HOUR);
	assert_int_equal(submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL), 20000, 1), 20000);
	assert_between(counter(fd, bytes) - empty, 0, PAGE);
}

static void churn(int fd)
{
	struct timewheel_event events[256];

	for (uint64_t round = 0;; round++) {
		uint64_t first = 100000 + round % 7 * 3000;

		set_many(fd, 3000, first, round % 2 ? HOUR : MS);
		set_many(fd, 200, round * 200 % 4000, HOUR + round);
		submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL, .id = 100000 + round % 5 * 3000), 6000,
			    1);
		while (read(fd, events, sizeof(events)) > 0)
			;
	}
}

TEST(a_listing_amid_changes_has_every_lasting_timer)
{
	struct timewheel_timer timers[37];
	int fd = named_wheel();
	pid_t churner;

	for (int id = 0; id < 4000; id += 20) {
		set_many(fd, 20, id, HOUR);
		set_many(fd, 70, 100000 + id * 4, HOUR);
	}
	IN_CHILD(churner) {
		churn(fd);
	}
	for (int listings = 0; listings < 5 || !counter(fd, delivered); listings++) {
		struct timewheel_list list = { 0, (uintptr_t)timers, ARRAY_SIZE(timers) };
		bool seen[4000] = {};

		do {
			assert_ok(ioctl(fd, TIMEWHEEL_IOC_LIST, &list));
			for (uint32_t i = 0; i < list.count; i++)
				if (timers[i].id < ARRAY_SIZE(seen))
					seen[timers[i].id] = true;
		} while (list.count);
		assert_null(memchr(seen, false, sizeof(seen)));
	}
	kill_and_join(churner);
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
