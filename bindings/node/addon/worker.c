// SPDX-License-Identifier: MIT
/* The library's worker. It has a handle of its own, which keeps the wheel open. */
#include "addon.h"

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

	return from_number(call, call->err ?:
			   timewheel_worker_finish(call->handle->worker, receipt, outcome));
}

napi_value js_stop(struct call *call)
{
	timewheel_worker_stop(call->handle->worker, to_u32(call, call->arguments[1]));
	return NULL;
}
