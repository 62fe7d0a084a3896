// SPDX-License-Identifier: MIT
/* The device and the in-process wheel with default settings, through the library. */
#include <timewheel.h>

#include "bench.h"

static struct timewheel *wheel;
static struct timewheel_event events[BATCH];

static void open_wheel(size_t timers)
{
	require(timewheel_open_private(&wheel, NULL, 0) == 0);
}

static void submit(const struct operation *operations, size_t count, uint16_t op, uint16_t flags)
{
	static struct timewheel_request requests[BATCH];
	struct timewheel_request *request = requests;

	for_each(operation, operations, count) {
		request->op = op;
		request->flags = flags;
		request->id = operation->id;
		request++->when_ns = op == TIMEWHEEL_OP_SET ? operation->ns : 0;
	}
	require(timewheel_submit(wheel, requests, count, NULL) == 0);
}

static void set_batch(const struct operation *operations, size_t count)
{
	submit(operations, count, TIMEWHEEL_OP_SET, 0);
}

static void set_batch_at(const struct operation *operations, size_t count)
{
	submit(operations, count, TIMEWHEEL_OP_SET, TIMEWHEEL_ABSOLUTE);
}

static void cancel_batch(const struct operation *operations, size_t count)
{
	submit(operations, count, TIMEWHEEL_OP_CANCEL, TIMEWHEEL_EXISTING);
}

static size_t read_some(size_t most)
{
	int count = timewheel_read(wheel, events, most);

	require(count > 0);
	return count;
}

static size_t read_batch(void)
{
	return read_some(BATCH);
}

const struct facility batched_wheel = {
	"timewheel, 256 a call", open_wheel, set_batch, set_batch, cancel_batch, set_batch_at,
	read_batch, true,
};

static void open_in_process(size_t timers)
{
	require(timewheel_open_in_process(&wheel, NULL, 0) == 0);
}

/* It moves timers inwards only when called, so those moves count as part of expiry. */
const struct facility native_wheel = {
	"timewheel, in the process", open_in_process, set_batch, set_batch, cancel_batch,
	set_batch_at, read_batch,
};

static void set_each(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		require(timewheel_set(wheel, operation->id, operation->ns, 0, 0, 0) == 0);
}

static void cancel_each(const struct operation *operations, size_t count)
{
	for_each(operation, operations, count)
		require(timewheel_cancel(wheel, operation->id, TIMEWHEEL_EXISTING) == 0);
}

static size_t read_one(void)
{
	return read_some(1);
}

const struct facility unbatched_wheel = {
	"timewheel, one a call", open_wheel, set_each, set_each, cancel_each, set_batch_at,
	read_one, true, .in_bulk = &batched_wheel,
};
