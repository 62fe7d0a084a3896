// SPDX-License-Identifier: MIT
/*
 * What an operation costs, the caller's loop included. Each pass has a process
 * of its own, so that no facility needs code to tear itself down.
 */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

/* Small runs are repeated until they add up to this many timers. */
#define ENOUGH_TIMERS	100000
/* After this long, what has been done of a reset or cancel stands as a sample. */
#define SAMPLE_NS	(3 * SECOND)
/* In a wheel, this takes as many moves as 10 to 30 minutes do. */
#define EXPIRY_AHEAD_NS	(40 * SECOND)

enum cost { SET, RESET, CANCEL, EXPIRE, NR_COSTS };

struct run {
	const struct facility *facility;
	size_t timers;
	bool icount;
	struct operation *first, *again;	/* the same timers in another order */
	double *totals;				/* shared between the passes */
};

static int64_t random_delay(void)
{
	return 600 * SECOND + random() % 1200000 * MS;
}

static void *shared(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}

static struct run prepare(const struct facility *facility, size_t timers, bool sequential)
{
	struct run run = {
		facility, timers, .first = calloc(2 * timers, sizeof(*run.first)),
		.totals = shared(NR_COSTS * sizeof(double)),
	};

	require(run.first);
	run.again = run.first + timers;
	for (size_t i = 0; i < timers; i++) {
		size_t other = sequential ? i : random() % (i + 1);

		run.first[i] = (struct operation){
			sequential ? i : (uint64_t)random() << 32 | i, i, random_delay()
		};
		run.again[i] = run.again[other];
		run.again[other] = (struct operation){ run.first[i].id, i, random_delay() };
	}
	return run;
}

