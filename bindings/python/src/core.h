/* SPDX-License-Identifier: MIT */
/*
 * timewheel._core: the calls of libtimewheel, on wheels that never block a read.
 * Waiting is done in Python. A function here that returns int gives 0 with an
 * exception set, and 1 otherwise, as a converter of PyArg_Parse() does.
 *
 * Nothing here relies on the GIL, and each interpreter has its own types.
 */
#ifndef CORE_H
#define CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "lib/served.h"

/* The table entry of a method that takes keywords, and their names. */
#define KEYWORD_METHOD(name, function, doc) \
	{ name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, doc }
#define NAMES(...)	((char *[]) { __VA_ARGS__, NULL })

#define FIXED_TYPE	(Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

enum { HANDLE_TYPE, EVENT_TYPE, WAITER_TYPE, WORKER_TYPE, CLOSED_ERROR, INTERRUPTED, CLASSES };

struct module_state {
	void *classes[CLASSES];
};

extern PyModuleDef core_module;
extern PyType_Spec handle_spec, event_spec, waiter_spec, worker_spec;

/* Of something that any thread may close. Being open is one use, and the last frees it. */
struct uses {
	atomic_uint count;
	atomic_bool is_open;
};

static inline bool begin_use(struct uses *uses)
{
	unsigned int count = uses->count;

	while (uses->is_open && count)
		if (atomic_compare_exchange_weak(&uses->count, &count, count + 1))
			return true;
	return false;
}

static inline bool end_use_was_last(struct uses *uses)
{
	return atomic_fetch_sub(&uses->count, 1) == 1;
}

/* Converting an argument can run Python code, and so close it. */
struct handle {
	PyObject ob_base;
	const struct module_state *state;
	struct timewheel *wheel;	/* only between borrow() and give_back() */
	struct uses uses;
};

struct event {
	PyObject ob_base;
	struct handle *handle;
	PyObject *key, *payload;
	unsigned long long data, count, receipt;
	long long deadline_ns;
	unsigned int attempt;
	char lease_lost;
	char is_told;		/* a worker has logged why its handler may fail */
	/* The rest is for a handler in a thread. */
#ifdef Py_GIL_DISABLED
	PyMutex lock;
#endif
	bool is_stopped;
	unsigned long thread;	/* while it is in the handler */
};

/* The library's worker, for one run of Python's. */
struct shift {
	PyObject ob_base;
	struct handle *handle;	/* borrowed for as long as there is a worker */
	struct timewheel_worker *worker;
	struct uses uses;
	int fd;
	PyObject *events;	/* that have been taken and not finished, by receipt */
	/* Held from a take until its event is in there, so that no step finds that missing. */
	pthread_mutex_t taking;
	atomic_uint queued;	/* events that next() has given, and run() has not yet had */
	atomic_uint begun;	/* handlers, in threads */
	atomic_bool last_ran_alone;
};

/* values.c */
int prepare_values(void);
int to_text(PyObject *object, const char *what, const char **text);
int to_key(PyObject *object, void *key);
PyObject *to_error(PyObject *object, const char **text);
int to_u32(PyObject *object, void *number);
int to_u64(PyObject *object, void *number);
int to_duration(PyObject *object, void *ns);
int to_delay(PyObject *object, void *ns);
int to_wall_time(PyObject *object, void *ns);
bool is_datetime(PyObject *object);
bool is_tzinfo(PyObject *object);

/* errors.c. Each that raises returns NULL. */
#define RAISED	(-4096)	/* in place of an error of the library: an exception is set already */
PyObject *new_closed_error(void);
PyObject *new_interrupted(void);
PyObject *take_exception(void);
PyObject *raise_closed(const struct handle *handle);
PyObject *raise_error(int err, const char *words, const char *subject);
PyObject *raise_with_applied(size_t applied);
PyObject *raise_refusal(int err, const struct timewheel_job_request *request);

/* handle.c */
int check_open(struct handle *handle);
int borrow(struct handle *handle);
int64_t give_back(struct handle *handle, int64_t result);
void free_object(void *object);

/* The result of @call. Other threads run meanwhile if it @is_long. */
#define CALL(is_long, call) ({							\
	PyThreadState *thread_ = (is_long) ? PyEval_SaveThread() : NULL;	\
	int64_t result_ = (call);						\
										\
	if (thread_)								\
		PyEval_RestoreThread(thread_);					\
	result_;								\
})

#define CALL_WHEEL(handle, call) CALL(tw_is_remote((handle)->wheel), call)

/* The same for a @call that may use handle->wheel; or RAISED if that is closed. */
#define WITH_WHEEL(handle, call) \
	(borrow(handle) ? give_back(handle, CALL_WHEEL(handle, call)) : RAISED)
#define WITH_WHEEL_FOR_LONG(handle, call) \
	(borrow(handle) ? give_back(handle, CALL(true, call)) : RAISED)

/* requests.c */
PyObject *submit(struct handle *handle, const struct timewheel_job_request *request);
PyObject *handle_set(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_cancel(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_revive(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_move(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_run_now(struct handle *handle, PyObject *arguments, PyObject *keywords);
PyObject *handle_set_many(struct handle *handle, PyObject *jobs);
PyObject *handle_cancel_many(struct handle *handle, PyObject *keys);
PyObject *handle_ack_many(struct handle *handle, PyObject *events);

/* queries.c */
PyObject *handle_status(struct handle *handle, PyObject *unused);
PyObject *handle_clock(struct handle *handle, PyObject *unused);
PyObject *handle_get(struct handle *handle, PyObject *key);
PyObject *handle_list(struct handle *handle, PyObject *arguments);
PyObject *handle_count(struct handle *handle, PyObject *arguments);
PyObject *handle_cancel_all(struct handle *handle, PyObject *arguments);
PyObject *handle_revive_all(struct handle *handle, PyObject *arguments);

/* history.c */
PyObject *handle_history(struct handle *handle, PyObject *arguments);

/* tuning.c */
PyObject *handle_tune(struct handle *handle, PyObject *changes);

/* event.c */
PyObject *new_event(struct handle *handle, const struct timewheel_job *job);
PyObject *handle_take(struct handle *handle, PyObject *most);

/* waiter.c */
PyObject *handle_waiter(struct handle *handle, PyObject *unused);

/* worker.c */
PyObject *handle_worker(struct handle *handle, PyObject *arguments);
PyObject *match_prefix(PyObject *module, PyObject *arguments);
void end_use_of_shift(struct shift *shift);
void lock_taking(struct shift *shift);
PyObject *admit_job(struct shift *shift, const struct timewheel_job *job);

/* threads.c */
PyObject *shift_run(struct shift *shift, PyObject *arguments);
PyObject *shift_interrupt(struct shift *shift, PyObject *event);

#endif
