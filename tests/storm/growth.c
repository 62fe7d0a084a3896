// SPDX-License-Identifier: MIT
/*
 * Two threads fill and empty one wheel in batches. In small waves, one's last cancel
 * releases the table of blocks as the other needs it. In a large one that table is copied
 * in steps and the index prefetches, while blocks come and go. No timer may be mislaid.
 */
#include "storm.h"

#define THREADS		2
#define BATCH		200
#define SMALL_WAVES	20
#define SMALL_WAVE	(4 * BATCH)
#define LARGE_WAVE	(340 * BATCH)

static struct timewheel *wheel;
static pthread_barrier_t barrier;

static void send_batch(uint16_t op, uint64_t first)
{
	struct timewheel_request batch[BATCH];

	for (uint64_t i = 0, id = first; i < BATCH; i++, id++) {
		batch[i] = (struct timewheel_request){ op, TIMEWHEEL_EXISTING, .id = id };
		if (op == TIMEWHEEL_OP_SET)
			batch[i] = (struct timewheel_request){
				op, .id = id, .when_ns = TIMEWHEEL_HOUR + id, .data = scramble(id)
			};
	}
	require(timewheel_submit(wheel, batch, BATCH, NULL) == 0);
}

static void fill(uint64_t first, unsigned int count, unsigned int *seed)
{
	for (unsigned int done = 0; done < count; done += BATCH) {
		uint64_t earlier = first + below(seed, done + 1);
		struct timewheel_timer timer;

		send_batch(TIMEWHEEL_OP_SET, first + done);
		require(timewheel_get_timer(wheel, earlier, &timer) == 0);
		require(timer.data == scramble(earlier));
		if (!below(seed, 8)) {
			send_batch(TIMEWHEEL_OP_CANCEL, earlier);
			send_batch(TIMEWHEEL_OP_SET, earlier);
		}
	}
}

static void empty(uint64_t first, unsigned int count)
{
	for (unsigned int done = 0; done < count; done += BATCH)
		send_batch(TIMEWHEEL_OP_CANCEL, first + done);
}

static void *make_waves(void *argument)
{
	static atomic_uint threads;
	uint64_t first = (uint64_t)threads++ << 32;

	for (int i = 0; i < SMALL_WAVES; i++) {
		fill(first, SMALL_WAVE, argument);
		empty(first, SMALL_WAVE);
	}
	fill(first, LARGE_WAVE, argument);
	pthread_barrier_wait(&barrier);
	empty(first, LARGE_WAVE);
	return NULL;
}

static struct timewheel_counters counters(void)
{
	struct timewheel_status status;

	require(timewheel_describe(wheel, &status) == 0);
	return status.counters;
}

void growth_scene(unsigned int seed)
{
	struct timewheel_settings settings = { .lease_ns = below(&seed, 2) * TIMEWHEEL_SECOND };
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];
	uint64_t small_bytes;

	require(timewheel_open_private(&wheel, &settings, 0) == 0);
	require(timewheel_set(wheel, 0, TIMEWHEEL_HOUR, 0, 0, 0) == 0);
	small_bytes = counters().bytes;
	require(timewheel_clear(wheel) == 0);

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = rand_r(&seed);
		threads[i] = thread_start(make_waves, &seeds[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	/* Each call shrinks the index by a step. */
	for (int calls = 0; counters().bytes > small_bytes; calls++)
		require(calls < 1000);
	require(!counters().pending && !counters().replaced);
	tally(TABLES, 1);
}
