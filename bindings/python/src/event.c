// SPDX-License-Identifier: MIT
/* Events, and the requests on their receipts. */
#include "core.h"

#include <structmember.h>

PyObject *new_event(struct handle *handle, const struct timewheel_job *job)
{
	struct event *event = (void *)PyType_GenericAlloc(handle->state->classes[EVENT_TYPE], 0);

	if (!event)
		return NULL;
	event->handle = (struct handle *)Py_NewRef(handle);
	event->data = job->data;
	event->count = job->count;
	event->receipt = job->receipt;
	event->deadline_ns = job->deadline_ns;
	event->attempt = job->attempt;
	event->key = PyUnicode_FromString(job->key);
	if (event->key)
		event->payload = PyBytes_FromStringAndSize(job->payload,
							   (Py_ssize_t)job->payload_size);
	if (!event->payload)
		Py_CLEAR(event);
	return (PyObject *)event;
}

PyObject *handle_take(struct handle *handle, PyObject *most)
{
	Py_ssize_t wanted = PyNumber_AsSsize_t(most, NULL);
	struct timewheel_job *jobs = NULL;
	PyObject *events;
	int count;

	if (wanted < 1 && !PyErr_Occurred())
		PyErr_SetString(PyExc_ValueError, "most is at least 1");
	if (wanted < 1)
		return NULL;
	count = (int)WITH_WHEEL(handle, timewheel_take_jobs(handle->wheel, &jobs, wanted));
	if (count == -EAGAIN || count == -EINTR)
		return PyList_New(0);
	if (count < 0)
		return raise_error(count, NULL, NULL);
	events = PyList_New(count);
	for (int i = 0; events && i < count; i++) {
		PyObject *event = new_event(handle, &jobs[i]);

		if (event)
			PyList_SET_ITEM(events, i, event);
		else
			Py_CLEAR(events);
	}
	free(jobs);
	return events;
}

/* @delay is NULL if the op has none, and None for its default. */
static PyObject *answer(struct event *event, uint16_t op, PyObject *delay, PyObject *error,
			bool existing)
{
	struct timewheel_job_request request = {
		op, existing ? TIMEWHEEL_EXISTING : 0, .data = event->receipt
	};
	PyObject *text, *result;

	if (delay == Py_None && op != TIMEWHEEL_OP_SNOOZE)
		request.flags |= TIMEWHEEL_DEFAULT_DELAY;
	else if (delay && !to_delay(delay, &request.when_ns))
		return NULL;
	text = to_error(error, &request.error);
	result = text && to_key(event->key, &request.key) ? submit(event->handle, &request) : NULL;
	Py_XDECREF(text);
	return result;
}

static PyObject *answer_with_delay(struct event *event, uint16_t op, const char *format,
				   PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("delay", "existing");
	PyObject *delay = Py_None;
	int existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, names, &delay, &existing))
		return NULL;
	return answer(event, op, delay, Py_None, existing);
}

static PyObject *event_ack(struct event *event, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("existing");
	int existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$p:ack", names, &existing))
		return NULL;
	return answer(event, TIMEWHEEL_OP_ACK, NULL, Py_None, existing);
}

static PyObject *event_bury(struct event *event, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("error", "existing");
	PyObject *error = Py_None;
	int existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$Op:bury", names, &error,
					 &existing))
		return NULL;
	return answer(event, TIMEWHEEL_OP_BURY, NULL, error, existing);
}

static PyObject *event_extend(struct event *event, PyObject *arguments, PyObject *keywords)
{
	return answer_with_delay(event, TIMEWHEEL_OP_EXTEND, "|O$p:extend", arguments, keywords);
}

static PyObject *event_retry(struct event *event, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("delay", "error", "existing");
	PyObject *delay = Py_None, *error = Py_None;
	int existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O$Op:retry", names, &delay, &error,
					 &existing))
		return NULL;
	return answer(event, TIMEWHEEL_OP_RETRY, delay, error, existing);
}

