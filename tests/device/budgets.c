// SPDX-License-Identifier: MIT
/* Keys and payloads against max_bytes, the user's quota and the cgroup. */
#include <sys/fsuid.h>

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

static void assert_refused_with_no_loss(int fd, size_t size, int error)
{
	uint64_t stored = counter(fd, stored_bytes);

	assert_int_equal(set_sized(fd, 0, size), -error);
	assert_int_equal(counter(fd, stored_bytes), stored);
}

TEST(max_bytes_of_a_named_wheel_can_be_changed)
{
	int fd = named_wheel(.max_bytes = 10 * 1005L);

	assert_int_equal(fill(fd, 1000, ENOSPC), 10);
	assert_ok(timewheel_change_max_bytes("test", 100));
	assert_string_equal(read_file(SYSFS "max_bytes"), "100\n");
	assert_refused_with_no_loss(fd, 1001, ENOSPC);
	assert_ok(set_sized(fd, 0, 1000));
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
		assert_refused_with_no_loss(fd, 65536, EDQUOT);
		/* A short payload takes the place of the old one, and needs no memory. */
		if (sizes[i] <= 400)
			assert_ok(set_sized(fd, 0, sizes[i]));
		assert_between(counter(fd, bytes), 0, 256 << 10);
		assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
		assert_between(fill(fd, sizes[i], EDQUOT), held * 9 / 10, held);
		assert_ok(close(fd));
	}
}

static int set_series(struct timewheel *wheel, size_t id)
{
	static const char rule[] = "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20 * * * *";

	return timewheel_submit_jobs(wheel, &(struct timewheel_job_request){
		TIMEWHEEL_OP_SET, .id = id, .cron = rule, .zone = "UTC" }, 1, NULL);
}

static int set_payload(struct timewheel *wheel, size_t id, size_t size)
{
	return timewheel_submit_jobs(wheel, &(struct timewheel_job_request){
		TIMEWHEEL_OP_SET, .id = id, .when_ns = HOUR, .payload = noise(),
		.payload_size = size }, 1, NULL);
}

TEST(no_replacement_passes_the_quota)
{
	struct timewheel *wheel;
	size_t held = 0;

	write_file(MAX_USER_BYTES, "%d", 256 << 10);
	assert_ok(seteuid(1000));
	setfsuid(0);
	assert_ok(timewheel_open_private(&wheel, NULL, 0));
	assert_ok(set_series(wheel, 0));
	while (!set_payload(wheel, held, 20))
		held++;
	for (size_t id = 0; id < 2 * held; id++) {
		int err = id < held ? set_series(wheel, id) : set_payload(wheel, id - held, 400);

		assert_true(!err || err == -EDQUOT);
	}
	assert_between(counter(timewheel_fd(wheel), bytes), 200 << 10, 256 << 10);
	assert_int_equal(timers_in(timewheel_fd(wheel)), held);
}

static void replace_from_a_small_cgroup(int fd, int jobs)
{
	int replaced = 0, err;

	assert_ok(mlockall(MCL_CURRENT));
	write_file(CGROUP "cgroup.procs", "0");
	for (int i = 0; i < jobs; i++) {
		err = set_sized(fd, i, 65536);
		assert_true(!err || err == -ENOMEM);
		replaced += !err;
	}
	assert_between(replaced, 10, 64);
}

TEST(no_replacement_of_anothers_jobs_passes_a_cgroups_limit)
{
	int fd = named_wheel(), jobs = 150;
	pid_t child;

	for (int i = 0; i < jobs; i++)
		assert_ok(set_sized(fd, i, 65536));
	make_memory_cgroup(CGROUP);
	write_file(CGROUP "memory.max", "4M");
	IN_CHILD(child) {
		replace_from_a_small_cgroup(fd, jobs);
	}
	join(child);
	assert_non_null(strstr(read_file(CGROUP "memory.events"), "oom_kill 0\n"));
	assert_between(atol(read_file(CGROUP "memory.current")), 0, 4 << 20);
	assert_int_equal(timers_in(fd), jobs);
	assert_ok(rmdir(CGROUP));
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
	assert_refused_with_no_loss(fd, 65536, ENOMEM);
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
