// SPDX-License-Identifier: MIT
/* The loop of a handler's thread. While jobs succeed it takes the next itself, and wakes nobody. */
#include "core.h"

#include "lib/worker.h"

struct runner {
	struct shift *shift;
	unsigned long thread;
	PyObject *handler;
	PyObject *check;	/* raises if what the handler returned is unfinished work */
	PyObject *warn;		/* hears of an answer that did not count */
};

/* Where there is a GIL, that does it. */
static void lock_event(struct event *event)
{
#ifdef Py_GIL_DISABLED
	PyMutex_Lock(&event->lock);
#endif
}

static void unlock_event(struct event *event)
{
#ifdef Py_GIL_DISABLED
	PyMutex_Unlock(&event->lock);
#endif
}

static PyObject *interrupted(const struct shift *shift)
{
	return shift->handle->state->classes[INTERRUPTED];
}

PyObject *shift_interrupt(struct shift *shift, PyObject *object)
{
	struct event *event = (struct event *)object;

	if (!Py_IS_TYPE(object, shift->handle->state->classes[EVENT_TYPE]))
		return PyErr_Format(PyExc_TypeError, "only an event's handler can be interrupted");
	lock_event(event);
	if (event->thread && !event->is_stopped)
		PyThreadState_SetAsyncExc(event->thread, interrupted(shift));
	event->is_stopped = true;
	unlock_event(event);
	Py_RETURN_NONE;
}

/* Says which thread to interrupt, or 0 for none. Returns whether the handler has been stopped. */
static bool set_thread(struct event *event, unsigned long thread)
{
	bool is_stopped;

	lock_event(event);
	event->thread = thread;
	is_stopped = event->is_stopped;
	unlock_event(event);
	return is_stopped;
}

/*
 * One that is still on its way strikes the next Python code, so that is a call which does
 * nothing. Withdrawing it would leave Python 3.11 looking for it at every call, for good.
 */
static void absorb_interruption(const struct runner *runner)
{
	Py_XDECREF(PyObject_CallOneArg(runner->check, Py_None));
	PyErr_Clear();
}

/* Returns what the handler raised, or NULL. */
static PyObject *call_handler(const struct runner *runner, struct event *event)
{
	PyObject *result = NULL, *failure;

	if (set_thread(event, runner->thread))
		PyErr_SetNone(interrupted(runner->shift));
	else
		result = PyObject_CallOneArg(runner->handler, (PyObject *)event);
	if (result && result != Py_None)
		Py_SETREF(result, PyObject_CallOneArg(runner->check, result));
	failure = result ? NULL : take_exception();
	if (set_thread(event, 0))
		absorb_interruption(runner);
	Py_XDECREF(result);
	return failure;
}

/*
 * A handler that ran alone, with no other begun meanwhile, shows that its thread keeps up with
 * the jobs. One that was overtaken by it then steps aside, or ever more would queue for the GIL.
 */
static bool is_superfluous(struct shift *shift, unsigned int number)
{
	bool ran_alone = shift->begun == number;

	return atomic_exchange(&shift->last_ran_alone, ran_alone) && !ran_alone;
}

/* Whoever removes an event from the shift answers for it. */
static int claim(struct shift *shift, const struct event *event)
{
	PyObject *receipt = PyLong_FromUnsignedLongLong(event->receipt);
	int is_claimed = receipt && !PyDict_DelItem(shift->events, receipt);

	Py_XDECREF(receipt);
	return is_claimed;
}

static void warn_of_answer(const struct runner *runner, struct event *event, int fate)
{
	PyObject *refusal = fate < 0 ? raise_error(fate, NULL, NULL) ?: take_exception() :
				       Py_NewRef(Py_None);
	PyObject *result = PyObject_CallFunction(runner->warn, "ON", event, refusal);

	if (!result)
		PyErr_WriteUnraisable(runner->warn);
	Py_XDECREF(result);
}

/* A job that waits for a thread comes first, and may be counting on this one. */
static const struct timewheel_job *fill_place(struct shift *shift, bool steps_aside)
{
	if (!steps_aside && !shift->queued && shift->handle->uses.is_open)
		return tw_worker_fill_place(shift->worker);
	tw_worker_offer_place(shift->worker);
	return NULL;
}

/* With no memory the job goes back, for next() to meet that lack too, and raise it. */
static struct event *admit_or_hand_back(struct shift *shift, const struct timewheel_job *job)
{
	PyObject *event = admit_job(shift, job);

	if (!event) {
		PyErr_Clear();
		timewheel_worker_finish(shift->worker, job->receipt, TIMEWHEEL_OUTCOME_HANDED_BACK);
	}
	return (struct event *)event;
}

/* Getting the GIL back can cost as much as a call to a server, so both calls share one release. */
static struct event *acknowledge_and_take(const struct runner *runner, struct event *done,
					  bool steps_aside)
{
	struct shift *shift = runner->shift;
	PyThreadState *thread = tw_is_remote(shift->handle->wheel) ? PyEval_SaveThread() : NULL;
	int fate = tw_worker_finish_quietly(shift->worker, done->receipt);
	const struct timewheel_job *job;
	struct event *next;

	if (fate < 0 || fate == TIMEWHEEL_OUTCOME_LOST) {
		if (thread)
			PyEval_RestoreThread(thread);
		warn_of_answer(runner, done, fate);
		tw_worker_offer_place(shift->worker);
		return NULL;
	}
	if (thread)
		pthread_mutex_lock(&shift->taking);
	else
		lock_taking(shift);
	job = fill_place(shift, steps_aside);
	if (thread)
		PyEval_RestoreThread(thread);
	next = job ? admit_or_hand_back(shift, job) : NULL;
	pthread_mutex_unlock(&shift->taking);
	return next;
}

/* Returns None, or an event that is left to the caller and what its handler raised, if anything. */
PyObject *shift_run(struct shift *shift, PyObject *arguments)
{
	struct runner runner = { shift, PyThread_get_thread_ident() };
	struct event *event, *next;

	if (!PyArg_ParseTuple(arguments, "O!OOO", shift->handle->state->classes[EVENT_TYPE], &event,
			      &runner.handler, &runner.check, &runner.warn))
		return NULL;
	shift->queued--;
	Py_INCREF(event);
	do {
		unsigned int number = ++shift->begun;
		PyObject *failure = call_handler(&runner, event);
		bool steps_aside = is_superfluous(shift, number);

		if (failure || !claim(shift, event)) {
			PyErr_Clear();
			return Py_BuildValue("NN", event, failure ?: Py_NewRef(Py_None));
		}
		if (!begin_use(&shift->uses))
			break;
		next = acknowledge_and_take(&runner, event, steps_aside);
		Py_DECREF(event);
		event = next;
		end_use_of_shift(shift);
	} while (event);
	Py_XDECREF(event);
	Py_RETURN_NONE;
}
