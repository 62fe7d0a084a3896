// SPDX-License-Identifier: MIT
/* The library's worker, for one run of Python's. Once closed it has ended, and does nothing. */
#include "core.h"

#include <structmember.h>

PyObject *handle_worker(struct handle *handle, PyObject *arguments)
{
	struct timewheel_worker_settings settings = TIMEWHEEL_WORKER_DEFAULTS;
	struct shift *shift;
	int until_idle, err;

	if (!PyArg_ParseTuple(arguments, "IO&O&p", &settings.concurrency,
			      to_duration, &settings.time_limit_ns,
			      to_duration, &settings.grace_ns, &until_idle))
		return NULL;
	settings.flags = until_idle ? TIMEWHEEL_WORKER_UNTIL_IDLE : 0;
	shift = (struct shift *)PyType_GenericAlloc(handle->state->classes[WORKER_TYPE], 0);
	if (!shift)
		return NULL;
	shift->taking = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	shift->events = PyDict_New();
	if (!shift->events || !borrow(handle)) {
		Py_DECREF(shift);
		return NULL;
	}
	err = (int)CALL_WHEEL(handle,
			      timewheel_worker_new(&shift->worker, handle->wheel, &settings));
	if (err) {
		give_back(handle, 0);
		Py_DECREF(shift);
		return raise_error(err, err != -ENOLCK ? NULL : "a worker needs a lease, or a job "
				   "that fails would be lost; open the wheel with lease=30", NULL);
	}
	shift->handle = (struct handle *)Py_NewRef(handle);
	shift->fd = timewheel_worker_fd(shift->worker);
	shift->uses.count = 1;
	shift->uses.is_open = true;
	return (PyObject *)shift;
}

PyObject *match_prefix(PyObject *module, PyObject *arguments)
{
	const char **prefixes, *key;
	PyObject *tuple, *place = NULL;
	Py_ssize_t count, read = 0;

	if (!PyArg_ParseTuple(arguments, "O!O&", &PyTuple_Type, &tuple, to_key, &key))
		return NULL;
	count = PyTuple_GET_SIZE(tuple);
	prefixes = PyMem_Calloc(count, sizeof(*prefixes));
	if (!prefixes)
		return PyErr_NoMemory();
	while (read < count && to_text(PyTuple_GET_ITEM(tuple, read), "a prefix", &prefixes[read]))
		read++;
	if (read == count)
		place = PyLong_FromLong(timewheel_match_prefix(prefixes, count, key));
	PyMem_Free(prefixes);
	return place;
}

void end_use_of_shift(struct shift *shift)
{
	if (!end_use_was_last(&shift->uses))
		return;
	timewheel_worker_free(shift->worker);
	give_back(shift->handle, 0);
}

/* The thread that has the lock may be waiting for the GIL. */
void lock_taking(struct shift *shift)
{
	if (pthread_mutex_trylock(&shift->taking))
		CALL(true, pthread_mutex_lock(&shift->taking));
}

/* Makes its event, and adds that to those in hand. */
PyObject *admit_job(struct shift *shift, const struct timewheel_job *job)
{
	PyObject *receipt = PyLong_FromUnsignedLongLong(job->receipt);
	PyObject *event = receipt ? new_event(shift->handle, job) : NULL;

	if (event && PyDict_SetItem(shift->events, receipt, event))
		Py_CLEAR(event);
	Py_XDECREF(receipt);
	return event;
}

static PyObject *describe_step(struct shift *shift, const struct timewheel_step *step)
{
	PyObject *event = step->job ? admit_job(shift, step->job) : Py_NewRef(Py_None);
	PyObject *described = Py_BuildValue("IKN", step->kind, step->receipt, event);

	if (described && step->job)
		shift->queued++;
	else if (step->job)
		timewheel_worker_finish(shift->worker, step->receipt,
					TIMEWHEEL_OUTCOME_HANDED_BACK);
	return described;
}

