// SPDX-License-Identifier: MIT
#include <uv.h>

#include "bench.h"

static uv_loop_t *loop;
static uv_timer_t *timers;
static size_t expired;

static void count_expiry(uv_timer_t *timer)
{
	expired++;
}

static void open_loop(size_t count)
{
	timers = calloc(count, sizeof(*timers));
	loop = malloc(sizeof(*loop));
	require(timers && loop && uv_loop_init(loop) == 0);
}

static void start(const struct operation *operations, size_t count, int64_t origin)
{
	for_each(operation, operations, count) {
		uv_timer_init(loop, &timers[operation->index]);
		uv_timer_start(&timers[operation->index], count_expiry,
			       (operation->ns - origin) / MS, 0);
	}
}

static void set(const struct operation *operations, size_t count)
{
	start(operations, count, 0);
}

static void set_at(const struct operation *operations, size_t count)
{
	start(operations, count, (int64_t)uv_now(loop) * MS + LIBRARY_LEAD_NS);
}

static void reset(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		uv_timer_start(&timers[operation->index], count_expiry, operation->ns / MS, 0);
}

static void cancel(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		uv_timer_stop(&timers[operation->index]);
}

static size_t collect(void)
{
	expired = 0;
	uv_run(loop, UV_RUN_ONCE);
	return expired;
}

const struct facility libuv = { "libuv", open_loop, set, reset, cancel, set_at, collect };
