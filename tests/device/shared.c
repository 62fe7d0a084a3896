// SPDX-License-Identifier: MIT
/* The life of user wheels and named wheels. */
#include <sys/syscall.h>

#include "harness.h"

#define COPY	"/dev/copy-of-test"

static long unload(void)
{
	return result_of(syscall(SYS_delete_module, "timewheel", O_NONBLOCK));
}

TEST(a_user_wheel_lasts_while_open_or_holding_timers)
{
	struct timewheel_status status;
	uint64_t instance;
	uint32_t uid = 0;
	int fd;

	write_file(DEVICE, "set 42 20ms\n");
	assert_int_equal(unload(), -EWOULDBLOCK);
	fd = open_text(DEVICE, O_RDONLY);
	instance = status_of(fd).instance;
	assert_int_equal(status_of(fd).kind, TIMEWHEEL_KIND_USER);
	assert_string_equal(next_line(fd), "42 data=0 count=1\n");
	assert_ok(close(open_text(DEVICE, O_WRONLY)));
	assert_ok(timewheel_next_user(&uid, &status));
	assert_int_equal(status.instance, instance);

	assert_ok(close(fd));
	assert_int_equal(timewheel_next_user(&uid, &status), -ENOENT);
	assert_int_not_equal(status_of(open_text(DEVICE, O_RDONLY)).instance, instance);
}

TEST(a_user_wheel_can_be_destroyed)
{
	int fd = open_text(DEVICE, O_WRONLY);

	assert_said(fd, "set 1 1h\n");
	assert_int_equal(timewheel_destroy_user(1, 0), -ENOENT);
	assert_int_equal(timewheel_destroy_user(0, 0), -EBUSY);
	assert_ok(timewheel_destroy_user(0, TIMEWHEEL_DESTROY_FORCE));
	assert_int_equal(say(fd, "set 1 1h\n"), -ENODEV);
	write_file(DEVICE, "set 2 1h\n");
	close(fd);
	assert_int_equal(timers_in(open_text(DEVICE, O_RDONLY)), 1);
}

TEST(a_named_wheel_has_its_node_and_sysfs)
{
	struct stat node;

	assert_ok(timewheel_create_named("test", SETTINGS(5 * MS, MINUTE, 9, 16, 1), 12, 34, 0640));
	assert_ok(stat(NODE, &node));
	assert_int_equal(node.st_mode, S_IFCHR | 0640);
	assert_int_equal(node.st_uid, 12);
	assert_int_equal(node.st_gid, 34);
	assert_int_equal(unload(), -EWOULDBLOCK);
	write_file(NODE, "set 1 1h\n");
	assert_string_equal(read_file(SYSFS "tick_ns"), "5000000\n");
	assert_string_equal(read_file(SYSFS "lease_ns"), "60000000000\n");
	assert_string_equal(read_file(SYSFS "slots"), "16\n");
	assert_string_equal(read_file(SYSFS "clock"), "boottime\n");
	assert_string_equal(read_file(SYSFS "kind"), "named\n");
	assert_string_equal(read_file(SYSFS "pending"), "1\n");

	assert_ok(timewheel_create_named("plain", NULL, 0, 0, 0));
	assert_ok(stat("/dev/timewheels/plain", &node));
	assert_int_equal(node.st_mode, S_IFCHR | 0600);
	assert_ok(stat(DEVICE, &node));
	assert_int_equal(node.st_mode, S_IFCHR | 0600);
}

TEST(bad_administration_is_refused)
{
	static const struct timewheel_create bad[] = {
		{ "" }, { "Test" }, { "a/b" }, { ".." }, { "a b" }, { "a\0b" },
		{ "123456789012345678901234567890123" }, { "a", .mode = 04600 }, { "a", .uid = -1 },
		{ "a", .gid = -1 }, { "a", .reserved[1] = 1 }, { "a", .settings.tick_ns = 1 },
		{ "a", .flags = 2 },
	};
	static const struct timewheel_destroy worse[] = {
		{ "" }, { "Test" }, { "test", .uid = 1 }, { "test", .flags = 8 },
		{ "test", .flags = TIMEWHEEL_DESTROY_USER },
		{ "test", .reserved[1] = 1 },
	};
	int fd = private_wheel(), named = named_wheel();

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(control(fd, TIMEWHEEL_IOC_CREATE, &bad[i]), -EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(worse); i++)
		assert_int_equal(control(fd, TIMEWHEEL_IOC_DESTROY, &worse[i]), -EINVAL);
	assert_ok(timewheel_create_named("1234567890123456789012345678_-az", NULL, 0, 0, 0));
	assert_int_equal(timewheel_create_named("test", NULL, 0, 0, 0), -EEXIST);
	assert_int_equal(timewheel_destroy_named("other", 0), -ENOENT);
	assert_int_equal(timewheel_change_max("other", 1), -ENOENT);
	assert_int_equal(timewheel_change_max("test", 0), -EINVAL);
	assert_int_equal(timewheel_change_max("test", (1ULL << 31) + 1), -EINVAL);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_SET_MAX,
				 &(struct timewheel_set_max){ "test", 1, { 1 } }), -EINVAL);
	assert_int_equal(control(named, TIMEWHEEL_IOC_CREATE, &(struct timewheel_create){ "a" }),
			 -ENOTTY);
}

