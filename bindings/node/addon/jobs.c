// SPDX-License-Identifier: MIT
/* Requests, events and queries. */
#include "addon.h"

#define BATCH	64

void read_request(struct call *call, napi_value tuple, struct timewheel_job_request *request)
{
	napi_value payload = element(call, tuple, 6);
	void *bytes = NULL;

	*request = (struct timewheel_job_request){
		.op = to_u32(call, element(call, tuple, 0)),
		.flags = to_u32(call, element(call, tuple, 1)),
		.key = to_text(call, element(call, tuple, 2)),
		.when_ns = to_u64(call, element(call, tuple, 3)),
		.data = to_u64(call, element(call, tuple, 4)),
		.period_ns = to_u64(call, element(call, tuple, 5)),
		.cron = to_text(call, element(call, tuple, 7)),
		.zone = to_text(call, element(call, tuple, 8)),
		.error = to_text(call, element(call, tuple, 9)),
	};
	if (!is_absent(call, payload))
		succeeded(call, napi_get_buffer_info(call->env, payload, &bytes,
						     &request->payload_size));
	request->payload = bytes;
}

void free_texts(const struct timewheel_job_request *request)
{
	free((void *)request->key);
	free((void *)request->cron);
	free((void *)request->zone);
	free((void *)request->error);
}

/* Applies up to a batch from *@done on. A request that cannot be read fails in its turn. */
static int submit_batch(struct call *call, uint32_t total, uint32_t *done)
{
	struct timewheel_job_request requests[BATCH];
	size_t count = 0, applied = 0;
	int err;

	do {
		read_request(call, element(call, call->arguments[1], *done + count),
			     &requests[count]);
		count++;
	} while (!call->err && count < BATCH && *done + count < total);
	err = timewheel_submit_jobs(call->wheel, requests, count - !!call->err, &applied);
	while (count--)
		free_texts(&requests[count]);
	*done += applied;
	return err ?: call->err;
}

napi_value js_submit(struct call *call)
{
	uint32_t total, done = 0;
	int err = 0;

	if (!succeeded(call, napi_get_array_length(call->env, call->arguments[1], &total)))
		return NULL;
	while (!err && done < total)
		err = submit_batch(call, total, &done);
	call->err = 0;
	return err ? TUPLE(call, from_number(call, err), from_number(call, done)) : NULL;
}

/*
 * The wall clock less the wheel's. It is read second, so that a deadline errs late and a Date
 * comes back as it was set; by the best of a few readings, barely.
 */
int64_t wall_offset(struct call *call)
{
	unsigned int clock = call->handle->shared->clock;
	int64_t least = INT64_MAX;

	if (call->handle->shared->has_manual_clock)
		return timewheel_get_wall_time(call->wheel) - timewheel_get_time(call->wheel);
	if (clock == TIMEWHEEL_CLOCK_REALTIME)
		return 0;
	for (int i = 0; i < 4; i++) {
		int64_t own = timewheel_now(clock);
		int64_t offset = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - own;

		if (offset < least)
			least = offset;
	}
	return least;
}

napi_value from_job(struct call *call, const struct timewheel_job *job, int64_t offset)
{
	int64_t deadline = job->series ? job->series->first_ns : job->deadline_ns + offset;
	int64_t due = job->due_ns == job->deadline_ns ? deadline : job->due_ns + offset;

	return TUPLE(call, from_text(call, job->key),
		     from_bytes(call, job->payload, job->payload_size), from_u64(call, job->data),
		     from_ns(call, deadline), from_number(call, job->attempt),
		     from_number(call, job->count), from_u64(call, job->receipt),
		     from_number(call, job->state), from_ns(call, due),
		     from_ns(call, job->period_ns), from_text(call, job->cron),
		     from_text(call, job->zone), from_text(call, job->error));
}

/* Frees @jobs. @count may be an error. */
napi_value from_jobs(struct call *call, struct timewheel_job *jobs, int count)
{
	int64_t offset = jobs ? wall_offset(call) : 0;
	napi_value values[PAGE];

	if (count < 0)
		call->err = count;
	if (!jobs)
		count = 0;
	for (int i = 0; i < count; i++)
		values[i] = from_job(call, &jobs[i], offset);
	free(jobs);
	return from_values(call, values, count);
}

napi_value js_take(struct call *call)
{
	uint32_t most = to_u32(call, call->arguments[1]);
	struct timewheel_job *jobs = NULL;
	int count = call->err ?: timewheel_take_jobs(call->wheel, &jobs, most < PAGE ? most : PAGE);

	return from_jobs(call, jobs, count == -EAGAIN ? 0 : count);
}

napi_value js_get(struct call *call)
{
	char *key = to_text(call, call->arguments[1]);
	struct timewheel_job *jobs = NULL;
	int count = call->err ?: timewheel_get_job(call->wheel, key, &jobs);

	free(key);
	return from_jobs(call, jobs, count == -ENOENT ? 0 : count);
}

