// SPDX-License-Identifier: MIT
/* Also runs: test on tsan */
#include "../rules/wheels.h"
#include "lib/turnstile.h"

static struct tw_turnstile turnstile = { PTHREAD_MUTEX_INITIALIZER };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int waiter_tid;
static int holds;

static void *hold_once(void *unused)
{
	waiter_tid = gettid();
	tw_turnstile_lock(&turnstile, &mutex);
	holds++;
	pthread_mutex_unlock(&mutex);
	return NULL;
}

TEST(a_waiter_sleeps_in_the_end_and_then_is_next)
{
	for (int round = 1; round <= 20; round++) {
		pthread_t waiter;

		waiter_tid = 0;
		tw_turnstile_lock(&turnstile, &mutex);
		assert_ok(pthread_create(&waiter, NULL, hold_once, NULL));
		while (!waiter_tid || !turnstile.claimed)
			sleep_for(MS);
		await_sleep(waiter_tid);
		pthread_mutex_unlock(&mutex);

		tw_turnstile_lock(&turnstile, &mutex);
		assert_int_equal(holds, round);
		assert_false(turnstile.claimed);
		pthread_mutex_unlock(&mutex);
		assert_ok(pthread_join(waiter, NULL));
	}
}
