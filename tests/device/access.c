// SPDX-License-Identifier: MIT
/* Who may do what, as real users and inside namespaces. */
#include <sched.h>

#include "harness.h"

#define OPEN_DEVICE	"/dev/timewheel-for-all"

/* A second node, so that a failed test leaves the first as it was. */
static void open_device_to_all(void)
{
	struct stat node;

	assert_ok(stat(DEVICE, &node));
	unlink(OPEN_DEVICE);
	assert_ok(mknod(OPEN_DEVICE, S_IFCHR, node.st_rdev));
	assert_ok(chmod(OPEN_DEVICE, 0666));
}

TEST(users_do_not_see_each_other)
{
	struct timewheel_status status;
	uint32_t uid = 1001;
	pid_t child;

	open_device_to_all();
	for (uid_t user = 1000; user < 1003; user++) {
		IN_CHILD(child) {
			become(user);
			assert_errno(open(DEVICE, O_RDONLY), EACCES);
			assert_int_equal(timers_in(open_text(OPEN_DEVICE, O_RDONLY)), 0);
			if (user != 1001)
				write_file(OPEN_DEVICE, "set 1 0 data=%u\n", user);
		}
		join(child);
	}
	assert_ok(timewheel_next_user(&uid, &status));
	assert_int_equal(uid, 1002);

	write_file(DEVICE, "set 1 0\n");
	become(1000);
	enter_user_namespace();
	assert_string_equal(next_line(open_text(OPEN_DEVICE, O_RDONLY)), "1 data=1000 count=1\n");
}

static void try_to_administer(int fd)
{
	struct timewheel_user user = {};

	assert_int_equal(control(fd, TIMEWHEEL_IOC_CREATE, &(struct timewheel_create){ "a" }),
			 -EPERM);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_DESTROY, &(struct timewheel_destroy){ "test" }),
			 -EPERM);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_DESTROY, &(struct timewheel_destroy){}), -EPERM);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_SET_MAX,
				 &(struct timewheel_set_max){ "test", 1 }), -EPERM);
	assert_errno(ioctl(fd, TIMEWHEEL_IOC_NEXT_USER, &user), EPERM);
}

TEST(administration_takes_the_capability_on_the_host)
{
	int fd = private_wheel();

	close(named_wheel());
	become(1000);
	try_to_administer(fd);
	enter_user_namespace();
	try_to_administer(fd);
}

static void be_only_a_writer(void)
{
	int fd = open_binary(NODE, O_WRONLY);
	struct plain_record found[1];
	struct timewheel_status status;

	assert_errno(open(NODE, O_RDONLY), EACCES);
	assert_ok(set(fd, 1, 0));
	assert_false(is_readable(fd));
	assert_errno(read(fd, &status, sizeof(status)), EBADF);
	assert_errno(ioctl(fd, TIMEWHEEL_IOC_DESCRIBE, &status), EBADF);
	assert_errno(ioctl(fd, TIMEWHEEL_IOC_FIND, &FETCH_INTO(found, .id = 1)), EBADF);
	assert_errno(ioctl(fd, TIMEWHEEL_IOC_WALK, &FETCH_INTO(found)), EBADF);
}

static void be_only_a_reader(void)
{
	int fd = open_binary(NODE, O_RDONLY);

	assert_errno(open(NODE, O_RDWR), EACCES);
	assert_int_equal(cancel(fd, 1), -EBADF);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CLEAR, NULL), -EBADF);
	assert_int_equal(next_event(fd).id, 1);
}

static void be_nobody(void)
{
	assert_errno(open(NODE, O_RDONLY), EACCES);
	assert_errno(open(NODE, O_WRONLY), EACCES);
}

TEST(the_mode_of_a_node_rules)
{
	static void (*const roles[])(void) = { be_only_a_writer, be_only_a_reader, be_nobody };
	pid_t child;

	assert_ok(timewheel_create_named("test", NULL, 1001, 1000, 0420));
	for (int i = 0; i < 6; i++) {
		IN_CHILD(child) {
			become(1000 + i % 3);
			if (i >= 3)
				enter_user_namespace();
			roles[i % 3]();
		}
		join(child);
	}
}

static void use_shifted_clock(clockid_t clock, int host_fd)
{
	int fd = open_binary(NODE, O_RDWR);
	int64_t deadline = time_on(clock) + 50 * MS;

	assert_ok(set(fd, 1, deadline, .flags = TIMEWHEEL_ABSOLUTE));
	assert_int_equal(timer_of(fd, 1).deadline_ns, deadline);
	assert_int_equal(deadline - timer_of(host_fd, 1).deadline_ns,
			 (clock == CLOCK_BOOTTIME ? 7200 : 3600) * SECOND);
	assert_int_equal(next_event(fd).deadline_ns, deadline);
	assert_true(time_on(clock) >= deadline);
}

