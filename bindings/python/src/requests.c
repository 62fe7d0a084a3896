// SPDX-License-Identifier: MIT
/* Requests by key, singly and in batches. */
#include "core.h"

/* With the objects that it points into, since a caller's dict or bytearray can change. */
struct held_request {
	struct timewheel_job_request request;
	PyObject *key, *payload, *cron, *zone;
};

static void release(struct held_request *held)
{
	Py_XDECREF(held->key);
	Py_XDECREF(held->payload);
	Py_XDECREF(held->cron);
	Py_XDECREF(held->zone);
}

PyObject *submit(struct handle *handle, const struct timewheel_job_request *request)
{
	int err = (int)WITH_WHEEL(handle, timewheel_submit_jobs(handle->wheel, request, 1, NULL));

	return err ? raise_refusal(err, request) : Py_NewRef(Py_None);
}

static int hold_key(struct held_request *held, PyObject *key)
{
	held->key = Py_NewRef(key);
	return to_key(key, &held->request.key);
}

static int hold_payload(struct held_request *held, PyObject *payload)
{
	if (!PyObject_CheckBuffer(payload)) {
		PyErr_Format(PyExc_TypeError, "a payload must be bytes, not %s",
			     Py_TYPE(payload)->tp_name);
		return 0;
	}
	held->payload = PyBytes_FromObject(payload);
	if (!held->payload)
		return 0;
	held->request.payload = PyBytes_AS_STRING(held->payload);
	held->request.payload_size = PyBytes_GET_SIZE(held->payload);
	return 1;
}

static int hold_calendar(struct held_request *held, PyObject *cron, PyObject *zone)
{
	held->cron = Py_NewRef(cron);
	if (!to_text(cron, "cron", &held->request.cron))
		return 0;
	if (zone == Py_None)
		return 1;
	held->zone = is_tzinfo(zone) ? PyObject_Str(zone) : Py_NewRef(zone);
	return held->zone && to_text(held->zone, "zone", &held->request.zone);
}

static int read_when(struct timewheel_job_request *request, PyObject *when)
{
	if (!is_datetime(when))
		return to_delay(when, &request->when_ns);
	request->flags |= TIMEWHEEL_WALL_CLOCK;
	return to_wall_time(when, &request->when_ns);
}

static int read_times(struct timewheel_job_request *request, PyObject *when, PyObject *every)
{
	if (every != Py_None && !to_delay(every, &request->period_ns))
		return 0;
	if (every != Py_None && !request->period_ns) {
		PyErr_SetString(PyExc_ValueError, "every cannot be zero");
		return 0;
	}
	if (when == Py_None) {
		request->flags |= TIMEWHEEL_DEFAULT_DELAY;
		return 1;
	}
	return read_when(request, when);
}

static int read_set(struct held_request *held, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("key", "when", "payload", "every", "data", "cron", "zone",
			     "new", "existing");
	PyObject *key, *when = Py_None, *payload = NULL, *every = Py_None;
	PyObject *cron = Py_None, *zone = Py_None;
	int new = 0, existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|OO$OO&OOpp:set", names, &key,
					 &when, &payload, &every, to_u64, &held->request.data,
					 &cron, &zone, &new, &existing))
		return 0;
	if (cron == Py_None ? (when == Py_None && every == Py_None) || zone != Py_None :
			      when != Py_None || every != Py_None) {
		PyErr_SetString(PyExc_TypeError,
				"set() takes when, every or both, or else cron and perhaps zone");
		return 0;
	}
	if (new && existing) {
		PyErr_SetString(PyExc_ValueError, "a job cannot be both new and existing");
		return 0;
	}
	held->request.op = TIMEWHEEL_OP_SET;
	held->request.flags = (new ? TIMEWHEEL_NEW : 0) | (existing ? TIMEWHEEL_EXISTING : 0);
	return hold_key(held, key) && (!payload || hold_payload(held, payload)) &&
	       (cron == Py_None ? read_times(&held->request, when, every) :
				  hold_calendar(held, cron, zone));
}

PyObject *handle_set(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	struct held_request held = {};
	PyObject *result = NULL;

	if (read_set(&held, arguments, keywords))
		result = submit(handle, &held.request);
	release(&held);
	return result;
}

static PyObject *submit_by_key(struct handle *handle, uint16_t op, const char *format,
			       PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("key", "existing");
	struct timewheel_job_request request = { op };
	int existing = 0;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, names, to_key, &request.key,
					 &existing))
		return NULL;
	request.flags = existing ? TIMEWHEEL_EXISTING : 0;
	return submit(handle, &request);
}

