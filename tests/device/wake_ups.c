// SPDX-License-Identifier: MIT
/* Wake-ups that could be lost: those of a keeper's file, and those of a reader that dies. */
#include <liburing.h>
#include <sched.h>

#include "feed.h"

static bool was_woken(int epoll)
{
	struct epoll_event ready;

	return epoll_wait(epoll, &ready, 1, 0) == 1;
}

static uint64_t read_feed(int keeper)
{
	static uint64_t buffer[1024];
	struct timewheel_changes changes = { (uintptr_t)buffer, sizeof(buffer) };

	assert_between(control(keeper, TIMEWHEEL_IOC_CHANGES, &changes), 0, sizeof(buffer));
	return changes.last;
}

TEST(changes_wake_a_keeper_that_was_in_epoll_before_it_followed_or_failed)
{
	int fd = named_wheel(), keeper = open_binary(NODE, O_RDWR);
	int epoll = epoll_on(keeper, EPOLLIN | EPOLLET);
	uint64_t done;

	assert_ok(follow(keeper, 0));
	assert_true(was_woken(epoll));
	done = read_feed(keeper);
	assert_ok(report(keeper, done, CURRENT));
	assert_false(was_woken(epoll));
	assert_ok(set(fd, 1, HOUR));
	assert_true(was_woken(epoll));

	read_feed(keeper);
	assert_ok(report(keeper, done, FAILING));
	assert_true(was_woken(epoll));
	assert_ok(set(fd, 2, HOUR));
	assert_true(was_woken(epoll));
}

static void await_delivery(int fd)
{
	for (int tries = 0; timers_in(fd); tries++) {
		assert_between(tries, 0, 1000);
		sleep_for(10 * MS);
	}
}

static void *read_one(void *fd)
{
	read_once(*(int *)fd);
	return NULL;
}

static pid_t start_reader(void)
{
	pid_t reader;

	IN_CHILD(reader) {
		read_once(open_text(NODE, O_RDONLY));
	}
	await_sleep(reader);
	return reader;
}

TEST(a_keeper_among_the_readers_takes_no_wake_up_of_theirs)
{
	int fd = named_wheel(), keeper = open_binary(NODE, O_RDWR);
	int epoll = epoll_on(keeper, EPOLLIN | EPOLLEXCLUSIVE);
	pid_t waiter, reader;

	assert_ok(follow(keeper, 0));
	assert_ok(set(fd, 1, 500 * MS));
	read_feed(keeper);
	IN_CHILD(waiter) {
		struct epoll_event ready;

		epoll_wait(epoll, &ready, 1, -1);
		pause();
	}
	/* In a slow guest the event may come before it sleeps, so that is not waited for. */
	await_sleep(waiter);
	IN_CHILD(reader) {
		read_once(open_text(NODE, O_RDONLY));
	}
	await_delivery(fd);
	join(reader);
	kill_and_join(waiter);
}

TEST(io_uring_clears_through_a_keepers_file)
{
	struct __kernel_timespec patience = { 10 };
	int fd = named_wheel(), keeper = open_text(NODE, O_RDWR);
	struct io_uring_cqe *done;
	struct io_uring ring;

	assert_ok(follow(keeper, 0));
	assert_ok(set(fd, 1, HOUR));
	assert_ok(io_uring_queue_init(4, &ring, 0));
	io_uring_prep_write(io_uring_get_sqe(&ring), keeper, "clear\n", 6, 0);
	assert_int_equal(io_uring_submit(&ring), 1);
	assert_ok(io_uring_wait_cqe_timeout(&ring, &done, &patience));
	assert_int_equal(done->res, 6);
	assert_int_equal(timers_in(fd), 0);
}

static void *spin(void *unused)
{
	while (true)
		sched_yield();
	return NULL;
}

/*
 * On one CPU and at a higher priority, so that the thread is woken but killed before it runs.
 * Another thread keeps the CPU from it while the exec waits for files.
 */
static void wake_a_thread_and_exec(int ready, int go)
{
	int fd = dup(open_text(NODE, O_RDWR));
	pthread_t thread;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	assert_ok(sched_setaffinity(0, sizeof(cpus), &cpus));
	/* Closing any of the wheel's files would pass the wake-up on. */
	for (int other = STDERR_FILENO + 1; other < fd; other++)
		fcntl(other, F_SETFD, 0);
	assert_ok(pthread_create(&thread, NULL, read_one, &fd));
	sleep_for(100 * MS);
	say(ready, "ready");
	read_once(go);
	assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	assert_ok(pthread_create(&thread, NULL, spin, NULL));
	assert_said(fd, "set 1 0\n");
	execlp("sleep", "sleep", "60", NULL);
}

TEST(a_woken_reader_that_dies_in_an_exec_passes_its_wake_up_on)
{
	int fd = named_wheel(), ready[2], go[2];
	pid_t execer, reader;

	/* Into the page cache, as the kernel lets other threads run if the spinning is long. */
	IN_CHILD(execer) {
		execlp("sleep", "sleep", "0", NULL);
	}
	join(execer);
	assert_ok(pipe(ready));
	assert_ok(pipe(go));
	IN_CHILD(execer) {
		wake_a_thread_and_exec(ready[1], go[0]);
	}
	read_once(ready[0]);
	reader = start_reader();
	say(go[1], "go");
	while (!counter(fd, set))
		sleep_for(10 * MS);
	await_delivery(fd);
	kill(reader, SIGKILL);
	waitpid(reader, NULL, 0);
	kill_and_join(execer);
}
