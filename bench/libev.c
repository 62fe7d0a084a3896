// SPDX-License-Identifier: MIT
#include <ev.h>

#include "bench.h"

static struct ev_loop *loop;
static ev_timer *timers;
static int64_t loop_time;
static size_t expired;

static double seconds(int64_t ns)
{
	return (double)ns * (1.0 / SECOND);
}

static void count_expiry(struct ev_loop *unused, ev_timer *timer, int events)
{
	expired++;
}

static void open_loop(size_t count)
{
	timers = calloc(count, sizeof(*timers));
	loop = ev_loop_new(0);
	loop_time = now();
	require(timers && loop);
}

static void start(const struct operation *operations, size_t count, int64_t origin)
{
	for_each(operation, operations, count) {
		ev_timer *timer = &timers[operation->index];

		ev_timer_init(timer, count_expiry, seconds(operation->ns - origin), 0);
		ev_timer_start(loop, timer);
	}
}

static void set(const struct operation *operations, size_t count)
{
	start(operations, count, 0);
}

static void set_at(const struct operation *operations, size_t count)
{
	start(operations, count, loop_time + LIBRARY_LEAD_NS);
}

static void reset(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count) {
		timers[operation->index].repeat = seconds(operation->ns);
		ev_timer_again(loop, &timers[operation->index]);
	}
}

static void cancel(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		ev_timer_stop(loop, &timers[operation->index]);
}

static size_t collect(void)
{
	expired = 0;
	ev_run(loop, EVRUN_ONCE);
	return expired;
}

const struct facility libev = { "libev", open_loop, set, reset, cancel, set_at, collect };

/* Pushing an idle timeout back, in its cheapest case: the timer is the only one. */
double libev_again_cost(void)
{
	const int times = 1000000;
	int64_t begin;

	open_loop(1);
	ev_timer_init(timers, count_expiry, 0, 30);
	begin = now();
	for (int i = 0; i < times; i++)
		ev_timer_again(loop, timers);
	return (double)(now() - begin) / times;
}
