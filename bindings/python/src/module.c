// SPDX-License-Identifier: MIT
#include "core.h"

PyObject *closed_error;

static PyObject *seconds(PyObject *module, PyObject *duration)
{
	uint64_t ns;

	return to_duration(duration, &ns) ? PyFloat_FromDouble((double)ns / 1e9) : NULL;
}

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "timewheel._core",
	.m_size = -1,
	.m_methods = (PyMethodDef[]){ { "seconds", seconds, METH_O }, {} },
};

static int add_closed_error(PyObject *module)
{
	PyObject *bases = PyTuple_Pack(2, PyExc_OSError, PyExc_ValueError);

	if (!bases)
		return 0;
	closed_error = PyErr_NewExceptionWithDoc("timewheel.ClosedError", "The wheel is closed.",
						 bases, NULL);
	Py_DECREF(bases);
	return !PyModule_AddObjectRef(module, "ClosedError", closed_error);
}

PyMODINIT_FUNC PyInit__core(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && (!prepare_values() || !add_closed_error(module) ||
		       PyModule_AddType(module, &handle_type) ||
		       PyModule_AddType(module, &event_type)))
		Py_CLEAR(module);
	return module;
}
