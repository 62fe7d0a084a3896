// SPDX-License-Identifier: MIT
#include "clocks.h"
#include "turnstile.h"

#define FIRST_TRY_NS	250	/* about one hold */
#define TURN_NS		64000	/* while another thread waits */
#define HANDOVER_NS	4000	/* a holder that takes longer is worth sleeping for */

/* Each try takes a cache line from the holder, so they come ever more seldom. */
static bool try_for(pthread_mutex_t *mutex, s64 patience, int slowing)
{
	s64 start = tw_time_on(CLOCK_MONOTONIC);

	for (s64 wait = FIRST_TRY_NS; wait <= patience; wait *= slowing) {
		while (tw_time_on(CLOCK_MONOTONIC) - start < wait)
			;
		if (!pthread_mutex_trylock(mutex))
			return true;
	}
	return false;
}

void tw_turnstile_wait(struct tw_turnstile *turnstile, pthread_mutex_t *mutex)
{
	pthread_mutex_lock(&turnstile->queue);
	if (!try_for(mutex, TURN_NS, 4)) {
		atomic_store_explicit(&turnstile->claimed, true, memory_order_relaxed);
		if (!try_for(mutex, HANDOVER_NS, 2))
			pthread_mutex_lock(mutex);
		atomic_store_explicit(&turnstile->claimed, false, memory_order_relaxed);
	}
	pthread_mutex_unlock(&turnstile->queue);
}
