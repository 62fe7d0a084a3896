// SPDX-License-Identifier: MIT
/*
 * What the lock of an in-process wheel costs. The threads divide the timers between them,
 * and each sets, resets and cancels its own. A figure is the time until all are done,
 * over all their requests.
 */
#include <pthread.h>
#include <timewheel.h>

#include "workload.h"

#define MOST_THREADS	2

static const struct layout {
	const char *name;
	size_t threads, wheels;
} layouts[] = {
	{ "one thread", 1, 1 },
	{ "two threads, one wheel", 2, 1 },
	{ "two threads, a wheel each", 2, 2 },
};

static const struct layout *layout;
static size_t batch;

struct worker {
	pthread_t thread;
	struct timewheel *wheel;
	struct operation *first, *again;
	size_t timers;
};

static void submit_all(const struct worker *worker, const struct operation *operations, uint16_t op)
{
	struct timewheel_request requests[BATCH];

	for (size_t done = 0; done < worker->timers; done += batch) {
		size_t count = worker->timers - done < batch ? worker->timers - done : batch;

		for (size_t i = 0; i < count; i++) {
			requests[i] = (struct timewheel_request){
				op, op == TIMEWHEEL_OP_SET ? 0 : TIMEWHEEL_EXISTING,
				.id = operations[done + i].id,
				.when_ns = op == TIMEWHEEL_OP_SET ? operations[done + i].ns : 0,
			};
		}
		require(timewheel_submit(worker->wheel, requests, count, NULL) == 0);
	}
}

static void *work(void *argument)
{
	const struct worker *worker = argument;

	submit_all(worker, worker->first, TIMEWHEEL_OP_SET);
	submit_all(worker, worker->again, TIMEWHEEL_OP_SET);
	submit_all(worker, worker->again, TIMEWHEEL_OP_CANCEL);
	return NULL;
}

/* @run is in order, so that each share of it has the same timers first and again. */
static void work_in_threads(const struct run *run)
{
	size_t share = run->timers / layout->threads;
	struct worker workers[MOST_THREADS];
	int64_t start;

	for (size_t i = 0; i < layout->threads; i++) {
		workers[i] = (struct worker){
			.wheel = i ? workers[0].wheel : NULL, run->first + i * share,
			run->again + i * share, share,
		};
		shuffle(workers[i].again, share);
		if (i < layout->wheels)
			require(timewheel_open_in_process(&workers[i].wheel, NULL, 0) == 0);
	}
	start = now();
	for (size_t i = 0; i < layout->threads; i++)
		require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
	for (size_t i = 0; i < layout->threads; i++)
		require(pthread_join(workers[i].thread, NULL) == 0);
	run->totals[0] = (double)(now() - start) / 3 / (double)run->timers;
}

void compare_threads(void)
{
	struct run run = prepare(NULL, NATIVE_TIMERS, false);
	double best[2][ARRAY_SIZE(layouts)] = {};

	for (size_t i = 0; i < run.timers; i++)
		run.again[i].id = run.first[i].id;
	for (int round = 0; round < 2 * NATIVE_ROUNDS; round++) {
		batch = round % 2 ? 1 : BATCH;
		for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
			layout = &layouts[i];
			in_child(work_in_threads, &run);
			keep_least(&best[round % 2][i], run.totals[0]);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		result(layouts[i].name, "256 a call", run.timers, best[0][i]);
		result(layouts[i].name, "one a call", run.timers, best[1][i]);
	}
	release(&run);
}