napi_value js_list(struct call *call)
{
	char *prefix = to_text(call, element(call, call->arguments[1], 0));
	struct timewheel_selection selection = {
		prefix, to_u32(call, element(call, call->arguments[1], 1))
	};
	uint64_t cursor = to_u64(call, call->arguments[2]);
	struct timewheel_job *jobs = NULL;
	int count = call->err ?:
		    timewheel_select_jobs(call->wheel, &selection, &cursor, &jobs, PAGE, 0);
	napi_value page = from_jobs(call, jobs, count);

	free(prefix);
	return call->err ? NULL : TUPLE(call, page, from_u64(call, cursor));
}

napi_value from_status(struct call *call, const struct timewheel_status *status)
{
	const struct timewheel_settings *settings = &status->settings;
	const struct timewheel_counters *counters = &status->counters;
	const struct { const char *name; napi_value value; } fields[] = {
		{ "instance", from_u64(call, status->instance) },
		{ "clock", from_number(call, settings->clock) },
		{ "tick", from_ns(call, settings->tick_ns) },
		{ "lease", from_ns(call, settings->lease_ns) },
		{ "backoff", from_ns(call, settings->backoff_ns) },
		{ "backoffMax", from_ns(call, settings->backoff_max_ns) },
		{ "max", from_number(call, settings->max) },
		{ "maxBytes", from_number(call, settings->max_bytes) },
		{ "slots", from_number(call, settings->slots) },
		{ "attempts", from_number(call, settings->attempts) },
		{ "pending", from_number(call, counters->pending) },
		{ "due", from_number(call, counters->due) },
		{ "leased", from_number(call, counters->leased) },
		{ "dead", from_number(call, counters->dead) },
		{ "paused", from_number(call, counters->paused) },
		{ "bytes", from_number(call, counters->bytes) },
		{ "storedBytes", from_number(call, counters->stored_bytes) },
		{ "set", from_number(call, counters->set) },
		{ "replaced", from_number(call, counters->replaced) },
		{ "cancelled", from_number(call, counters->cancelled) },
		{ "delivered", from_number(call, counters->delivered) },
		{ "redelivered", from_number(call, counters->redelivered) },
		{ "acked", from_number(call, counters->acked) },
		{ "retried", from_number(call, counters->retried) },
		{ "abandoned", from_number(call, counters->abandoned) },
		{ "refused", from_number(call, counters->refused) },
		{ "oldestDue", from_ns(call, counters->oldest_due_ns) },
		{ "oldestRunning", from_number(call, counters->oldest_running_ms) },
		{ "failing", from_number(call, counters->failing) },
		{ "throttled", from_number(call, status->flags & TIMEWHEEL_STATUS_THROTTLED) },
		{ "relayed", from_number(call, status->flags & TIMEWHEEL_STATUS_RELAYED) },
		{ "keeper", from_number(call, counters->keeper) },
		{ "unsaved", from_number(call, counters->unsaved) },
	};
	napi_value object = NULL;

	succeeded(call, napi_create_object(call->env, &object));
	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		succeeded(call, napi_set_named_property(call->env, object, fields[i].name,
							fields[i].value));
	return object;
}

napi_value js_status(struct call *call)
{
	struct timewheel_status status;

	call->err = timewheel_describe(call->wheel, &status);
	return call->err ? NULL : from_status(call, &status);
}

struct timewheel_tuning to_tuning(struct call *call, napi_value change, napi_value tuple)
{
	return (struct timewheel_tuning){
		.change = to_u32(call, change),
		.lease_ns = to_u64(call, element(call, tuple, 0)),
		.attempts = to_u64(call, element(call, tuple, 1)),
		.backoff_ns = to_u64(call, element(call, tuple, 2)),
		.backoff_max_ns = to_u64(call, element(call, tuple, 3)),
		.max = to_u64(call, element(call, tuple, 4)),
		.max_bytes = to_u64(call, element(call, tuple, 5)),
		.max_running = to_u64(call, element(call, tuple, 6)),
		.rate = to_u64(call, element(call, tuple, 7)),
		.history_ns = to_u64(call, element(call, tuple, 8)),
		.history_rows = to_u64(call, element(call, tuple, 9)),
		.rate_ns = to_u64(call, element(call, tuple, 10)),
	};
}

napi_value from_tuning(struct call *call, const struct timewheel_tuning *tuning)
{
	return TUPLE(call, from_u64(call, tuning->lease_ns), from_u64(call, tuning->attempts),
		     from_u64(call, tuning->backoff_ns), from_u64(call, tuning->backoff_max_ns),
		     from_u64(call, tuning->max), from_u64(call, tuning->max_bytes),
		     from_u64(call, tuning->max_running), from_u64(call, tuning->rate),
		     from_u64(call, tuning->history_ns), from_u64(call, tuning->history_rows),
		     from_u64(call, tuning->rate_ns));
}

napi_value js_tune(struct call *call)
{
	struct timewheel_tuning tuning = to_tuning(call, call->arguments[1], call->arguments[2]);

	call->err = call->err ?: timewheel_tune(call->wheel, &tuning);
	return from_tuning(call, &tuning);
}
