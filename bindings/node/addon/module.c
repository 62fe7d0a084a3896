// SPDX-License-Identifier: MIT
/* The table of functions, and those that are one call of the library. */
#include <string.h>

#include "addon.h"

static napi_value js_clear(struct call *call)
{
	call->err = timewheel_clear(call->wheel);
	return NULL;
}

static napi_value js_is_remote(struct call *call)
{
	return from_number(call, tw_is_remote(call->wheel));
}

static napi_value js_advance(struct call *call)
{
	uint64_t ns = to_u64(call, call->arguments[1]);

	call->err = call->err ?: timewheel_advance(call->wheel, ns);
	return NULL;
}

static napi_value js_set_wall_time(struct call *call)
{
	uint64_t ns = to_u64(call, call->arguments[1]);

	call->err = call->err ?: timewheel_set_wall_time(call->wheel, ns);
	return NULL;
}

static napi_value from_time(struct call *call, int64_t ns)
{
	if (ns < 0)
		call->err = ns;
	return from_s64(call, ns);
}

static napi_value js_wall_time(struct call *call)
{
	return from_time(call, timewheel_get_wall_time(call->wheel));
}

static napi_value js_next_occurrence(struct call *call)
{
	char *rule = to_text(call, call->arguments[0]), *zone = to_text(call, call->arguments[1]);
	int64_t time = to_u64(call, call->arguments[2]);
	char reason[TIMEWHEEL_REASON_SIZE] = "";
	struct timewheel_calendar *calendar;
	int err = call->err ?: timewheel_calendar_new(&calendar, rule ?: "", zone, reason);

	free(rule);
	free(zone);
	if (err)
		return *reason ? from_text(call, reason) : from_number(call, err);
	time = timewheel_calendar_next(calendar, time);
	timewheel_calendar_free(calendar);
	return from_time(call, time);
}

static napi_value js_explain(struct call *call)
{
	int err = to_u32(call, call->arguments[0]);
	char *name = to_text(call, call->arguments[1]), reason[TIMEWHEEL_REASON_SIZE] = "";

	timewheel_explain(err, name, reason);
	free(name);
	call->err = 0;
	return from_text(call, reason);
}

static napi_value js_strerror(struct call *call)
{
	int err = -to_u32(call, call->arguments[0]);
	char buffer[128];

	return from_text(call, tw_explain_served(-err) ?: strerror_r(err, buffer, sizeof(buffer)));
}

static const struct function {
	const char *name;
	napi_value (*run)(struct call *call);
	bool of_wheel, of_worker;
} functions[] = {
	{ "open", js_open },
	{ "nextOccurrence", js_next_occurrence },
	{ "explain", js_explain },
	{ "strerror", js_strerror },
	{ "matchPrefix", js_match_prefix },
	{ "close", js_close, true },
	{ "submit", js_submit, true },
	{ "take", js_take, true },
	{ "get", js_get, true },
	{ "list", js_list, true },
	{ "status", js_status, true },
	{ "tune", js_tune, true },
	{ "isRemote", js_is_remote, true },
	{ "newErrand", js_new_errand, true },
	{ "startErrand", js_start_errand, true },
	{ "finishErrand", js_finish_errand, true },
	{ "clear", js_clear, true },
	{ "advance", js_advance, true },
	{ "setWallTime", js_set_wall_time, true },
	{ "wallTime", js_wall_time, true },
	{ "watch", js_watch, true },
	{ "unwatch", js_unwatch, true },
	{ "startSync", js_start_sync, true },
	{ "finishSync", js_finish_sync, true },
	{ "newWorker", js_new_worker, true },
	{ "nextStep", js_next_step, true, true },
	{ "finish", js_finish, true, true },
	{ "stop", js_stop, true, true },
};

static napi_value dispatch(napi_env env, napi_callback_info info)
{
	struct call call = { .env = env };
	size_t count = sizeof(call.arguments) / sizeof(napi_value);
	const struct function *function;
	napi_value result;

	if (napi_get_cb_info(env, info, &count, call.arguments, NULL, (void **)&function))
		return NULL;
	if (function->of_wheel) {
		call.handle = to_handle(&call, call.arguments[0]);
		if (!call.handle || !call.handle->shared ||
		    (function->of_worker && !call.handle->worker))
			return from_number(&call, -EBADF);
		call.wheel = call.handle->shared->wheel;
	}
	result = function->run(&call);
	return call.err ? from_number(&call, call.err) : result;
}

NAPI_MODULE_INIT()
{
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
		napi_value value;

		if (napi_create_function(env, functions[i].name, NAPI_AUTO_LENGTH, dispatch,
					 (void *)&functions[i], &value) != napi_ok ||
		    napi_set_named_property(env, exports, functions[i].name, value) != napi_ok)
			return NULL;
	}
	return exports;
}