static PyObject *event_snooze(struct event *event, PyObject *arguments, PyObject *keywords)
{
	return answer_with_delay(event, TIMEWHEEL_OP_SNOOZE, "O|$p:snooze", arguments, keywords);
}

/* A coroutine of the wheel's, which calls the method @name. */
static PyObject *answer_async(struct event *event, const char *name, PyObject *arguments,
			      PyObject *keywords)
{
	return PyObject_CallMethod((PyObject *)event->handle, "_answer_async", "OsOO", event, name,
				   arguments, keywords ?: Py_None);
}

#define DEFINE_AWAITABLE(name)								\
static PyObject *name##_async(struct event *event, PyObject *arguments, PyObject *keywords) \
{											\
	return answer_async(event, #name, arguments, keywords);				\
}

#define AWAITABLE(name) KEYWORD_METHOD(#name "_async", name##_async, "As " #name "(), to await.")

DEFINE_AWAITABLE(ack)
DEFINE_AWAITABLE(extend)
DEFINE_AWAITABLE(retry)
DEFINE_AWAITABLE(snooze)
DEFINE_AWAITABLE(bury)

static PyObject *event_repr(struct event *event)
{
	return PyUnicode_FromFormat("<timewheel.Event %R, attempt %u>", event->key, event->attempt);
}

static int event_traverse(struct event *event, visitproc visit, void *arg)
{
	Py_VISIT(Py_TYPE(event));
	Py_VISIT(event->handle);
	return 0;
}

static void event_dealloc(struct event *event)
{
	PyObject_GC_UnTrack(event);
	Py_XDECREF(event->handle);
	Py_XDECREF(event->key);
	Py_XDECREF(event->payload);
	free_object(event);
}

static PyMethodDef methods[] = {
	KEYWORD_METHOD("ack", event_ack, "ack($self, *, existing=False)\n--\n\nDone."),
	KEYWORD_METHOD("extend", event_extend,
		       "extend($self, delay=None, *, existing=False)\n--\n\n"
		       "Still working: the lease ends that long from now, by default one lease."),
	KEYWORD_METHOD("retry", event_retry,
		       "retry($self, delay=None, *, error=None, existing=False)\n--\n\n"
		       "Failed: due again after that long, by default after the back-off."),
	KEYWORD_METHOD("snooze", event_snooze,
		       "snooze($self, delay, *, existing=False)\n--\n\n"
		       "Not now: as retry(), but this delivery was no attempt."),
	KEYWORD_METHOD("bury", event_bury,
		       "bury($self, *, error=None, existing=False)\n--\n\nHopeless: dead now."),
	AWAITABLE(ack), AWAITABLE(extend), AWAITABLE(retry), AWAITABLE(snooze), AWAITABLE(bury),
	{}
};

static PyMemberDef members[] = {
	{ "key", T_OBJECT_EX, offsetof(struct event, key), READONLY },
	{ "payload", T_OBJECT_EX, offsetof(struct event, payload), READONLY },
	{ "data", T_ULONGLONG, offsetof(struct event, data), READONLY },
	{ "count", T_ULONGLONG, offsetof(struct event, count), READONLY },
	{ "attempt", T_UINT, offsetof(struct event, attempt), READONLY },
	{ "receipt", T_ULONGLONG, offsetof(struct event, receipt), READONLY },
	{ "deadline_ns", T_LONGLONG, offsetof(struct event, deadline_ns), READONLY },
	{ "lease_lost", T_BOOL, offsetof(struct event, lease_lost) },
	{ "_is_told", T_BOOL, offsetof(struct event, is_told) },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_doc, "A job that has fallen due." },
	{ Py_tp_dealloc, event_dealloc },
	{ Py_tp_traverse, event_traverse },
	{ Py_tp_repr, event_repr },
	{ Py_tp_methods, methods },
	{ Py_tp_members, members },
	{}
};

PyType_Spec event_spec = {
	.name = "timewheel.Event",
	.basicsize = sizeof(struct event),
	.flags = FIXED_TYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots = slots,
};