PyObject *handle_cancel(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	return submit_by_key(handle, TIMEWHEEL_OP_CANCEL, "O&|$p:cancel", arguments, keywords);
}

PyObject *handle_revive(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	return submit_by_key(handle, TIMEWHEEL_OP_REVIVE, "O&|$p:revive", arguments, keywords);
}

PyObject *handle_run_now(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	return submit_by_key(handle, TIMEWHEEL_OP_RUN_NOW, "O&|$p:run_now", arguments, keywords);
}

PyObject *handle_move(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("key", "when", "existing");
	struct timewheel_job_request request = { TIMEWHEEL_OP_MOVE };
	int existing = 0;
	PyObject *when;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&O|$p:move", names, to_key,
					 &request.key, &when, &existing))
		return NULL;
	request.flags = existing ? TIMEWHEEL_EXISTING : 0;
	return read_when(&request, when) ? submit(handle, &request) : NULL;
}

/* Batches */

#define BATCH	64

typedef int item_reader(struct handle *handle, struct held_request *held, PyObject *item);

static int read_job(struct handle *handle, struct held_request *held, PyObject *item)
{
	PyObject *no_arguments, *keywords;
	int done;

	if (PyTuple_Check(item))
		return read_set(held, item, NULL);
	if (!PyDict_Check(item)) {
		PyErr_SetString(PyExc_TypeError,
				"a job must be a tuple or dict of set()'s arguments");
		return 0;
	}
	no_arguments = PyTuple_New(0);
	keywords = PyDict_Copy(item);
	done = no_arguments && keywords && read_set(held, no_arguments, keywords);
	Py_XDECREF(no_arguments);
	Py_XDECREF(keywords);
	return done;
}

static int read_cancel(struct handle *handle, struct held_request *held, PyObject *item)
{
	held->request.op = TIMEWHEEL_OP_CANCEL;
	return hold_key(held, item);
}

static int read_ack(struct handle *handle, struct held_request *held, PyObject *item)
{
	struct event *event = (struct event *)item;

	if (!Py_IS_TYPE(item, handle->state->classes[EVENT_TYPE]) || event->handle != handle) {
		PyErr_SetString(PyExc_TypeError, "ack_many() takes events read from this wheel");
		return 0;
	}
	held->request.op = TIMEWHEEL_OP_ACK;
	held->request.data = event->receipt;
	return hold_key(held, event->key);
}

static int send_some(struct handle *handle, const struct held_request *held, size_t count,
		     size_t *applied)
{
	struct timewheel_job_request requests[BATCH];
	size_t done;
	int err;

	if (PyErr_CheckSignals() || !borrow(handle))
		return 0;
	for (size_t i = 0; i < count; i++)
		requests[i] = held[i].request;
	/* With other threads busy, getting the GIL back costs 5 ms. */
	err = (int)CALL(tw_is_remote(handle->wheel) || *applied % 4096 == 4096 - BATCH,
			timewheel_submit_jobs(handle->wheel, requests, count, &done));
	give_back(handle, 0);
	*applied += done;
	if (err)
		raise_refusal(err, &held[done].request);
	return !err;
}

/* Reads every item before it sends any. */
static PyObject *submit_many(struct handle *handle, PyObject *iterable, item_reader *read_item)
{
	PyObject *items = PySequence_Tuple(iterable);
	size_t count = items ? PyTuple_GET_SIZE(items) : 0, applied = 0;
	struct held_request *held = PyMem_Calloc(count, sizeof(*held));
	bool fine = items && (held || PyErr_NoMemory()) && check_open(handle);

	for (size_t i = 0; fine && i < count; i++)
		fine = read_item(handle, &held[i], PyTuple_GET_ITEM(items, i));
	while (fine && applied < count)
		fine = send_some(handle, held + applied, Py_MIN(count - applied, BATCH), &applied);
	if (!fine)
		raise_with_applied(applied);
	for (size_t i = 0; held && i < count; i++)
		release(&held[i]);
	PyMem_Free(held);
	Py_XDECREF(items);
	return fine ? Py_NewRef(Py_None) : NULL;
}

PyObject *handle_set_many(struct handle *handle, PyObject *jobs)
{
	return submit_many(handle, jobs, read_job);
}

PyObject *handle_cancel_many(struct handle *handle, PyObject *keys)
{
	if (PyUnicode_Check(keys))
		return PyErr_Format(PyExc_TypeError, "cancel_many() takes keys, not one str");
	return submit_many(handle, keys, read_cancel);
}

PyObject *handle_ack_many(struct handle *handle, PyObject *events)
{
	return submit_many(handle, events, read_ack);
}
