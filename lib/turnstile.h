/* SPDX-License-Identifier: MIT */
/*
 * A way to take a mutex for a short hold. Moving a wheel to another CPU's cache costs more
 * than a request, and so does waking a thread. So threads that keep a mutex busy should have
 * it by turns, each for many holds. One waiter looks at the mutex ever more seldom, and in the
 * end claims it. The other waiters sleep.
 */
#ifndef TIMEWHEEL_TURNSTILE_H
#define TIMEWHEEL_TURNSTILE_H

#include <pthread.h>
#include <stdatomic.h>
#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#define TW_IS_SINGLE_THREADED	__libc_single_threaded
#else
#define TW_IS_SINGLE_THREADED	0
#endif

struct tw_turnstile {
	pthread_mutex_t queue;	/* held by the first waiter; adaptive, to spare a wake-up a turn */
	atomic_bool claimed;	/* that one is to be next; only a hint, so it orders nothing */
};

void tw_turnstile_wait(struct tw_turnstile *turnstile, pthread_mutex_t *mutex);

/* Locks @mutex, which others may still lock directly. */
static inline void tw_turnstile_lock(struct tw_turnstile *turnstile, pthread_mutex_t *mutex)
{
	if (TW_IS_SINGLE_THREADED)
		pthread_mutex_lock(mutex);	/* which then needs no atomic instruction */
	else if (atomic_load_explicit(&turnstile->claimed, memory_order_relaxed) ||
		 pthread_mutex_trylock(mutex))
		tw_turnstile_wait(turnstile, mutex);
}

#endif
