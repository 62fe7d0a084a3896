// SPDX-License-Identifier: MIT
#include "core.h"

static PyObject *seconds(PyObject *module, PyObject *duration)
{
	uint64_t ns;

	return to_duration(duration, &ns) ? PyFloat_FromDouble((double)ns / 1e9) : NULL;
}

static struct PyModuleDef definition = {
	PyModuleDef_HEAD_INIT,
	.m_name = "timewheel._core",
	.m_size = -1,
	.m_methods = (PyMethodDef[]) { { "seconds", seconds, METH_O }, {} },
};

PyMODINIT_FUNC PyInit__core(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && (!prepare_values() || !add_closed_error(module) ||
		       PyModule_AddType(module, &handle_type) ||
		       PyModule_AddType(module, &event_type)))
		Py_CLEAR(module);
	return module;
}
