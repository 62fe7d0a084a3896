/* SPDX-License-Identifier: MIT */
/* Inside the library: its own threads, and how they sleep. */
#ifndef TIMEWHEEL_THREAD_H
#define TIMEWHEEL_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "timewheel.h"

/* The program's signals are for the program's threads. */
static inline int tw_start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(thread, NULL, function, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -error;
}

/* As pthread_cond_wait(), for at most @ns. Returns 0 or ETIMEDOUT. */
static inline int tw_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t ns)
{
	int64_t end = timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC) + ns;

	return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &(struct timespec){
		end / (int64_t)TIMEWHEEL_SECOND, end % (int64_t)TIMEWHEEL_SECOND
	});
}

#endif
