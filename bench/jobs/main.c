// SPDX-License-Identifier: MIT
/*
 * Usage, in a guest booted with --icount: jobs [NAME] | profile NAME | lock PAYLOAD_SIZE
 *
 * What a job costs the whole machine: the client, the kernel and any server.
 * Prints rows as bench does, for all or for the names that begin with NAME.
 */
#include <string.h>
#include <sys/prctl.h>

#include "queue.h"

#define JOBS		20000
#define PROFILED_JOBS	100000
#define USAGE		"usage: jobs [NAME] | profile NAME | lock PAYLOAD_SIZE"

static const struct contender {
	const char *name;
	const struct queue *queue;
	size_t batch;
	bool is_sampled;	/* slow to emulate, so only the middle tenth is measured */
	const char *const *options;
} contenders[] = {
	{ "timewheel, text", &text_wheel, 1 },
	{ "beanstalkd", &beanstalkd, 1 },
	{ "Redis", &redis, 1, true },
	{ "timewheel, text, ten escapes", &escaped_text_wheel, 1 },
	{ "timewheel, text, an id alone", &plain_text_wheel, 1 },
	{ "timewheel, binary, 256 a call", &binary_wheel, BATCH },
	{ "beanstalkd, 256 a call", &beanstalkd, BATCH },
	{ "Redis, 256 a call", &redis, BATCH },
};

enum step { SET, CANCEL, WORK, NR_STEPS };

/* Also the process's name during each, by which perf sorts its samples. */
static const char *const step_names[NR_STEPS] = { "set", "cancel", "take" };

struct run {
	const struct contender *contender;
	size_t count;
	struct job **in_order, **shuffled;
};

static struct run prepare(const struct contender *contender, size_t count)
{
	struct job *jobs = calloc(count, sizeof(*jobs));
	struct job **lists = calloc(2 * count, sizeof(void *));
	struct run run = { contender, count, lists, lists + count };

	require(jobs && lists);
	srandom(1);
	for (size_t i = 0; i < count; i++) {
		size_t other = random() % (i + 1);

		name_job(&jobs[i], i);
		run.in_order[i] = &jobs[i];
		run.shuffled[i] = run.shuffled[other];
		run.shuffled[other] = &jobs[i];
	}
	return run;
}

static void take_step(const struct run *run, enum step step, size_t from, size_t to, size_t batch)
{
	const struct queue *queue = run->contender->queue;

	for (size_t done = from; done < to; done += batch) {
		size_t count = to - done < batch ? to - done : batch;

		if (step == SET)
			queue->set(run->in_order + done, count);
		else if (step == CANCEL)
			queue->cancel(run->shuffled + done, count);
		else
			queue->work(count);
	}
}

/* Does that to every job, and returns the cost of one. */
static double cost_of(const struct run *run, enum step step, size_t batch)
{
	size_t from = run->contender->is_sampled ? run->count * 45 / 100 : 0;
	size_t to = run->count - from;
	int64_t busy;

	take_step(run, step, 0, from, BATCH);
	busy = busy_time();
	take_step(run, step, from, to, batch);
	busy = busy_time() - busy;
	take_step(run, step, to, run->count, BATCH);
	require(run->contender->queue->held() == (step == SET ? run->count : 0));
	return (double)busy / (double)(to - from);
}

static void choose_delays(const struct run *run, bool due)
{
	for (size_t i = 0; i < run->count; i++)
		run->in_order[i]->delay = due ? 0 : 600 + random() % 1200;
}

static void take_steps(const struct run *run, double costs[NR_STEPS])
{
	for (enum step step = SET; step < NR_STEPS; step++) {
		if (step != CANCEL)
			choose_delays(run, step == WORK);
		if (step == WORK)
			cost_of(run, SET, BATCH);
		prctl(PR_SET_NAME, step_names[step]);
		costs[step] = cost_of(run, step, run->contender->batch);
		prctl(PR_SET_NAME, "jobs");
	}
}

static double weigh(const struct run *run)
{
	int64_t bytes = settled_free_bytes();

	choose_delays(run, false);
	cost_of(run, SET, BATCH);
	bytes -= free_bytes();
	cost_of(run, CANCEL, BATCH);
	return (double)bytes / (double)run->count;
}

static void release(struct run *run)
{
	free(run->in_order[0]);
	free(run->in_order);
}

/* A few jobs warm the code. Weighing comes next, and leaves a server its heap for the rest. */
static void measure(const struct contender *contender, size_t count)
{
	struct run few = prepare(contender, BATCH), run = prepare(contender, count);
	double costs[NR_STEPS];

	contender->queue->open(contender->options);
	take_steps(&few, costs);
	result(contender->name, "bytes", count, weigh(&run));
	take_steps(&run, costs);
	for (enum step step = SET; step < NR_STEPS; step++)
		result(contender->name, step_names[step], count, costs[step]);
	contender->queue->close();
	release(&few);
	release(&run);
}

static const struct contender *contender_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++)
		if (strcmp(contenders[i].name, name) == 0)
			return &contenders[i];
	errx(2, USAGE);
}

static void profile(const struct contender *contender)
{
	struct run run = prepare(contender, PROFILED_JOBS);
	double costs[NR_STEPS];

	contender->queue->open(contender->options);
	take_steps(&run, costs);
	contender->queue->close();
	release(&run);
}

/* Those whose names begin with @prefix. */
static void measure_some(const char *prefix)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(contenders); i++) {
		if (strncmp(contenders[i].name, prefix, strlen(prefix)) == 0) {
			measure(&contenders[i], JOBS);
			found = true;
		}
	}
	if (!found)
		errx(2, USAGE);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	/* Booting leaves work behind for a few seconds. */
	sleep_until(now() + 60 * SECOND);
	if (strcmp(mode, "profile") == 0 && argc == 3)
		profile(contender_named(argv[2]));
	else if (strcmp(mode, "lock") == 0 && argc == 3)
		load_the_lock_with_jobs(atol(argv[2]));
	else
		measure_some(mode);
	return 0;
}
