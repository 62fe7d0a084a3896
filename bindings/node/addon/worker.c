// SPDX-License-Identifier: MIT
/* The library's worker. It has a handle of its own, which keeps the wheel open. */
#include "addon.h"

napi_value js_match_prefix(struct call *call)
{
	char *key = to_text(call, call->arguments[1]), **prefixes;
	uint32_t count = 0;
	int place;

	succeeded(call, napi_get_array_length(call->env, call->arguments[0], &count));
	prefixes = calloc(count ?: 1, sizeof(*prefixes));
	if (!prefixes)
		call->err = -ENOMEM;
	for (uint32_t i = 0; prefixes && i < count; i++)
		prefixes[i] = to_text(call, element(call, call->arguments[0], i));
	place = call->err ?: timewheel_match_prefix((const char **)prefixes, count, key);
	while (prefixes && count)
		free(prefixes[--count]);
	free(prefixes);
	free(key);
	return place == -ENOENT ? from_text(call, TIMEWHEEL_NO_HANDLER) : from_number(call, place);
}

napi_value js_new_worker(struct call *call)
{
	struct timewheel_worker_settings settings = TIMEWHEEL_WORKER_DEFAULTS;
	napi_value tuple = call->arguments[1];
	struct handle *handle;

	settings.concurrency = to_u32(call, element(call, tuple, 0));
	settings.flags = to_u32(call, element(call, tuple, 1));
	settings.time_limit_ns = to_u64(call, element(call, tuple, 2));
	settings.grace_ns = to_u64(call, element(call, tuple, 3));
	if (call->err)
		return NULL;
	handle = calloc(1, sizeof(*handle));
	if (!handle)
		return from_number(call, -ENOMEM);
	handle->shared = call->handle->shared;
	handle->shared->users++;
	call->err = timewheel_worker_new(&handle->worker, call->wheel, &settings);
	return wrap_handle(call, handle);
}

napi_value js_next_step(struct call *call)
{
	struct timewheel_worker *worker = call->handle->worker;
	struct timewheel_step step;
	int result = timewheel_worker_next(worker, &step);
	napi_value described;

	if (result < 1)
		return from_number(call, result);
	if (!step.job)
		return TUPLE(call, from_number(call, step.kind), from_u64(call, step.receipt));
	described = TUPLE(call, from_number(call, step.kind), from_u64(call, step.receipt),
			  from_job(call, step.job, wall_offset(call)));
	if (call->err)
		timewheel_worker_finish(worker, step.receipt, TIMEWHEEL_OUTCOME_HANDED_BACK);
	return described;
}

napi_value js_finish(struct call *call)
{
	uint64_t receipt = to_u64(call, call->arguments[1]);
	uint32_t outcome = to_u32(call, call->arguments[2]);
	struct timewheel_worker *worker = call->handle->worker;
	char *error = to_text(call, call->arguments[3]);
	int result = call->err ?: error ? timewheel_worker_fail(worker, receipt, error) :
					  timewheel_worker_finish(worker, receipt, outcome);

	free(error);
	return from_number(call, result);
}

napi_value js_stop(struct call *call)
{
	timewheel_worker_stop(call->handle->worker, to_u32(call, call->arguments[1]));
	return NULL;
}
