// SPDX-License-Identifier: MIT
/* An open wheel: its life, its clock, and the calls that concern all of it. */
#include "core.h"

#define BOTH_WAYS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE | TIMEWHEEL_OPEN_NONBLOCK)

int check_open(struct handle *handle)
{
	return handle->uses.is_open || raise_closed(handle);
}

int borrow(struct handle *handle)
{
	return begin_use(&handle->uses) || raise_closed(handle);
}

/* Returns @result. Freeing millions of timers takes a while. */
int64_t give_back(struct handle *handle, int64_t result)
{
	if (end_use_was_last(&handle->uses)) {
		PyThreadState *thread = PyEval_SaveThread();

		timewheel_close(handle->wheel);
		PyEval_RestoreThread(thread);
	}
	return result;
}

static PyObject *handle_close(struct handle *handle, PyObject *unused)
{
	if (atomic_exchange(&handle->uses.is_open, false))
		give_back(handle, 0);
	Py_RETURN_NONE;
}

static PyObject *handle_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
	PyObject *module = PyType_GetModuleByDef(type, &core_module);
	struct handle *handle = module ? (struct handle *)type->tp_alloc(type, 0) : NULL;

	if (handle)
		handle->state = PyModule_GetState(module);
	return (PyObject *)handle;
}

/* Each object holds a reference to its type. */
void free_object(void *object)
{
	PyTypeObject *type = Py_TYPE((PyObject *)object);

	type->tp_free(object);
	Py_DECREF(type);
}

static void handle_dealloc(struct handle *handle)
{
	if (handle->uses.is_open)
		timewheel_close(handle->wheel);
	free_object(handle);
}

static PyObject *adopt(struct handle *handle, struct timewheel *wheel)
{
	if (handle->wheel) {
		timewheel_close(wheel);
		return raise_error(-EBUSY, "the wheel has been opened already", NULL);
	}
	handle->wheel = wheel;
	handle->uses.count = 1;
	handle->uses.is_open = true;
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
	err = (int)CALL(tw_served_folder(), text ? timewheel_open_named(&wheel, text, BOTH_WAYS) :
						   timewheel_open_user(&wheel, BOTH_WAYS));
	if (err == -EINVAL && text)
		return raise_error(err, "a wheel's name is 1 to 32 of a-z 0-9 _ -", text);
	return err ? raise_explained(err, text) : adopt(handle, wheel);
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
					 to_delay, &settings.lease_ns,
					 to_u32, &settings.attempts,
					 to_delay, &settings.backoff_ns,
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

/* For a call that can take long. Returns its result, or RAISED. */
static int call_without_gil(struct handle *handle, int (*call)(struct timewheel *))
{
	PyThreadState *thread;
	int err;

	do {
		if (PyErr_CheckSignals() || !borrow(handle))
			return RAISED;
		thread = PyEval_SaveThread();
		err = call(handle->wheel);
		PyEval_RestoreThread(thread);
		give_back(handle, 0);
	} while (err == -EINTR);
	return err;
}

static PyObject *none_unless(int err, const char *words)
{
	if (err)
		return raise_error(err, words, NULL);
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

static PyObject *clock_moved(int64_t err)
{
	return none_unless((int)err, err == -EINVAL ? "the wheel's clock is not manual" :
						      "the clock cannot go that far");
}

static PyObject *handle_advance(struct handle *handle, PyObject *by)
{
	uint64_t ns;

	if (!to_delay(by, &ns))
		return NULL;
	return clock_moved(WITH_WHEEL(handle, timewheel_advance(handle->wheel, ns)));
}

static PyObject *handle_set_wall_time(struct handle *handle, PyObject *to)
{
	int64_t ns;

	if (!to_wall_time(to, &ns))
		return NULL;
	return clock_moved(WITH_WHEEL(handle, timewheel_set_wall_time(handle->wheel, ns)));
}

static PyObject *number_or_error(int64_t number)
{
	return number < 0 ? raise_error((int)number, NULL, NULL) : PyLong_FromLongLong(number);
}

static PyObject *handle_time_ns(struct handle *handle, PyObject *unused)
{
	return number_or_error(WITH_WHEEL(handle, timewheel_get_time(handle->wheel)));
}

static PyObject *handle_wall_time_ns(struct handle *handle, PyObject *unused)
{
	return number_or_error(WITH_WHEEL(handle, timewheel_get_wall_time(handle->wheel)));
}

static PyObject *handle_fileno(struct handle *handle, PyObject *unused)
{
	return number_or_error(WITH_WHEEL(handle, timewheel_fd(handle->wheel)));
}

static PyObject *handle_is_remote(struct handle *handle, PyObject *unused)
{
	return number_or_error(borrow(handle) ? give_back(handle, tw_is_remote(handle->wheel)) :
						RAISED);
}

static PyObject *handle_closed(struct handle *handle, void *unused)
{
	return PyBool_FromLong(!handle->uses.is_open);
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
	KEYWORD_METHOD("move", handle_move,
		       "move($self, key, when, *, existing=False)\n--\n\n"
		       "Changes the time of a job that does not repeat, and nothing else."),
	KEYWORD_METHOD("run_now", handle_run_now,
		       "run_now($self, key, *, existing=False)\n--\n\n"
		       "Makes a waiting job due. One that repeats gets an extra run."),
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
	{ "_waiter", (PyCFunction)handle_waiter, METH_NOARGS },
	{ "_worker", (PyCFunction)handle_worker, METH_VARARGS },
	{ "_take", (PyCFunction)handle_take, METH_O },
	{ "_status", (PyCFunction)handle_status, METH_NOARGS },
	{ "_clock", (PyCFunction)handle_clock, METH_NOARGS },
	{ "_is_remote", (PyCFunction)handle_is_remote, METH_NOARGS },
	{ "_get", (PyCFunction)handle_get, METH_O },
	{ "_list", (PyCFunction)handle_list, METH_VARARGS },
	{ "_count", (PyCFunction)handle_count, METH_VARARGS },
	{ "_cancel_all", (PyCFunction)handle_cancel_all, METH_VARARGS },
	{ "_revive_all", (PyCFunction)handle_revive_all, METH_VARARGS },
	{ "_history", (PyCFunction)handle_history, METH_VARARGS },
	{ "_tune", (PyCFunction)handle_tune, METH_O },
	{ "_wall_time_ns", (PyCFunction)handle_wall_time_ns, METH_NOARGS },
	{}
};

static PyGetSetDef properties[] = { { "closed", (getter)handle_closed }, {} };

static PyType_Slot slots[] = {
	{ Py_tp_new, handle_new },
	{ Py_tp_dealloc, handle_dealloc },
	{ Py_tp_methods, methods },
	{ Py_tp_getset, properties },
	{}
};

PyType_Spec handle_spec = {
	.name = "timewheel._core.Handle",
	.basicsize = sizeof(struct handle),
	.flags = FIXED_TYPE | Py_TPFLAGS_BASETYPE,
	.slots = slots,
};