TEST(times_are_in_the_openers_time_namespace)
{
	pid_t child;

	assert_ok(unshare(CLONE_NEWTIME));
	write_file("/proc/self/timens_offsets", "monotonic 3600 0\nboottime 7200 0\n");
	for (int boottime = 0; boottime < 2; boottime++) {
		int fd = named_wheel(.clock = boottime);

		IN_CHILD(child) {
			use_shifted_clock(boottime ? CLOCK_BOOTTIME : CLOCK_MONOTONIC, fd);
		}
		join(child);
		assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	}
}

static size_t fill(int fd, int error)
{
	size_t held = submit_many(fd, SET(0, HOUR), 1000000, 1);

	assert_int_equal(set(fd, held, HOUR), -error);
	return held;
}

/* What is too little for a block may still be enough for an empty wheel. */
static void use_up_the_rest(void)
{
	if (open(OPEN_DEVICE, O_RDWR) >= 0)
		assert_errno(open(OPEN_DEVICE, O_RDWR), EDQUOT);
}

TEST(a_users_wheels_share_max_user_bytes)
{
	int privileged = private_wheel(), own, user, named = named_wheel();
	size_t held;

	write_file(MAX_USER_BYTES, "%d", 512 << 10);
	open_device_to_all();
	become(1000);
	enter_user_namespace();
	user = open_binary(OPEN_DEVICE, O_WRONLY);
	own = open_binary(OPEN_DEVICE, O_RDWR);
	held = fill(own, EDQUOT);
	assert_between(counter(own, bytes), 400 << 10, 512 << 10);
	assert_between(fill(user, EDQUOT), 0, 1000);
	use_up_the_rest();
	assert_errno(open(OPEN_DEVICE, O_RDWR), EDQUOT);

	assert_ok(set(own, 0, 0));
	assert_int_equal(next_event(own).id, 0);
	assert_int_equal(timers_in(own), held - 1);
	set_many(privileged, 10000, 0, HOUR);
	set_many(named, 10000, 0, HOUR);
	assert_ok(close(own));
	/* A user wheel's timers have room for a receipt: 64 bytes, not 56. */
	assert_between(fill(user, EDQUOT), held * 56 / 64, 2 * held);
}

TEST(writers_that_race_for_memory_are_charged_once)
{
	int fd = open_as_user(1000);
	pid_t writers[2];

	set_many(fd, 33000, 0, HOUR);
	write_file(MAX_USER_BYTES, "%llu", counter(fd, bytes) + 2 * BLOCK);
	for (int round = 0; round < (kernel_is_checked() ? 1 : 10); round++) {
		int64_t start;

		assert_ok(close(fd));
		fd = open_as_user(1000);
		set_many(fd, 32000, 0, HOUR);
		start = now() + 50 * MS;
		for (int i = 0; i < 2; i++) {
			IN_CHILD(writers[i]) {
				while (now() < start)
					;
				set_many(fd, 500, 32000 + 500 * i, HOUR);
			}
		}
		join(writers[0]);
		join(writers[1]);
		assert_int_equal(counter(fd, refused), 0);
	}
}

TEST(subordinate_users_count_against_their_owner)
{
	char path[32];
	pid_t child;

	write_file(MAX_USER_BYTES, "%d", 256 << 10);
	open_device_to_all();
	IN_CHILD(child) {
		become(1000);
		fill(open_binary(OPEN_DEVICE, O_RDWR), EDQUOT);
		use_up_the_rest();
		assert_ok(unshare(CLONE_NEWUSER));
		raise(SIGSTOP);
		assert_ok(setresuid(5, 5, 5));
		assert_errno(open(OPEN_DEVICE, O_RDWR), EDQUOT);
	}
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_file(path, "0 100000 65536");
	kill(child, SIGCONT);
	join(child);
}

#define CGROUP	"/sys/fs/cgroup/test/"

/* Its own pages are in place first, since faulting one in would call the OOM killer. */
static void fill_cgroup(int fd)
{
	static struct timewheel_event events[4];
	size_t held;

	assert_ok(mlockall(MCL_CURRENT));
	set_many(fd, 1, 0, HOUR);
	write_file(CGROUP "cgroup.procs", "0");
	held = fill(fd, ENOMEM);
	assert_between(held, 10000, 70000);
	assert_ok(set(fd, 0, MS));
	while (read(fd, events, sizeof(events)) < 0)
		sleep_for(MS);
	assert_ok(ack(fd, 0, events[0].receipt, .flags = TIMEWHEEL_EXISTING));
	assert_ok(cancel(fd, 1));
	assert_int_equal(timers_in(fd), held - 2);
	assert_ok(control(fd, TIMEWHEEL_IOC_CLEAR, NULL));
	set_many(fd, 10000, 0, HOUR);
}

TEST(a_full_cgroup_refuses_and_kills_nobody)
{
	int fd = named_wheel(.lease_ns = HOUR);
	pid_t child;

	make_memory_cgroup(CGROUP);
	write_file(CGROUP "memory.max", "4M");
	IN_CHILD(child) {
		fill_cgroup(fd);
	}
	join(child);
	assert_non_null(strstr(read_file(CGROUP "memory.events"), "oom_kill 0\n"));
	assert_between(atol(read_file(CGROUP "memory.current")), 10000 * 64L, 4 << 20);
	assert_ok(rmdir(CGROUP));
}
