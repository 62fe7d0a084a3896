// SPDX-License-Identifier: MIT
/*
 * Waiting without libuv's pool, whose threads an exit would wait for. A watch polls
 * a descriptor once in the event loop. A sync has a detached thread and an eventfd.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <uv.h>

#include "addon.h"

struct watch {
	uv_poll_t poll;
	napi_env env;
	napi_ref callback;
	napi_async_cleanup_hook_handle hook;	/* holds up a worker thread's end until freed */
	struct watch **place;			/* in its handle; NULL once stopped */
};

static void free_watch(uv_handle_t *poll)
{
	struct watch *watch = poll->data;

	if (watch->hook)
		napi_remove_async_cleanup_hook(watch->hook);
	free(watch);
}

/* The descriptor may be closed as soon as this returns. */
void stop_watch(struct watch *watch)
{
	if (!watch || !watch->place)
		return;
	*watch->place = NULL;
	watch->place = NULL;
	if (watch->callback)
		napi_delete_reference(watch->env, watch->callback);
	uv_close((uv_handle_t *)&watch->poll, free_watch);
}

static void on_teardown(napi_async_cleanup_hook_handle hook, void *watch)
{
	stop_watch(watch);
}

/* An error is a wake-up too: the call that follows it will say which. */
static void on_ready(uv_poll_t *poll, int status, int events)
{
	struct watch *watch = poll->data;
	napi_value callback = NULL, global = NULL;
	napi_env env = watch->env;
	napi_handle_scope scope;

	if (napi_open_handle_scope(env, &scope) != napi_ok)
		return;
	napi_get_reference_value(env, watch->callback, &callback);
	napi_get_global(env, &global);
	stop_watch(watch);
	napi_make_callback(env, NULL, global, callback, 0, NULL, NULL);
	napi_close_handle_scope(env, scope);
}

static struct watch **place_of(struct call *call)
{
	return &call->handle->watches[to_u32(call, call->arguments[1]) == WATCH_SYNC];
}

/* Returns the descriptor to poll, or an error. */
static int prepare_wait(struct handle *handle, struct watch **place)
{
	if (place == &handle->watches[WATCH_SYNC])
		return handle->shared->sync_fd < 0 ? -EBADF : handle->shared->sync_fd;
	if (handle->errand)
		return handle->errand->fd;
	if (handle->worker)
		return timewheel_worker_fd(handle->worker);
	if (!handle->waiter) {
		int err = timewheel_waiter_new(&handle->waiter, handle->shared->wheel);

		if (err)
			return err;
	}
	timewheel_waiter_arm(handle->waiter);
	return timewheel_waiter_fd(handle->waiter);
}

napi_value js_watch(struct call *call)
{
	struct watch **place = place_of(call), *watch;
	napi_env env = call->env;
	uv_loop_t *loop;
	int fd;

	if (*place || call->err || !succeeded(call, napi_get_uv_event_loop(env, &loop)))
		return NULL;
	fd = prepare_wait(call->handle, place);
	if (fd < 0)
		return from_number(call, fd);
	watch = calloc(1, sizeof(*watch));
	call->err = watch ? uv_poll_init(loop, &watch->poll, fd) : -ENOMEM;
	if (!watch || call->err) {
		free(watch);
		return NULL;
	}
	watch->poll.data = watch;
	watch->env = env;
	watch->place = place;
	*place = watch;
	if (succeeded(call, napi_create_reference(env, call->arguments[2], 1, &watch->callback)) &&
	    succeeded(call, napi_add_async_cleanup_hook(env, on_teardown, watch, &watch->hook)))
		call->err = uv_poll_start(&watch->poll, UV_READABLE, on_ready);
	if (call->err)
		stop_watch(watch);
	return NULL;
}

napi_value js_unwatch(struct call *call)
{
	struct watch **place = place_of(call);

	stop_watch(*place);
	if (place == &call->handle->watches[WATCH_EVENTS] && call->handle->waiter)
		timewheel_waiter_disarm(call->handle->waiter);
	return NULL;
}

/* It is detached, and takes no signal. */
int start_thread(void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	pthread_t thread;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = -pthread_create(&thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		pthread_detach(thread);
	return err;
}

static void *run_sync(void *argument)
{
	struct shared *shared = argument;
	int result;

	do
		result = timewheel_sync(shared->wheel);
	while (result == -EINTR);
	shared->sync_result = result;
	eventfd_write(shared->sync_fd, 1);
	release(shared);
	return NULL;
}

napi_value js_start_sync(struct call *call)
{
	struct shared *shared = call->handle->shared;

	if (shared->sync_fd < 0)
		shared->sync_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (shared->sync_fd < 0) {
		call->err = -errno;
		return NULL;
	}
	shared->users++;
	call->err = start_thread(run_sync, shared);
	if (call->err)
		release(shared);
	return NULL;
}

napi_value js_finish_sync(struct call *call)
{
	struct shared *shared = call->handle->shared;
	eventfd_t count;

	if (eventfd_read(shared->sync_fd, &count))
		return NULL;
	return TUPLE(call, from_number(call, shared->sync_result));
}