static PyObject *shift_next(struct shift *shift, PyObject *unused)
{
	struct timewheel_step step;
	PyObject *next;
	int result;

	if (!begin_use(&shift->uses))
		Py_RETURN_FALSE;
	lock_taking(shift);
	result = (int)CALL_WHEEL(shift->handle, timewheel_worker_next(shift->worker, &step));
	/* Or a thread that has just finished could still take a job. */
	if (!result)
		timewheel_worker_stop(shift->worker, 0);
	if (result > 0)
		next = describe_step(shift, &step);
	else if (result == -EAGAIN)
		next = Py_NewRef(Py_True);
	else
		next = result ? raise_error(result, NULL, NULL) : Py_NewRef(Py_False);
	pthread_mutex_unlock(&shift->taking);
	end_use_of_shift(shift);
	return next;
}

static int finish(struct shift *shift, uint64_t receipt, unsigned int outcome, const char *error)
{
	return error ? timewheel_worker_fail(shift->worker, receipt, error) :
		       timewheel_worker_finish(shift->worker, receipt, outcome);
}

static PyObject *shift_finish(struct shift *shift, PyObject *arguments)
{
	int result = TIMEWHEEL_OUTCOME_IGNORED;
	PyObject *error = Py_None, *owner;
	unsigned long long receipt;
	unsigned int outcome;
	const char *text;

	if (!PyArg_ParseTuple(arguments, "KI|O", &receipt, &outcome, &error))
		return NULL;
	owner = to_error(error, &text);
	if (!owner)
		return NULL;
	if (begin_use(&shift->uses)) {
		result = (int)CALL_WHEEL(shift->handle, finish(shift, receipt, outcome, text));
		end_use_of_shift(shift);
	}
	Py_DECREF(owner);
	return result < 0 ? raise_error(result, NULL, NULL) : PyLong_FromLong(result);
}

static PyObject *shift_stop(struct shift *shift, PyObject *now)
{
	if (begin_use(&shift->uses)) {
		timewheel_worker_stop(shift->worker, now == Py_True ? TIMEWHEEL_STOP_NOW : 0);
		end_use_of_shift(shift);
	}
	Py_RETURN_NONE;
}

static void close_shift(struct shift *shift)
{
	if (atomic_exchange(&shift->uses.is_open, false))
		end_use_of_shift(shift);
}

static PyObject *shift_close(struct shift *shift, PyObject *unused)
{
	close_shift(shift);
	Py_RETURN_NONE;
}

static void shift_dealloc(struct shift *shift)
{
	close_shift(shift);
	Py_XDECREF(shift->events);
	Py_XDECREF(shift->handle);
	free_object(shift);
}

static PyMethodDef methods[] = {
	{ "next", (PyCFunction)shift_next, METH_NOARGS,
	  "A step as (kind, receipt, event), True to wait for fd, or False at the end." },
	{ "finish", (PyCFunction)shift_finish, METH_VARARGS },
	{ "run", (PyCFunction)shift_run, METH_VARARGS },
	{ "interrupt", (PyCFunction)shift_interrupt, METH_O },
	{ "stop", (PyCFunction)shift_stop, METH_O },
	{ "close", (PyCFunction)shift_close, METH_NOARGS },
	{}
};

static PyMemberDef members[] = {
	{ "events", T_OBJECT_EX, offsetof(struct shift, events), READONLY },
	{ "fd", T_INT, offsetof(struct shift, fd), READONLY },
	{}
};

static PyType_Slot slots[] = {
	{ Py_tp_dealloc, shift_dealloc },
	{ Py_tp_methods, methods },
	{ Py_tp_members, members },
	{}
};

PyType_Spec worker_spec = {
	.name = "timewheel._core.NativeWorker",
	.basicsize = sizeof(struct shift),
	.flags = FIXED_TYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots = slots,
};
