// SPDX-License-Identifier: MIT
/* Opening and closing. */
#include <unistd.h>

#include "addon.h"

#define KIND_IN_PROCESS	0

static const napi_type_tag handle_tag = { 0x74696d6577686565, 0x6c2068616e646c65 };

struct handle *to_handle(struct call *call, napi_value value)
{
	void *handle = NULL;
	bool ours = false;

	napi_check_object_type_tag(call->env, value, &handle_tag, &ours);
	if (ours)
		napi_unwrap(call->env, value, &handle);
	return handle;
}

void release(struct shared *shared)
{
	if (atomic_fetch_sub(&shared->users, 1) > 1)
		return;
	if (shared->wheel)
		timewheel_close(shared->wheel);
	if (shared->sync_fd >= 0)
		close(shared->sync_fd);
	free(shared);
}

static void close_handle(struct handle *handle)
{
	for (int kind = 0; kind < WATCH_KINDS; kind++)
		stop_watch(handle->watches[kind]);
	timewheel_worker_free(handle->worker);
	timewheel_waiter_free(handle->waiter);
	if (handle->errand)
		release_errand(handle->errand);
	if (handle->shared)
		release(handle->shared);
	*handle = (struct handle){};
}

static void collect_handle(napi_env env, void *handle, void *hint)
{
	close_handle(handle);
	free(handle);
}

static struct timewheel_settings to_settings(struct call *call, napi_value tuple)
{
	return (struct timewheel_settings){
		.tick_ns = to_u64(call, element(call, tuple, 0)),
		.lease_ns = to_u64(call, element(call, tuple, 1)),
		.backoff_ns = to_u64(call, element(call, tuple, 2)),
		.backoff_max_ns = to_u64(call, element(call, tuple, 3)),
		.max = to_u64(call, element(call, tuple, 4)),
		.max_bytes = to_u64(call, element(call, tuple, 5)),
		.slots = to_u32(call, element(call, tuple, 6)),
		.attempts = to_u32(call, element(call, tuple, 7)),
		.clock = to_u32(call, element(call, tuple, 8)),
	};
}

static int open_wheel(struct call *call, struct shared *shared)
{
	struct timewheel **wheel = &shared->wheel;
	uint32_t kind = to_u32(call, call->arguments[0]);
	uint32_t flags = to_u32(call, call->arguments[1]) | TIMEWHEEL_OPEN_NONBLOCK;
	struct timewheel_settings settings;
	char *name;
	int err;

	shared->has_manual_clock = flags & TIMEWHEEL_OPEN_MANUAL_CLOCK;
	switch (kind) {
	case KIND_IN_PROCESS:
		settings = to_settings(call, call->arguments[2]);
		return call->err ?: timewheel_open_in_process(wheel, &settings, flags);
	case TIMEWHEEL_KIND_PRIVATE:
		settings = to_settings(call, call->arguments[2]);
		return call->err ?: timewheel_open_private(wheel, &settings, flags);
	case TIMEWHEEL_KIND_USER:
		return call->err ?: timewheel_open_user(wheel, flags);
	default:
		name = to_text(call, call->arguments[2]);
		err = call->err ?: timewheel_open_named(wheel, name ?: "", flags);
		free(name);
		return err;
	}
}

napi_value js_open(struct call *call)
{
	struct handle *handle = calloc(1, sizeof(*handle));
	struct shared *shared = malloc(sizeof(*shared));
	struct timewheel_status status = {};

	if (!handle || !shared) {
		free(handle);
		free(shared);
		return from_number(call, -ENOMEM);
	}
	*shared = (struct shared){ .users = 1, .sync_fd = -1 };
	handle->shared = shared;
	call->err = open_wheel(call, shared);
	if (!call->err)
		call->err = tw_describe_at_once(shared->wheel, &status);
	shared->clock = status.settings.clock;
	return wrap_handle(call, handle);
}

napi_value wrap_handle(struct call *call, struct handle *handle)
{
	napi_value object = NULL;

	if (!call->err && succeeded(call, napi_create_object(call->env, &object)) &&
	    succeeded(call, napi_type_tag_object(call->env, object, &handle_tag)) &&
	    succeeded(call, napi_wrap(call->env, object, handle, collect_handle, NULL, NULL)))
		return object;
	collect_handle(call->env, handle, NULL);
	return NULL;
}

napi_value js_close(struct call *call)
{
	close_handle(call->handle);
	return NULL;
}
