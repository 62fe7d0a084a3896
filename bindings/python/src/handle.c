// SPDX-License-Identifier: MIT
/* An open wheel: its life, its clock, and the calls that concern all of it. */
#include "core.h"

#include <fcntl.h>

#define BOTH_WAYS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK)

int check_open(struct handle *handle)
{
	return handle->is_open || raise_closed();
}

/* Freeing millions of timers takes a while. */
static void finish_closing(struct handle *handle)
{
	struct timewheel *wheel = handle->wheel;
	PyThreadState *thread;

	if (handle->is_open || handle->calls_without_gil || !wheel)
		return;
	handle->wheel = NULL;
	thread = PyEval_SaveThread();
	timewheel_close(wheel);
	PyEval_RestoreThread(thread);
}

PyThreadState *release_gil(struct handle *handle)
{
	handle->calls_without_gil++;
	return PyEval_SaveThread();
}

void regain_gil(struct handle *handle, PyThreadState *thread)
{
	PyEval_RestoreThread(thread);
	handle->calls_without_gil--;
	finish_closing(handle);
}

static PyObject *handle_close(struct handle *handle, PyObject *unused)
{
	handle->is_open = false;
	finish_closing(handle);
	Py_RETURN_NONE;
}

static void handle_dealloc(struct handle *handle)
{
	timewheel_close(handle->wheel);
	Py_TYPE(handle)->tp_free(handle);
}

static PyObject *adopt(struct handle *handle, struct timewheel *wheel)
{
	if (handle->wheel) {
		timewheel_close(wheel);
		return raise_error(-EBUSY, "the wheel is open already", NULL);
	}
	handle->wheel = wheel;
	handle->is_open = true;
	Py_RETURN_NONE;
}

static PyObject *raise_explained(int err, const char *name)
{
	char reason[TIMEWHEEL_REASON_SIZE];

	timewheel_explain(err, name, reason);
	return raise_error(err, reason, NULL);
}

static PyObject *handle_open_shared(struct handle *handle, PyObject *name)
{
	struct timewheel *wheel;
	const char *text = NULL;
	int err;

	if (name != Py_None && !to_text(name, "a wheel's name", &text))
		return NULL;
	err = text ? timewheel_open_named(&wheel, text, BOTH_WAYS) :
		     timewheel_open_user(&wheel, BOTH_WAYS);
	if (err == -EINVAL && text)
		return raise_error(err, "a wheel's name is 1 to 32 of a-z 0-9 _ -", text);
	return err ? raise_explained(err, text) : adopt(handle, wheel);
}

static int to_u32(PyObject *object, void *number)
{
	uint64_t wide;

	if (!to_u64(object, &wide))
		return 0;
	if (wide > UINT32_MAX)
		PyErr_SetString(PyExc_OverflowError, "attempts and slots must be below 2**32");
	*(uint32_t *)number = wide;
	return wide <= UINT32_MAX;
}

static PyObject *handle_open_own(struct handle *handle, PyObject *arguments, PyObject *keywords)
{
	char **names = NAMES("", "", "", "lease", "attempts", "backoff", "backoff_max", "tick",
			     "slots", "max", "max_bytes");
	struct timewheel_settings settings = {};
	unsigned int flags = TIMEWHEEL_OPEN_NONBLOCK;
	struct timewheel *wheel;
	int in_process, manual, err;

	if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "ppI|$O&O&O&O&O&O&O&O&", names,
					 &in_process, &manual, &settings.clock,
					 to_duration, &settings.lease_ns,
					 to_u32, &settings.attempts,
					 to_duration, &settings.backoff_ns,
					 to_duration, &settings.backoff_max_ns,
					 to_duration, &settings.tick_ns, to_u32, &settings.slots,
					 to_u64, &settings.max, to_u64, &settings.max_bytes))
		return NULL;
	flags |= manual ? TIMEWHEEL_OPEN_MANUAL_CLOCK : 0;
	err = in_process ? timewheel_open_in_process(&wheel, &settings, flags) :
			   timewheel_open_private(&wheel, &settings, flags);
	if (err == -EINVAL)
		return raise_error(err, "a setting is out of range, or needs a lease", NULL);
	if (err)
		return in_process ? raise_error(err, NULL, NULL) : raise_explained(err, NULL);
	return adopt(handle, wheel);
}

/* For a call that can take long. Returns its result, or 1 with an exception set. */
static int call_without_gil(struct handle *handle, int (*call)(struct timewheel *))
{
	PyThreadState *thread;
	int err;

	do {
		if (PyErr_CheckSignals() || !check_open(handle))
			return 1;
		thread = release_gil(handle);
		err = call(handle->wheel);
		regain_gil(handle, thread);
	} while (err == -EINTR);
	return err;
}

static PyObject *none_unless(int err, const char *words)
{
	if (err)
		return err < 0 ? raise_error(err, words, NULL) : NULL;
	Py_RETURN_NONE;
}

static PyObject *handle_sync(struct handle *handle, PyObject *unused)
{
	int err = call_without_gil(handle, timewheel_sync);

	if (err == -EIO)
		return raise_error(err, "the wheel's keeper is gone, failing or restoring", NULL);
	return none_unless(err, err == -EINVAL ? "the wheel is not kept on a disk" : NULL);
}

static PyObject *handle_clear(struct handle *handle, PyObject *unused)
{
	return none_unless(call_without_gil(handle, timewheel_clear), NULL);
}

static PyObject *handle_pause(struct handle *handle, PyObject *unused)
{
	return submit(handle, &(struct timewheel_job_request){ TIMEWHEEL_OP_PAUSE });
}