static void in_child(void (*pass)(const struct run *), const struct run *run)
{
	pid_t child = fork();
	int status;

	if (!child) {
		pass(run);
		_exit(0);
	}
	require(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static double cost_of(operate_fn *operate, const struct operation *operations, size_t count,
		      int64_t patience)
{
	int64_t start = now();
	size_t done = 0;

	/* The clock is read seldom, but soon enough for the slowest. */
	for (size_t check = BATCH; done < count;) {
		size_t piece = count - done < BATCH ? count - done : BATCH;

		operate(operations + done, piece);
		done += piece;
		if (done < check)
			continue;
		if (now() - start > patience)
			break;
		check *= 2;
	}
	return (double)(now() - start) / (double)done;
}

static void set_all(const struct run *run, operate_fn *set)
{
	cost_of(set, run->first, run->timers, INT64_MAX);
}

/* A first use of a few timers, so that page faults in code are not counted. */
static void open_warm(const struct run *run)
{
	const struct facility *facility = run->facility;

	facility->open(1);
	facility->set(&(struct operation){ .ns = SECOND }, 1);
	facility->reset(&(struct operation){ .ns = SECOND }, 1);
	facility->cancel(&(struct operation){}, 1);
	facility->open(run->timers);
}

static void set_reset_and_cancel(const struct run *run)
{
	const struct facility *facility = run->facility;

	open_warm(run);
	run->totals[SET] += cost_of(facility->set, run->first, run->timers, INT64_MAX);
	run->totals[RESET] += cost_of(facility->reset, run->again, run->timers, SAMPLE_NS);
	run->totals[CANCEL] += cost_of(facility->cancel, run->again, run->timers, SAMPLE_NS);
}

static void collect_at(const struct run *run, int64_t deadline)
{
	sleep_until(deadline);
	for (size_t collected = 0; collected < run->timers;)
		collected += run->facility->collect();
}

/* All are due at one moment, which is the cheapest case for trees and heaps. */
static void expire(const struct run *run)
{
	int64_t setting = (int64_t)(run->totals[SET] * 3 * (double)run->timers);
	int64_t deadline = (now() + setting + (run->icount ? EXPIRY_AHEAD_NS : 50 * MS)) / MS * MS;
	int64_t start, busy;

	open_warm(run);
	for (size_t i = 0; i < run->timers; i++)
		run->first[i].ns = deadline;
	set_all(run, run->facility->set_at);
	require(now() < deadline);

	if (run->facility->works_ahead && run->icount) {
		/* Everything the CPU did meanwhile, less what it does anyway in as long. */
		start = now();
		busy = busy_time();
		collect_at(run, deadline);
		busy = 2 * busy_time() - busy;
		sleep_until(2 * now() - start);
		busy -= busy_time();
	} else {
		collect_at(run, deadline);
		busy = now() - deadline;
	}
	run->totals[EXPIRE] += (double)busy / (double)run->timers;
}

static size_t repeats_for(size_t timers)
{
	return timers < ENOUGH_TIMERS ? ENOUGH_TIMERS / timers : 1;
}

static void weigh(const struct run *run)
{
	size_t instances = repeats_for(run->timers);
	int64_t before = settled_free_bytes();

	for (size_t i = 0; i < instances; i++) {
		run->facility->open(run->timers);
		set_all(run, run->facility->set);
	}
	result(run->facility->name, "bytes", run->timers,
	       (double)(before - free_bytes()) / (double)(instances * run->timers));
}

void measure_costs(const struct facility *facility, size_t timers, bool sequential, bool icount)
{
	static const char *const names[2][NR_COSTS] = {
		{ "set", "reset", "cancel", "expire" },
		{ "set in order", "reset in order", "cancel in order", "expire in order" },
	};
	struct run run = prepare(facility, timers, sequential);
	size_t repeats = repeats_for(timers);

	run.icount = icount;
	if (!sequential)
		in_child(weigh, &run);
	settled_free_bytes();
	for (size_t i = 0; i < repeats; i++)
		in_child(set_reset_and_cancel, &run);
	for (enum cost cost = SET; cost < EXPIRE; cost++)
		run.totals[cost] /= (double)repeats;
	settled_free_bytes();
	for (size_t i = 0; i < repeats; i++)
		in_child(expire, &run);
	run.totals[EXPIRE] /= (double)repeats;

	for (enum cost cost = SET; cost < NR_COSTS; cost++)
		result(facility->name, names[sequential][cost], timers, run.totals[cost]);
	free(run.first);
}

static void step_through(const struct run *run)
{
	const struct facility *facility = run->facility;
	operate_fn *const steps[] = { facility->set, facility->reset, facility->cancel };
	double *fastest = run->totals;

	open_warm(run);
	for (size_t kind = 0; kind < ARRAY_SIZE(steps); kind++) {
		for_each(operation, kind ? run->again : run->first, run->timers) {
			int64_t start = now();
			double took;

			steps[kind](operation, 1);
			took = (double)(now() - start);
			*fastest = *fastest && *fastest < took ? *fastest : took;
			fastest++;
		}
	}
}

/* Each step counts with the best of three runs, since the host interrupts some. */
void measure_longest_step(const struct facility *facility, size_t timers)
{
	struct run run = prepare(facility, timers, false);
	double longest = 0;

	run.totals = shared(3 * timers * sizeof(double));
	for (int i = 0; i < 3; i++)
		in_child(step_through, &run);
	for (size_t i = 0; i < 3 * timers; i++)
		longest = run.totals[i] > longest ? run.totals[i] : longest;
	result(facility->name, "longest step", timers, longest);
	munmap(run.totals, 3 * timers * sizeof(double));
	free(run.first);
}

/* Takes the name of each operation while it lasts, by which perf sorts its samples. */
void run_for_profile(const struct facility *facility, size_t timers)
{
	struct run run = prepare(facility, timers, false);
	int64_t deadline = now() + EXPIRY_AHEAD_NS;

	open_warm(&run);
	prctl(PR_SET_NAME, "set");
	set_all(&run, facility->set);
	prctl(PR_SET_NAME, "reset");
	cost_of(facility->reset, run.again, timers, INT64_MAX);
	prctl(PR_SET_NAME, "cancel");
	cost_of(facility->cancel, run.again, timers, INT64_MAX);

	prctl(PR_SET_NAME, "bench");
	for (size_t i = 0; i < timers; i++)
		run.first[i].ns = deadline;
	set_all(&run, facility->set_at);
	prctl(PR_SET_NAME, "read");
	collect_at(&run, deadline);
	free(run.first);
}
