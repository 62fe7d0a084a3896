// SPDX-License-Identifier: MIT
#include "core.h"

static PyObject *seconds(PyObject *module, PyObject *duration)
{
	uint64_t ns;

	return to_duration(duration, &ns) ? PyFloat_FromDouble((double)ns / 1e9) : NULL;
}

static int add_classes(PyObject *module)
{
	static void *const specs[CLASSES] = {
		[HANDLE_TYPE] = &handle_spec, [EVENT_TYPE] = &event_spec,
		[WAITER_TYPE] = &waiter_spec, [WORKER_TYPE] = &worker_spec,
	};
	struct module_state *state = PyModule_GetState(module);

	if (!prepare_values() ||
	    PyModule_AddStringConstant(module, "NO_HANDLER", TIMEWHEEL_NO_HANDLER) ||
	    PyModule_AddIntConstant(module, "ERROR_MAX", TIMEWHEEL_ERROR_MAX))
		return -1;
	for (int i = 0; i < CLASSES; i++) {
		PyObject *class = i == CLOSED_ERROR ? new_closed_error() :
				  i == INTERRUPTED ? new_interrupted() :
				  PyType_FromModuleAndSpec(module, specs[i], NULL);

		state->classes[i] = class;
		if (!class || PyModule_AddType(module, state->classes[i]))
			return -1;
	}
	return 0;
}

static int traverse_module(PyObject *module, visitproc visit, void *arg)
{
	struct module_state *state = PyModule_GetState(module);

	for (int i = 0; i < CLASSES; i++)
		Py_VISIT(state->classes[i]);
	return 0;
}

static void free_module(void *module)
{
	struct module_state *state = PyModule_GetState(module);

	for (int i = 0; i < CLASSES; i++)
		Py_CLEAR(state->classes[i]);
}

static PyMethodDef functions[] = {
	{ "seconds", seconds, METH_O },
	{ "match_prefix", match_prefix, METH_VARARGS },
	{}
};

static PyModuleDef_Slot slots[] = {
	{ Py_mod_exec, add_classes },
#if PY_VERSION_HEX >= 0x030d0000	/* before that, interpreters could not share datetime */
	{ Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED },
	{ Py_mod_gil, Py_MOD_GIL_NOT_USED },
#endif
	{}
};

PyModuleDef core_module = {
	PyModuleDef_HEAD_INIT,
	.m_name = "timewheel._core",
	.m_size = sizeof(struct module_state),
	.m_methods = functions,
	.m_slots = slots,
	.m_traverse = traverse_module,
	.m_free = free_module,
};

PyMODINIT_FUNC PyInit__core(void)
{
	return PyModuleDef_Init(&core_module);
}
