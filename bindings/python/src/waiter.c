// SPDX-License-Identifier: MIT
/* The library's waiter, for one thread or task. */
#include "core.h"

struct waiter {
	PyObject ob_base;
	struct timewheel_waiter *waiter;
};

PyObject *handle_waiter(struct handle *handle, PyObject *unused)
{
	struct waiter *made = (void *)PyType_GenericAlloc(handle->state->classes[WAITER_TYPE], 0);
	int err;

	if (!made)
		return NULL;
	err = (int)WITH_WHEEL(handle, timewheel_waiter_new(&made->waiter, handle->wheel));
	if (!err)
		return (PyObject *)made;
	Py_DECREF(made);
	return raise_error(err, NULL, NULL);
}

static PyObject *waiter_arm(struct waiter *waiter, PyObject *unused)
{
	if (!waiter->waiter)
		return raise_error(-EBADF, NULL, NULL);
	timewheel_waiter_arm(waiter->waiter);
	return PyLong_FromLong(timewheel_waiter_fd(waiter->waiter));
}

static PyObject *waiter_close(struct waiter *waiter, PyObject *unused)
{
	timewheel_waiter_free(waiter->waiter);
	waiter->waiter = NULL;
	Py_RETURN_NONE;
}

static void waiter_dealloc(struct waiter *waiter)
{
	timewheel_waiter_free(waiter->waiter);
	free_object(waiter);
}

static PyMethodDef methods[] = {
	{ "arm", (PyCFunction)waiter_arm, METH_NOARGS, "Returns the descriptor to wait for." },
	{ "close", (PyCFunction)waiter_close, METH_NOARGS },
	{}
};

static PyType_Slot slots[] = { { Py_tp_dealloc, waiter_dealloc }, { Py_tp_methods, methods }, {} };

PyType_Spec waiter_spec = {
	.name = "timewheel._core.Waiter",
	.basicsize = sizeof(struct waiter),
	.flags = FIXED_TYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
	.slots = slots,
};
