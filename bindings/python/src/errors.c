// SPDX-License-Identifier: MIT
/* The library's errors as exceptions, in words that fit a wheel rather than a file. */
#include "core.h"

static PyObject *decode(const char *text, size_t most)
{
	return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strnlen(text, most), "replace");
}

PyObject *new_closed_error(void)
{
	PyObject *bases = PyTuple_Pack(2, PyExc_OSError, PyExc_ValueError), *class;

	if (!bases)
		return NULL;
	class = PyErr_NewExceptionWithDoc("timewheel.ClosedError", "The wheel is closed.", bases,
					  NULL);
	Py_DECREF(bases);
	return class;
}

PyObject *new_interrupted(void)
{
	return PyErr_NewExceptionWithDoc("timewheel.Interrupted",
		"Raised in a handler's thread to stop it, as CancelledError is in a task.",
		PyExc_BaseException, NULL);
}

/* As PyErr_GetRaisedException(), which Python 3.11 lacks. */
PyObject *take_exception(void)
{
	PyObject *type, *error, *traceback;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	if (traceback)
		PyException_SetTraceback(error, traceback);
	Py_XDECREF(type);
	Py_XDECREF(traceback);
	return error;
}

PyObject *raise_closed(const struct handle *handle)
{
	PyObject *arguments = Py_BuildValue("is", EBADF, "the wheel is closed");

	if (arguments)
		PyErr_SetObject(handle->state->classes[CLOSED_ERROR], arguments);
	Py_XDECREF(arguments);
	return NULL;
}

/* OSError picks its subclass by the number. @words and @subject may be NULL. */
PyObject *raise_error(int err, const char *words, const char *subject)
{
	PyObject *error, *name;

	if (err == RAISED)
		return NULL;
	if (!words)
		words = err == -ENODEV ? "the wheel was destroyed" :
					 tw_explain_served(err) ?: strerror(-err);
	name = subject ? decode(subject, TIMEWHEEL_KEY_MAX) : Py_NewRef(Py_None);
	if (!name)
		return NULL;
	error = PyObject_CallFunction(PyExc_OSError, "iNN", -err,
				      decode(words, TIMEWHEEL_REASON_SIZE), name);
	if (error)
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	Py_XDECREF(error);
	return NULL;
}

/* Tells the current exception how far the batch got. */
PyObject *raise_with_applied(size_t applied)
{
	PyObject *type, *error, *traceback, *number;

	PyErr_Fetch(&type, &error, &traceback);
	PyErr_NormalizeException(&type, &error, &traceback);
	number = PyLong_FromSize_t(applied);
	if (number)
		PyObject_SetAttrString(error, "applied", number);
	Py_XDECREF(number);
	PyErr_Restore(type, error, traceback);
	return NULL;
}

static const char *words_for(int err, const struct timewheel_job_request *request)
{
	bool by_key = request->op == TIMEWHEEL_OP_SET || request->op == TIMEWHEEL_OP_CANCEL ||
		      request->op == TIMEWHEEL_OP_MOVE || request->op == TIMEWHEEL_OP_RUN_NOW;
	bool by_receipt = request->key && !by_key && request->op != TIMEWHEEL_OP_REVIVE;

	switch (-err) {
	case EEXIST:
		return "the key is in use";
	case ENOENT:
		if (by_receipt)
			return request->data ? "the receipt is stale" : "the wheel has no lease";
		return by_key ? "no such job" : "no such dead job";
	case ENOLCK:
		return "the event has no lease, so its job is gone; give the wheel a lease, or use "
		       "a worker";
	case EBUSY:
		return by_key ? "a reader has had the job, or it is dead" : NULL;
	case EDOM:
		return "the job repeats, so it has no one time to move; set it again";
	case EINVAL:
		return by_receipt ? NULL : "a key is 1 to 255 bytes with no control character";
	case EMSGSIZE:
		return "a key may have 255 bytes, and a payload 65,536";
	case ERANGE:
		return "that time is more than 100 years away";
	case ENOSPC:
		return "the wheel has reached max or max_bytes";
	case EPERM:
		return request->key ? NULL : "a user wheel cannot be paused";
	default:
		return NULL;
	}
}

PyObject *raise_refusal(int err, const struct timewheel_job_request *request)
{
	struct timewheel_calendar *calendar;
	char reason[TIMEWHEEL_REASON_SIZE];

	if (err == -EINVAL && request->cron) {
		int fault = timewheel_calendar_new(&calendar, request->cron, request->zone, reason);

		if (fault)
			return raise_error(err, fault == -EINVAL ? reason : NULL, request->key);
		timewheel_calendar_free(calendar);
	}
	return raise_error(err, words_for(err, request), request->key);
}
