// SPDX-License-Identifier: MIT
/* The status and the jobs of a wheel, as dicts for Python to dress; and selections of jobs. */
#include "core.h"

#define PAGE	256

PyObject *handle_status(struct handle *handle, PyObject *unused)
{
	struct timewheel_status status = {};
	const struct timewheel_counters *counters = &status.counters;
	const struct timewheel_settings *settings = &status.settings;
	int err = (int)WITH_WHEEL(handle, timewheel_describe(handle->wheel, &status));

	if (err)
		return raise_error(err, NULL, NULL);
	return Py_BuildValue("{sKsKsKsKsK sKsKsKsKsK sKsKsKsKsK sKsKsKsKsK sKsKsIsIsI sIsKsIsI}",
			     "instance", status.instance, "pending", counters->pending,
			     "due", counters->due, "leased", counters->leased,
			     "dead", counters->dead, "paused", counters->paused,
			     "set", counters->set, "replaced", counters->replaced,
			     "cancelled", counters->cancelled, "delivered", counters->delivered,
			     "redelivered", counters->redelivered, "acked", counters->acked,
			     "retried", counters->retried, "abandoned", counters->abandoned,
			     "stored_bytes", counters->stored_bytes,
			     "oldest_due", counters->oldest_due_ns, "tick", settings->tick_ns,
			     "lease", settings->lease_ns, "backoff", settings->backoff_ns,
			     "backoff_max", settings->backoff_max_ns, "max", settings->max,
			     "max_bytes", settings->max_bytes, "attempts", settings->attempts,
			     "clock", settings->clock, "keeper", (unsigned int)counters->keeper,
			     "failing", counters->failing,
			     "oldest_running", counters->oldest_running_ms * TIMEWHEEL_MILLISECOND,
			     "throttled", status.flags & TIMEWHEEL_STATUS_THROTTLED,
			     "relayed", status.flags & TIMEWHEEL_STATUS_RELAYED);
}

PyObject *handle_clock(struct handle *handle, PyObject *unused)
{
	struct timewheel_status status = {};
	int err = (int)WITH_WHEEL(handle, tw_describe_at_once(handle->wheel, &status));

	return err ? raise_error(err, NULL, NULL) : PyLong_FromUnsignedLong(status.settings.clock);
}

/* Frees @jobs. */
static PyObject *list_of(struct timewheel_job *jobs, int count)
{
	PyObject *list = count < 0 ? raise_error(count, NULL, NULL) : PyList_New(count);

	for (int i = 0; list && i < count; i++) {
		const struct timewheel_job *job = &jobs[i];
		/* Another writer's rule or error need not be text. */
		PyObject *fields = Py_BuildValue("{sssy#sKsIsIsLsKsysysy}", "key", job->key,
						 "payload", job->payload,
						 (Py_ssize_t)job->payload_size, "data", job->data,
						 "state", job->state, "attempt", job->attempt,
						 "deadline", job->deadline_ns,
						 "every", job->period_ns, "cron", job->cron,
						 "zone", job->zone, "error", job->error);

		if (fields)
			PyList_SET_ITEM(list, i, fields);
		else
			Py_CLEAR(list);
	}
	free(jobs);
	return list;
}

PyObject *handle_get(struct handle *handle, PyObject *key)
{
	struct timewheel_job *jobs = NULL;
	const char *text;
	int count;

	if (!to_key(key, &text))
		return NULL;
	count = (int)WITH_WHEEL(handle, timewheel_get_job(handle->wheel, text, &jobs));
	if (count == -EINVAL || count == -EMSGSIZE)
		return raise_error(count, "a key is 1 to 255 bytes with no control character",
				   text);
	return list_of(jobs, count == -ENOENT ? 0 : count);
}

static int to_prefix(PyObject *object, void *prefix)
{
	return to_text(object, "a prefix", prefix);
}

PyObject *handle_list(struct handle *handle, PyObject *arguments)
{
	struct timewheel_selection selection = {};
	struct timewheel_job *jobs = NULL;
	PyObject *list;
	uint64_t cursor;
	int count;

	if (!PyArg_ParseTuple(arguments, "O&IO&", to_prefix, &selection.prefix, &selection.states,
			      to_u64, &cursor))
		return NULL;
	count = (int)WITH_WHEEL_FOR_LONG(handle, timewheel_select_jobs(handle->wheel, &selection,
								       &cursor, &jobs, PAGE, 0));
	list = list_of(jobs, count);
	return list ? Py_BuildValue("NK", list, cursor) : NULL;
}

static PyObject *sweep(struct handle *handle, PyObject *arguments,
		       typeof(timewheel_count_jobs) *call)
{
	struct timewheel_selection selection = {};
	uint64_t count = 0;
	int err;

	if (!PyArg_ParseTuple(arguments, "O&I", to_prefix, &selection.prefix, &selection.states))
		return NULL;
	err = (int)WITH_WHEEL_FOR_LONG(handle, call(handle->wheel, &selection, &count));
	if (!err)
		return PyLong_FromUnsignedLongLong(count);
	raise_error(err, NULL, NULL);
	return raise_with_applied(call == timewheel_count_jobs ? 0 : count);
}

PyObject *handle_count(struct handle *handle, PyObject *arguments)
{
	return sweep(handle, arguments, timewheel_count_jobs);
}

PyObject *handle_cancel_all(struct handle *handle, PyObject *arguments)
{
	return sweep(handle, arguments, timewheel_cancel_jobs);
}

PyObject *handle_revive_all(struct handle *handle, PyObject *arguments)
{
	return sweep(handle, arguments, timewheel_revive_jobs);
}
