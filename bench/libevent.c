// SPDX-License-Identifier: MIT
#include <event2/event.h>
#include <event2/event_struct.h>

#include "bench.h"

static struct event_base *base;
static struct event *timers;
static size_t expired;

static void count_expiry(evutil_socket_t fd, short events, void *unused)
{
	expired++;
}

static void open_base(size_t count)
{
	timers = calloc(count, sizeof(*timers));
	base = event_base_new();
	require(timers && base);
}

static void add(struct event *timer, int64_t ns)
{
	evtimer_add(timer, (&(struct timeval){ ns / SECOND, ns % SECOND / 1000 }));
}

static void start(const struct operation *operations, size_t count, int64_t origin)
{
	for_each(operation, operations, count) {
		evtimer_assign(&timers[operation->index], base, count_expiry, NULL);
		add(&timers[operation->index], operation->ns - origin);
	}
}

static void set(const struct operation *operations, size_t count)
{
	start(operations, count, 0);
}

static void set_at(const struct operation *operations, size_t count)
{
	start(operations, count, now() + LIBRARY_LEAD_NS);
}

static void reset(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		add(&timers[operation->index], operation->ns);
}

static void cancel(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		evtimer_del(&timers[operation->index]);
}

static size_t collect(void)
{
	expired = 0;
	event_base_loop(base, EVLOOP_ONCE);
	return expired;
}

const struct facility libevent = { "libevent", open_base, set, reset, cancel, set_at, collect };
