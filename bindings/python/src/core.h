/* SPDX-License-Identifier: MIT */
/*
 * timewheel._core: the calls of libtimewheel, on wheels that never block a read.
 * Waiting is done in Python. A function here that returns int gives 0 with an
 * exception set, and 1 otherwise, as a converter of PyArg_Parse() does.
 */
#ifndef CORE_H
#define CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "lib/timewheel.h"

/* The table entry of a method that takes keywords, and their names. */
#define KEYWORD_METHOD(name, function, doc) \
	{ name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, doc }
#define NAMES(...)	((char *[]) { __VA_ARGS__, NULL })

/* The GIL guards it. Converting an argument can run Python code, and so close it. */
struct handle {
	PyObject ob_base;
	struct timewheel *wheel;
	bool is_open;
	unsigned int calls_without_gil;	/* the last of them finishes a close */
};

struct event {
	PyObject ob_base;
	struct handle *handle;
	PyObject *key, *payload;
	unsigned long long data, count, receipt;
	long long deadline_ns;
	unsigned int attempt;
};

extern PyTypeObject handle_type, event_type;

/* values.c */
int prepare_values(void);
int to_text(PyObject *object, const char *what, const char **text);
int to_key(PyObject *object, void *key);
int to_u64(PyObject *object, void *number);
int to_duration(PyObject *object, void *ns);
int to_wall_time(PyObject *object, void *ns);
bool is_datetime(PyObject *object);
bool is_tzinfo(PyObject *object);

/* errors.c. Each that raises returns NULL. */
int add_closed_error(PyObject *module);
PyObject *raise_closed(void);
PyObject *raise_error(int err, const char *words, const char *subject);
PyObject *raise_refusal(int err, const struct timewheel_job_request *request);

/* handle.c */
int check_open(struct handle *handle);
PyThreadState *release_gil(struct handle *handle);
void regain_gil(struct handle *handle, PyThreadState *thread);

/* requests.c */
PyObject *submit(struct handle *handle, const struct timewheel_job_request *request);
PyObject *handle_set(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_cancel(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_revive(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_set_many(struct handle *handle, PyObject *jobs);
PyObject *handle_cancel_many(struct handle *handle, PyObject *keys);
PyObject *handle_ack_many(struct handle *handle, PyObject *events);

/* queries.c */
PyObject *handle_status(struct handle *handle, PyObject *unused);
PyObject *handle_get(struct handle *handle, PyObject *key);
PyObject *handle_list(struct handle *handle, PyObject *start);

/* event.c */
PyObject *handle_take(struct handle *handle, PyObject *most);

#endif