TEST(a_lower_max_keeps_what_is_held)
{
	int fd = named_wheel();

	set_many(fd, 3, 1, HOUR);
	assert_ok(timewheel_change_max("test", 2));
	assert_string_equal(read_file(SYSFS "max"), "2\n");
	assert_ok(set(fd, 3, HOUR));
	assert_int_equal(set(fd, 4, HOUR), -ENOSPC);
	assert_ok(timewheel_change_max("test", 4));
	assert_ok(set(fd, 4, HOUR));
}

TEST(timers_outlive_their_reader)
{
	struct timewheel_event event;
	pid_t reader;

	close(named_wheel());
	IN_CHILD(reader) {
		assert_int_equal(read(open_binary(NODE, O_RDONLY), &event, sizeof(event)), 0);
	}
	await_sleep(reader);
	write_file(NODE, "set 1 1s\n");
	kill_and_join(reader);
	sleep_for(1100 * MS);
	assert_int_equal(next_event(open_binary(NODE, O_RDONLY)).id, 1);
}

TEST(a_wheel_in_use_is_destroyed_only_by_force)
{
	int fd = named_wheel();

	assert_int_equal(timewheel_destroy_named("test", 0), -EBUSY);
	assert_ok(set(fd, 1, HOUR));
	close(fd);
	assert_int_equal(timewheel_destroy_named("test", 0), -EBUSY);
	write_file(NODE, "clear\n");
	assert_ok(timewheel_destroy_named("test", 0));
	assert_errno(access(NODE, F_OK), ENOENT);
	assert_errno(access(SYSFS, F_OK), ENOENT);
}

static void be_there_at_the_end(int fd, int role)
{
	struct timewheel_event event;
	struct epoll_event ready;

	if (role < 2) {
		assert_errno(read(fd, &event, sizeof(event)), ENODEV);
	} else if (role < 6) {
		assert_int_equal(epoll_wait(epoll_on(fd, EPOLLIN | (role > 3 ? EPOLLEXCLUSIVE : 0)),
					    &ready, 1, -1), 1);
		assert_int_equal(ready.events, EPOLLHUP);
	} else {
		while (submit_many(fd, SET(random(), HOUR), 1000, 1) == 1000)
			;
		assert_int_equal(errno, ENODEV);
	}
}

TEST(a_forced_destroy_reaches_everyone)
{
	int fd = named_wheel();
	pid_t children[8];
	char path[64];

	for (int role = 0; role < 8; role++) {
		/* Here, or the last child might come after the end. */
		int own = open_binary(NODE, role == 3 ? O_WRONLY : O_RDWR);

		IN_CHILD(children[role]) {
			srandom(role);
			be_there_at_the_end(own, role);
		}
		assert_ok(close(own));
		if (role < 6)
			await_sleep(children[role]);
	}
	while (timers_in(fd) < 20000)
		sleep_for(MS);
	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	for (int role = 0; role < 8; role++)
		join(children[role]);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_CLEAR, NULL), -ENODEV);
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	assert_null(strstr(read_file(path), "instance"));
}

TEST(select_finds_a_destroyed_wheel_writable)
{
	int fds[] = { named_wheel(), open_text(NODE, O_WRONLY) };
	fd_set set;

	assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
	FD_ZERO(&set);
	FD_SET(fds[0], &set);
	FD_SET(fds[1], &set);
	assert_int_equal(select(fds[1] + 1, NULL, &set, NULL, &(struct timeval){ 1 }), 2);
	assert_int_equal(say(fds[1], "clear\n"), -ENODEV);
}

static dev_t number_of(const char *path)
{
	struct stat node;

	assert_ok(stat(path, &node));
	return node.st_rdev;
}

/* As a container runtime does. */
static void copy_node(void)
{
	unlink(COPY);
	assert_ok(mknod(COPY, S_IFCHR | 0600, number_of(NODE)));
}

static void come_and_go(int first, int count)
{
	char name[TIMEWHEEL_NAME_SIZE];

	for (int i = first; i < first + count; i++) {
		snprintf(name, sizeof(name), "other-%d", i);
		assert_ok(timewheel_create_named(name, NULL, 0, 0, 0));
		assert_errno(open(COPY, O_RDWR), ENODEV);
		assert_ok(timewheel_destroy_named(name, 0));
	}
}