static PyObject *handle_resume(struct handle *handle, PyObject *unused)
{
	return submit(handle, &(struct timewheel_job_request){ TIMEWHEEL_OP_RESUME });
}

static PyObject *clock_moved(int err)
{
	return none_unless(err, err == -EINVAL ? "the wheel's clock is not manual" :
						 "the clock cannot go that far");
}

static PyObject *handle_advance(struct handle *handle, PyObject *by)
{
	uint64_t ns;

	if (!to_duration(by, &ns) || !check_open(handle))
		return NULL;
	return clock_moved(timewheel_advance(handle->wheel, ns));
}

static PyObject *handle_set_wall_time(struct handle *handle, PyObject *to)
{
	int64_t ns;

	if (!to_wall_time(to, &ns) || !check_open(handle))
		return NULL;
	return clock_moved(timewheel_set_wall_time(handle->wheel, ns));
}

static PyObject *time_or_error(int64_t ns)
{
	return ns < 0 ? raise_error((int)ns, NULL, NULL) : PyLong_FromLongLong(ns);
}

static PyObject *handle_time_ns(struct handle *handle, PyObject *unused)
{
	return check_open(handle) ? time_or_error(timewheel_get_time(handle->wheel)) : NULL;
}

static PyObject *handle_wall_time_ns(struct handle *handle, PyObject *unused)
{
	return check_open(handle) ? time_or_error(timewheel_get_wall_time(handle->wheel)) : NULL;
}

static PyObject *handle_fileno(struct handle *handle, PyObject *unused)
{
	return check_open(handle) ? PyLong_FromLong(timewheel_fd(handle->wheel)) : NULL;
}

/* os.dup(fileno()) could meet a close in between. */
static PyObject *handle_dup(struct handle *handle, PyObject *unused)
{
	int fd;

	if (!check_open(handle))
		return NULL;
	fd = fcntl(timewheel_fd(handle->wheel), F_DUPFD_CLOEXEC, 3);
	return fd < 0 ? raise_error(-errno, NULL, NULL) : PyLong_FromLong(fd);
}

static PyObject *handle_closed(struct handle *handle, void *unused)
{
	return PyBool_FromLong(!handle->is_open);
}

static PyMethodDef methods[] = {
	KEYWORD_METHOD("set", handle_set,
		       "set($self, key, when=None, payload=b'', *, every=None, data=0, "
		       "cron=None, zone=None, new=False, existing=False)\n--\n\n"
		       "Sets or replaces a job. when is a duration or an aware datetime."),
	KEYWORD_METHOD("cancel", handle_cancel,
		       "cancel($self, key, *, existing=False)\n--\n\nRemoves a job, in any state."),
	KEYWORD_METHOD("revive", handle_revive,
		       "revive($self, key, *, existing=False)\n--\n\nMakes a dead job due again."),
	{ "set_many", (PyCFunction)handle_set_many, METH_O,
	  "set_many($self, jobs, /)\n--\n\nEach job is a tuple or a dict of set()'s arguments." },
	{ "cancel_many", (PyCFunction)handle_cancel_many, METH_O,
	  "cancel_many($self, keys, /)\n--\n\nCancels each." },
	{ "ack_many", (PyCFunction)handle_ack_many, METH_O,
	  "ack_many($self, events, /)\n--\n\nAcknowledges each." },
	{ "pause", (PyCFunction)handle_pause, METH_NOARGS, "Shows no event until resume()." },
	{ "resume", (PyCFunction)handle_resume, METH_NOARGS, "Ends a pause." },
	{ "clear", (PyCFunction)handle_clear, METH_NOARGS, "Cancels every job." },
	{ "sync", (PyCFunction)handle_sync, METH_NOARGS,
	  "Waits until all that a kept wheel has done is on disk." },
	{ "advance", (PyCFunction)handle_advance, METH_O,
	  "advance($self, by, /)\n--\n\nMoves a manual clock on." },
	{ "set_wall_time", (PyCFunction)handle_set_wall_time, METH_O,
	  "set_wall_time($self, to, /)\n--\n\nSteps a manual clock's date. No time passes." },
	{ "time_ns", (PyCFunction)handle_time_ns, METH_NOARGS,
	  "The time on the wheel's clock, as Event.deadline_ns counts it." },
	{ "fileno", (PyCFunction)handle_fileno, METH_NOARGS,
	  "A descriptor to poll. It can be readable with no event." },
	{ "_open_shared", (PyCFunction)handle_open_shared, METH_O },
	KEYWORD_METHOD("_open_own", handle_open_own, NULL),
	{ "_close", (PyCFunction)handle_close, METH_NOARGS },
	{ "_dup", (PyCFunction)handle_dup, METH_NOARGS },
	{ "_take", (PyCFunction)handle_take, METH_O },
	{ "_status", (PyCFunction)handle_status, METH_NOARGS },
	{ "_get", (PyCFunction)handle_get, METH_O },
	{ "_list", (PyCFunction)handle_list, METH_O },
	{ "_wall_time_ns", (PyCFunction)handle_wall_time_ns, METH_NOARGS },
	{}
};

PyTypeObject handle_type = {
	.ob_base.ob_base.ob_refcnt = 1,
	.tp_name = "timewheel._core.Handle",
	.tp_basicsize = sizeof(struct handle),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new = PyType_GenericNew,
	.tp_dealloc = (destructor)handle_dealloc,
	.tp_methods = methods,
	.tp_getset = (PyGetSetDef[]) { { "closed", (getter)handle_closed }, {} },
};
