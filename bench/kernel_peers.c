// SPDX-License-Identifier: MIT
/* The kernel's other timers. */
#include <liburing.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "bench.h"

static int *handles;	/* descriptors, or the ids of POSIX timers */
static int waiter;	/* epoll, or a signalfd */

static void open_epoll(size_t timers)
{
	handles = calloc(timers, sizeof(*handles));
	waiter = epoll_create1(0);
}

static void arm_timerfd(const struct operation *operation, int flags)
{
	struct itimerspec value = { .it_value = timespec_of(operation->ns) };

	require(timerfd_settime(handles[operation->index], flags, &value, NULL) == 0);
}

/* Edge-triggered, so that an expiry needs no read(). */
static void add_timerfds(const struct operation *operations, size_t count, int flags)
{
	for_each(operation, operations, count) {
		struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = operation->id } };

		handles[operation->index] = timerfd_create(CLOCK_MONOTONIC, 0);
		require(epoll_ctl(waiter, EPOLL_CTL_ADD, handles[operation->index], &event) == 0);
		arm_timerfd(operation, flags);
	}
}

static void set_timerfds(const struct operation *operations, size_t count)
{
	add_timerfds(operations, count, 0);
}

static void set_timerfds_at(const struct operation *operations, size_t count)
{
	add_timerfds(operations, count, TFD_TIMER_ABSTIME);
}

static void reset_timerfds(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		arm_timerfd(operation, 0);
}

static void close_timerfds(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		require(close(handles[operation->index]) == 0);
}

static size_t wait_in_epoll(void)
{
	static struct epoll_event events[BATCH];
	int count = epoll_wait(waiter, events, BATCH, -1);

	require(count > 0);
	return count;
}

const struct facility timerfds = {
	"a timerfd each", open_epoll, set_timerfds, reset_timerfds, close_timerfds, set_timerfds_at,
	wait_in_epoll, .open_polled = open_epoll,
};

static void open_signalfd(size_t timers)
{
	sigset_t signals;

	handles = calloc(timers, sizeof(*handles));
	sigemptyset(&signals);
	sigaddset(&signals, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	waiter = signalfd(-1, &signals, 0);
}

static void arm_posix(const struct operation *operation, int flags)
{
	struct itimerspec value = { .it_value = timespec_of(operation->ns) };

	require(syscall(SYS_timer_settime, handles[operation->index], flags, &value, NULL) == 0);
}

static void add_posix(const struct operation *operations, size_t count, int flags)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN };

	for_each(operation, operations, count) {
		require(syscall(SYS_timer_create, CLOCK_MONOTONIC, &event,
				&handles[operation->index]) == 0);
		arm_posix(operation, flags);
	}
}

static void set_posix(const struct operation *operations, size_t count)
{
	add_posix(operations, count, 0);
}

static void set_posix_at(const struct operation *operations, size_t count)
{
	add_posix(operations, count, TIMER_ABSTIME);
}

static void reset_posix(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		arm_posix(operation, 0);
}

static void delete_posix(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		require(syscall(SYS_timer_delete, handles[operation->index]) == 0);
}

static size_t read_signals(void)
{
	static struct signalfd_siginfo signals[BATCH];
	ssize_t bytes = read(waiter, signals, sizeof(signals));

	require(bytes > 0);
	return bytes / sizeof(*signals);
}

/* Each new one searches a table of 512 chains, so a million take an emulator too long. */
const struct facility posix_timers = {
	"POSIX timers", open_signalfd, set_posix, reset_posix, delete_posix, set_posix_at,
	read_signals, .most_in_guest = 250000, .most_on_host = 250000,
	.open_polled = open_signalfd,
};

static struct io_uring ring;
static struct __kernel_timespec times[BATCH];

/* A completion queue as long as may be, up to the number of timers. */
static void open_ring_with(size_t timers, unsigned int flags)
{
	struct io_uring_params parameters = {
		.flags = IORING_SETUP_CQSIZE | IORING_SETUP_CLAMP | flags,
		.cq_entries = timers < 2UL * BATCH ? 2 * BATCH : timers,
	};

	require(io_uring_queue_init_params(BATCH, &ring, &parameters) == 0);
}

static void open_ring(size_t timers)
{
	open_ring_with(timers, IORING_SETUP_COOP_TASKRUN);
}

/* Else each completion would wake the thread from its sleep. */
static void open_deferring_ring(size_t timers)
{
	open_ring_with(timers, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
}

static struct __kernel_timespec *time_of(const struct operation *operation, size_t place)
{
	times[place] = (struct __kernel_timespec){ operation->ns / SECOND, operation->ns % SECOND };
	return &times[place];
}

static size_t reap(size_t least)
{
	size_t count;

	require(io_uring_submit_and_wait(&ring, least) >= 0);
	count = io_uring_cq_ready(&ring);
	io_uring_cq_advance(&ring, count);
	return count;
}

static void add_timeouts(const struct operation *operations, size_t count, int flags)
{
	for_each(operation, operations, count) {
		struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

		io_uring_prep_timeout(entry, time_of(operation, operation - operations), 0, flags);
		io_uring_sqe_set_data64(entry, operation->id);
	}
	require(io_uring_submit(&ring) == (int)count);
}

static void set_timeouts(const struct operation *operations, size_t count)
{
	add_timeouts(operations, count, 0);
}

static void set_timeouts_at(const struct operation *operations, size_t count)
{
	add_timeouts(operations, count, IORING_TIMEOUT_ABS);
}

static void update_timeouts(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		io_uring_prep_timeout_update(io_uring_get_sqe(&ring),
					     time_of(operation, operation - operations),
					     operation->id, 0);
	reap(count);
}

/* The removal completes, and so does the timeout. */
static void remove_timeouts(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		io_uring_prep_timeout_remove(io_uring_get_sqe(&ring), operation->id, 0);
	reap(2 * count);
}

static size_t reap_timeouts(void)
{
	return reap(1);
}

/* One batch of removals among a million would hold a real CPU for many seconds. */
const struct facility uring_timeouts = {
	"io_uring, 256 a call", open_ring, set_timeouts, update_timeouts, remove_timeouts,
	set_timeouts_at, reap_timeouts, .most_on_host = 100000, .searches = true,
	.open_polled = open_deferring_ring,
};