TEST(a_copy_of_a_node_reaches_its_wheel_created_again)
{
	int fd = named_wheel();

	copy_node();
	for (int i = 0; i < 20; i++) {
		assert_ok(timewheel_destroy_named("test", TIMEWHEEL_DESTROY_FORCE));
		come_and_go(i, 2);
		assert_ok(set(named_wheel(), 1, HOUR));
		assert_int_equal(set(fd, 2, HOUR), -ENODEV);
		fd = open_binary(COPY, O_RDWR);
		assert_ok(set(fd, 2, HOUR));
		assert_string_equal(read_file(SYSFS "pending"), "2\n");
	}
	assert_ok(unlink(COPY));
}

TEST(a_copy_of_a_node_finds_no_wheel_with_another_owner_or_mode)
{
	static const struct timewheel_create others[] = {
		{ .uid = 1 }, { .gid = 1 }, { .mode = 0400 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
		copy_node();
		assert_ok(timewheel_destroy_named("test", 0));
		assert_ok(timewheel_create_named("test", NULL, others[i].uid, others[i].gid,
						 others[i].mode));
		assert_errno(open(COPY, O_RDWR), ENODEV);
		assert_ok(timewheel_destroy_named("test", 0));
	}
	assert_ok(unlink(COPY));
}

TEST(only_the_last_1024_destroyed_wheels_keep_their_numbers)
{
	dev_t earlier, later;

	assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
	assert_ok(timewheel_create_named("earlier", NULL, 0, 0, 0));
	earlier = number_of("/dev/timewheels/earlier");
	later = number_of(NODE);
	copy_node();
	assert_ok(timewheel_destroy_named("earlier", 0));
	assert_ok(timewheel_destroy_named("test", 0));
	come_and_go(0, 1023);
	assert_ok(timewheel_create_named("test", NULL, 0, 0, 0));
	assert_ok(timewheel_create_named("earlier", NULL, 0, 0, 0));
	assert_int_equal(number_of(NODE), later);
	assert_int_not_equal(number_of("/dev/timewheels/earlier"), earlier);
	assert_ok(unlink(COPY));
}

static long times_woken(pid_t child)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", child);
	return atol(strchr(strstr(read_file(path), "voluntary_ctxt_switches"), ':') + 1);
}

static void read_for_ever(bool by_epoll)
{
	int fd = open_binary(NODE, O_RDONLY | (by_epoll ? O_NONBLOCK : 0));
	int epoll = by_epoll ? epoll_on(fd, EPOLLIN | EPOLLEXCLUSIVE) : -1;
	struct timewheel_event event;
	struct epoll_event ready;

	for (;;)
		if (read(fd, &event, sizeof(event)) < 0)
			epoll_wait(epoll, &ready, 1, -1);
}

TEST(one_event_does_not_wake_a_pool)
{
	int fd = named_wheel();
	pid_t pool[8];

	for (int by_epoll = 0; by_epoll < 2; by_epoll++) {
		long woken = 0;

		for (int i = 0; i < 8; i++) {
			IN_CHILD(pool[i]) {
				read_for_ever(by_epoll);
			}
			await_sleep(pool[i]);
			woken -= times_woken(pool[i]);
		}
		for (int id = 0; id < 20; id++) {
			assert_ok(set(fd, id, MS));
			while (timers_in(fd))
				sleep_for(5 * MS);
		}
		for (int i = 0; i < 8; i++) {
			woken += times_woken(pool[i]);
			kill_and_join(pool[i]);
		}
		assert_between(woken, 1, 60);
	}
}

TEST(a_reader_passes_on_what_it_leaves)
{
	int fd = open_binary(DEVICE, O_RDWR);
	struct timewheel_event event;
	pid_t readers[4];

	for (int i = 0; i < 4; i++) {
		IN_CHILD(readers[i]) {
			assert_int_equal(read(fd, &event, sizeof(event)), sizeof(event));
			pause();
		}
		await_sleep(readers[i]);
	}
	set_many(fd, 4, 0, 0);
	for (int tries = 0; timers_in(fd); tries++) {
		assert_between(tries, 0, 500);
		sleep_for(10 * MS);
	}
}

TEST(a_poller_that_leaves_passes_its_wake_up_on)
{
	int fd = private_wheel();
	struct epoll_event ready;
	pid_t pollers[3];

	for (int i = 0; i < 3; i++) {
		IN_CHILD(pollers[i]) {
			int epoll = epoll_on(fd, EPOLLIN | EPOLLEXCLUSIVE);

			assert_int_equal(epoll_wait(epoll, &ready, 1, 10000), 1);
		}
		await_sleep(pollers[i]);
	}
	assert_ok(set(fd, 1, 0));
	for (int i = 0; i < 3; i++)
		join(pollers[i]);
}
