// SPDX-License-Identifier: MIT
/*
 * Waking one of many event loops. The kernel wakes all who poll a wheel, but only one of the
 * threads that sleep in an exclusive epoll_wait(). An event loop cannot be such a thread, so
 * one sleeps there for it, and then rings a bell that the loop polls.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "backend.h"
#include "descriptor.h"
#include "thread.h"
#include "waiter.h"

/* A loop that has not come for its event by then is busy, and another reader is woken. */
#define PATIENCE_NS	(10 * TIMEWHEEL_MILLISECOND)

struct timewheel_waiter {
	int wheel_fd;		/* a duplicate, so that the wheel may be closed first */
	int bell, quit, epoll;	/* negative if it has no thread */
	pid_t thread_is_in;	/* 0 if there is none */
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool armed, quitting;
	bool is_ringing;	/* so that a busy worker makes no system calls for its bell */
};

static int duplicate(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	return copy < 0 ? -errno : copy;
}

/* The device takes any close for a reader that leaves, and wakes another if an event waits. */
static void pass_wake_up(const struct timewheel_waiter *waiter)
{
	int copy = duplicate(waiter->wheel_fd);

	if (copy >= 0)
		close(copy);
}

/* Called with the lock, which a thread that is cancelled must not take with it. */
static void set_bell(struct timewheel_waiter *waiter, bool rings)
{
	int cancellation;
	eventfd_t count;

	if (waiter->is_ringing == rings)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (rings)
		eventfd_write(waiter->bell, 1);
	else
		eventfd_read(waiter->bell, &count);
	pthread_setcancelstate(cancellation, NULL);
	waiter->is_ringing = rings;
}

/* Called with the lock, which it drops while it sleeps. */
static void await_event(struct timewheel_waiter *waiter)
{
	int ready;

	pthread_mutex_unlock(&waiter->lock);
	ready = epoll_wait(waiter->epoll, &(struct epoll_event){}, 1, -1);
	pthread_mutex_lock(&waiter->lock);
	if (ready < 1 || waiter->quitting)
		return;
	if (waiter->armed) {
		waiter->armed = false;
		set_bell(waiter, true);
		tw_wait_at_most(&waiter->changed, &waiter->lock, PATIENCE_NS);
	}
	if (!waiter->armed)
		pass_wake_up(waiter);
}

static void *run_waiter(void *argument)
{
	struct timewheel_waiter *waiter = argument;

	pthread_mutex_lock(&waiter->lock);
	while (!waiter->quitting) {
		if (waiter->armed)
			await_event(waiter);
		else
			pthread_cond_wait(&waiter->changed, &waiter->lock);
	}
	pthread_mutex_unlock(&waiter->lock);
	return NULL;
}

static int watch_fd(const struct timewheel_waiter *waiter, int fd, uint32_t events)
{
	struct epoll_event event = { events };

	return epoll_ctl(waiter->epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int add_thread(struct timewheel_waiter *waiter)
{
	int err;

	waiter->bell = own_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (waiter->bell < 0)
		return waiter->bell;
	waiter->quit = own_descriptor(eventfd(0, EFD_CLOEXEC));
	if (waiter->quit < 0)
		return waiter->quit;
	waiter->epoll = own_descriptor(epoll_create1(EPOLL_CLOEXEC));
	if (waiter->epoll < 0)
		return waiter->epoll;
	err = watch_fd(waiter, waiter->quit, EPOLLIN) ?:
	      watch_fd(waiter, waiter->wheel_fd, EPOLLIN | EPOLLEXCLUSIVE) ?:
	      tw_start_thread(&waiter->thread, run_waiter, waiter);
	if (!err)
		waiter->thread_is_in = getpid();
	return err;
}

static int make_waiter(struct timewheel_waiter **made, struct timewheel *wheel, bool with_thread)
{
	struct timewheel_waiter *waiter = malloc(sizeof(*waiter));
	int err = 0;

	*made = NULL;
	if (!waiter)
		return -ENOMEM;
	*waiter = (struct timewheel_waiter){
		.wheel_fd = duplicate(timewheel_fd(wheel)), .bell = -1, .quit = -1, .epoll = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
	};
	if (waiter->wheel_fd < 0)
		err = waiter->wheel_fd;
	else if (with_thread)
		err = add_thread(waiter);
	if (err)
		timewheel_waiter_free(waiter);
	else
		*made = waiter;
	return err;
}

int tw_waiter_with_bell(struct timewheel_waiter **waiter, struct timewheel *wheel)
{
	return make_waiter(waiter, wheel, true);
}

/* A wheel's own descriptor will do if no other process reads it, or a server wakes in turn. */
int timewheel_waiter_new(struct timewheel_waiter **waiter, struct timewheel *wheel)
{
	struct timewheel_status status = {};

	*waiter = NULL;
	if (wheel->is_served)
		return make_waiter(waiter, wheel, false);
	return tw_describe_at_once(wheel, &status) ?:
	       make_waiter(waiter, wheel, status.kind != TIMEWHEEL_KIND_PRIVATE);
}

static void end_thread(struct timewheel_waiter *waiter)
{
	pthread_mutex_lock(&waiter->lock);
	waiter->quitting = true;
	pthread_cond_signal(&waiter->changed);
	pthread_mutex_unlock(&waiter->lock);
	eventfd_write(waiter->quit, 1);
	pthread_join(waiter->thread, NULL);
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void timewheel_waiter_free(struct timewheel_waiter *waiter)
{
	if (!waiter)
		return;
	if (waiter->thread_is_in == getpid())
		end_thread(waiter);
	close_if_open(waiter->epoll);
	close_if_open(waiter->quit);
	close_if_open(waiter->bell);
	close_if_open(waiter->wheel_fd);
	free(waiter);
}

int timewheel_waiter_fd(const struct timewheel_waiter *waiter)
{
	return waiter->bell < 0 ? waiter->wheel_fd : waiter->bell;
}

void tw_waiter_ring(struct timewheel_waiter *waiter)
{
	pthread_mutex_lock(&waiter->lock);
	set_bell(waiter, true);
	pthread_mutex_unlock(&waiter->lock);
}

void tw_waiter_ring_unless_armed(struct timewheel_waiter *waiter)
{
	pthread_mutex_lock(&waiter->lock);
	if (!waiter->armed)
		set_bell(waiter, true);
	pthread_mutex_unlock(&waiter->lock);
}

void tw_waiter_silence(struct timewheel_waiter *waiter)
{
	pthread_mutex_lock(&waiter->lock);
	set_bell(waiter, false);
	pthread_mutex_unlock(&waiter->lock);
}

void tw_waiter_want_event(struct timewheel_waiter *waiter, bool wanted)
{
	pthread_mutex_lock(&waiter->lock);
	if (wanted && !waiter->armed)
		pthread_cond_signal(&waiter->changed);
	waiter->armed = wanted;
	pthread_mutex_unlock(&waiter->lock);
}

void timewheel_waiter_arm(struct timewheel_waiter *waiter)
{
	tw_waiter_silence(waiter);
	tw_waiter_want_event(waiter, true);
}

void timewheel_waiter_disarm(struct timewheel_waiter *waiter)
{
	tw_waiter_want_event(waiter, false);
}
