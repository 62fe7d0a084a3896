// SPDX-License-Identifier: MIT
/*
 * On a busy wheel the next wake-up makes up for a lost one. Here, in each lap,
 * every runner sets one timer and takes one event, and nothing else touches the
 * wheel: no timeout, signal or query. So one lost wake-up stops the relay.
 */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <time.h>

#include "storm.h"

enum way { BLOCKING, BLOCKING_TOO, POLLING, EDGE_TRIGGERED, EXCLUSIVE, NR_RUNNERS };

static const char *const way_names[] = {
	"read", "read", "poll", "edge-triggered epoll", "exclusive epoll",
};

static struct runner {
	enum way way;
	int epoll;
	struct timewheel *wheel;
	uint64_t delay;
	sem_t start, finish;
} runners[NR_RUNNERS];

static void wait_for_event(struct runner *runner)
{
	struct pollfd readable = { timewheel_fd(runner->wheel), POLLIN };
	struct epoll_event ready;

	require(runner->way >= POLLING);
	if (runner->way == POLLING)
		require(poll(&readable, 1, -1) == 1);
	else
		require(epoll_wait(runner->epoll, &ready, 1, -1) == 1);
}

static void *run_laps(void *argument)
{
	struct runner *runner = argument;
	struct timewheel_event event;
	int count;

	for (uint64_t id = runner->way;; id += NR_RUNNERS) {
		require(sem_wait(&runner->start) == 0);
		require(timewheel_set(runner->wheel, id, runner->delay, 0, 0, TIMEWHEEL_NEW) == 0);
		while ((count = timewheel_read(runner->wheel, &event, 1)) == -EAGAIN)
			wait_for_event(runner);
		require(count == 1);
		sem_post(&runner->finish);
	}
	return NULL;
}

static void start_runner(struct runner *runner, enum way way)
{
	struct epoll_event wanted = { EPOLLIN | (way == EXCLUSIVE ? EPOLLEXCLUSIVE : EPOLLET) };
	int flags = READ_WRITE | (way >= POLLING ? TIMEWHEEL_OPEN_NONBLOCK : 0);

	runner->way = way;
	require(timewheel_open_named(&runner->wheel, "relay", flags) == 0);
	if (way >= EDGE_TRIGGERED) {
		runner->epoll = epoll_create1(0);
		require(epoll_ctl(runner->epoll, EPOLL_CTL_ADD, timewheel_fd(runner->wheel),
				  &wanted) == 0);
	}
	sem_init(&runner->start, 0, 0);
	sem_init(&runner->finish, 0, 0);
	thread_start(run_laps, runner);
}

static void await_runner(struct runner *runner)
{
	struct timespec limit;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec += STALL_SECONDS;
	if (sem_clockwait(&runner->finish, CLOCK_MONOTONIC, &limit))
		errx(1, "lost wake-up: a runner still waits in %s", way_names[runner->way]);
}

/* Any of the runners take part, and in half the laps their timers tend to share a tick. */
static void run_lap(unsigned int *seed)
{
	unsigned int chosen = 1 + below(seed, (1 << NR_RUNNERS) - 1);
	unsigned int common = below(seed, 2) * below(seed, 4000000);

	for (int i = 0; i < NR_RUNNERS; i++) {
		if (chosen & 1 << i) {
			runners[i].delay = common ?: below(seed, 1U << below(seed, 22));
			sem_post(&runners[i].start);
		}
	}
	for (int i = 0; i < NR_RUNNERS; i++)
		if (chosen & 1 << i)
			await_runner(&runners[i]);
}

void relay_work(unsigned int seed, const atomic_bool *stopping)
{
	struct timewheel_settings settings = {
		.tick_ns = 10000 << below(&seed, 9),
		.slots = 8 << below(&seed, 6),
		.clock = below(&seed, 3),
	};

	require(timewheel_create_named("relay", &settings, 0, 0, 0) == 0);
	for (int i = 0; i < NR_RUNNERS; i++)
		start_runner(&runners[i], i);
	/* With a far timer waiting, each lap must bring the wheel's next turn forward. */
	if (below(&seed, 2))
		require(timewheel_set(runners[0].wheel, UINT64_MAX, TIMEWHEEL_HORIZON_NS, 0, 0,
				      0) == 0);
	for (; !*stopping; tally(LAPS, 1))
		run_lap(&seed);
}
