// SPDX-License-Identifier: MIT
/* Keys and payloads against max_bytes, the user's quota and the cgroup. */
#include "harness.h"

#define CGROUP	"/sys/fs/cgroup/payloads/"

static int set_sized(int fd, size_t index, size_t size)
{
	char key[24];

	sprintf(key, "job:%zu", index);
	return set_keyed(fd, key, HOUR, noise(), size);
}

/* Returns how many jobs went in before @error. */
static size_t fill(int fd, size_t size, int error)
{
	size_t held = 0;
	int err;

	while (!(err = set_sized(fd, held, size)))
		assert_between(++held, 1, 100000);
	assert_int_equal(err, -error);
	return held;
}

/* In a wheel that is full of jobs of @size. */
static void assert_only_growth_is_refused(int fd, size_t size, int error)
{
	uint64_t stored = counter(fd, stored_bytes);

	assert_int_equal(set_sized(fd, 0, 65536), -error);
	assert_int_equal(counter(fd, stored_bytes), stored);
	for (size_t smaller = size; smaller; smaller = smaller * 2 / 3) {
		assert_ok(set_sized(fd, 1, size));
		assert_ok(set_sized(fd, 0, smaller));
	}
	assert_int_equal(counter(fd, stored_bytes), stored - size + 1);
}

TEST(max_bytes_of_a_named_wheel_can_be_changed)
{
	int fd = named_wheel(.max_bytes = 10 * 1005L);

	assert_int_equal(fill(fd, 1000, ENOSPC), 10);
	assert_ok(timewheel_change_max_bytes("test", 100));
	assert_string_equal(read_file(SYSFS "max_bytes"), "100\n");
	assert_only_growth_is_refused(fd, 1000, ENOSPC);
	assert_int_equal(timewheel_change_max_bytes("test", 0), -EINVAL);
	assert_int_equal(timewheel_change_max_bytes("test", TIMEWHEEL_BYTES_MAX + 1), -EINVAL);
	assert_int_equal(timewheel_change_max_bytes("other", 1), -ENOENT);
	assert_ok(timewheel_change_max_bytes("test", 1 << 20));
	assert_ok(set_sized(fd, 0, 65536));
	assert_int_equal(status_of(fd).settings.max, 1 << 24);
}

TEST(payloads_count_towards_the_quota_until_they_go)
{
	static const size_t sizes[] = { 200, 400, 8192 };

	write_file(MAX_USER_BYTES, "%d", 256 << 10);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		int fd = open_as_user(1000);
		size_t held = fill(fd, sizes[i], EDQUOT);

		assert_between(held * sizes[i], 100 << 10, 256 << 10);
		assert_only_growth_is_refused(fd, sizes[i], EDQUOT);
		assert_between(counter(fd, bytes), 0, 256 << 10);
		assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
		assert_between(fill(fd, sizes[i], EDQUOT), held * 9 / 10, held);
		assert_ok(close(fd));
	}
}

TEST(a_full_quota_takes_a_replacement_in_text)
{
	static char line[10000];
	int fd = open_as_user(1000);

	assert_ok(set_sized(fd, 0, 9000));
	write_file(MAX_USER_BYTES, "1");
	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_TEXT));
	sprintf(line, "set job:0 1h payload=%09000d\n", 0);
	assert_said(fd, line);
	sprintf(line, "set job:0 1h payload=%09001d\n", 0);
	assert_int_equal(say(fd, line), -EDQUOT);
}

/* Its own pages are in place first, since faulting one in would call the OOM killer. */
static void fill_cgroup(int fd)
{
	noise();
	assert_ok(mlockall(MCL_CURRENT));
	assert_ok(set_sized(fd, 0, 0));
	write_file(CGROUP "cgroup.procs", "0");
	/* KASAN's red zones double what a page-sized allocation is charged. */
	assert_between(fill(fd, 8192, ENOMEM), kernel_is_checked() ? 150 : 300, 512);
	assert_only_growth_is_refused(fd, 8192, ENOMEM);
}

TEST(payloads_count_towards_the_cgroup_of_their_setter)
{
	int fd = named_wheel();
	pid_t child;

	make_memory_cgroup(CGROUP);
	write_file(CGROUP "memory.max", "4M");
	IN_CHILD(child) {
		fill_cgroup(fd);
	}
	join(child);
	assert_non_null(strstr(read_file(CGROUP "memory.events"), "oom_kill 0\n"));
	assert_between(atol(read_file(CGROUP "memory.current")), 300 * 8192L, 5 << 20);
	assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
	write_file(CGROUP "memory.max", "1M");
	assert_between(atol(read_file(CGROUP "memory.current")), 0, 1 << 20);
	assert_ok(rmdir(CGROUP));
}
