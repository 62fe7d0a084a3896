// SPDX-License-Identifier: MIT
/* What an operation costs, the caller's loop included. */
#include <string.h>

#include "workload.h"

/* Small runs are repeated until they add up to this many timers. */
#define ENOUGH_TO_TIME	20000
#define ENOUGH_TO_WEIGH	100000
/* From this many timers on, one batch of requests in STRIDE is measured; the rest go in bulk. */
#define SAMPLED_FROM	1000000
#define STRIDE		13
/* How many resets and cancels are measured of a facility that searches many timers. */
#define SEARCHES	32

const char *const cost_names[NR_COSTS] = { "set", "reset", "cancel", "expire", "bytes" };

static size_t repeats_for(size_t timers, size_t enough)
{
	return timers < enough ? enough / timers : 1;
}

static double sampled_cost(const struct run *run, enum cost step,
			   const struct operation *operations)
{
	size_t measured = 0;
	int64_t took = 0;

	for (size_t done = 0; done < run->timers; done += BATCH) {
		size_t piece = run->timers - done < BATCH ? run->timers - done : BATCH;

		if (done / BATCH % STRIDE) {
			step_of(run->facility->in_bulk, step)(operations + done, piece);
		} else {
			took += apply(step_of(run->facility, step), operations + done, piece);
			measured += piece;
		}
	}
	return (double)took / (double)measured;
}

/* They lie evenly along the order of setting, so their mean is that of all. */
static double cost_of_searching(const struct run *run, enum cost step)
{
	struct operation few[SEARCHES];

	for (size_t i = 0; i < SEARCHES; i++)
		few[i] = run->first[(2 * i + 1) * run->timers / SEARCHES / 2];
	choose_delays(few, SEARCHES, LEAST_DELAY_NS, DELAY_RANGE_NS);
	return (double)apply(step_of(run->facility, step), few, SEARCHES) / SEARCHES;
}

static double cost_of(const struct run *run, enum cost step)
{
	const struct operation *operations = step == SET_COST ? run->first : run->again;

	if (step != SET_COST && run->facility->searches && run->timers >= ENOUGH_TO_TIME)
		return cost_of_searching(run, step);
	if (run->facility->in_bulk && run->timers >= SAMPLED_FROM)
		return sampled_cost(run, step, operations);
	return (double)apply(step_of(run->facility, step), operations, run->timers) /
	       (double)run->timers;
}

/* A wheel in the process is weighed beside other work, which free memory would show too. */
static int64_t bytes_used(const struct run *run)
{
	return run->in_user_space ? sum_of("/proc/self/status", "RssAnon") * 1024 : -free_bytes();
}

static void set_reset_and_cancel(const struct run *run)
{
	int64_t before;

	warm_up(run->facility);
	before = bytes_used(run);
	run->facility->open(run->timers);
	run->totals[SET_COST] += cost_of(run, SET_COST);
	run->totals[BYTES_COST] += (double)(bytes_used(run) - before) / (double)run->timers;
	run->totals[RESET_COST] += cost_of(run, RESET_COST);
	run->totals[CANCEL_COST] += cost_of(run, CANCEL_COST);
}

/* One small instance is lost among the kernel's caches. */
static void weigh_many(const struct run *run)
{
	size_t instances = repeats_for(run->timers, ENOUGH_TO_WEIGH);
	const struct facility *facility = run->facility->in_bulk ?: run->facility;
	int64_t before = settled_free_bytes();

	for (size_t i = 0; i < instances; i++) {
		facility->open(run->timers);
		apply(facility->set, run->first, run->timers);
	}
	run->totals[BYTES_COST] = (double)(before - free_bytes()) /
				  (double)(instances * run->timers);
}

static void set_all_at(const struct run *run, int64_t deadline)
{
	for (size_t i = 0; i < run->timers; i++)
		run->first[i].ns = deadline;
	apply(run->facility->set_at, run->first, run->timers);
	require(now() < deadline);
}

/* All are due at one moment, which is the cheapest case for trees and heaps. */
static void expire(const struct run *run)
{
	int64_t setting = (int64_t)(run->totals[SET_COST] * 3 * (double)run->timers);
	int64_t deadline = (now() + setting + (run->icount ? EXPIRY_AHEAD_NS : 500 * MS)) / MS * MS;
	bool whole_machine = run->facility->works_ahead && run->icount;
	int64_t start, busy, cost;

	warm_up(run->facility);
	run->facility->open(run->timers);
	set_all_at(run, deadline);

	start = now();
	busy = whole_machine ? busy_time() : 0;
	sleep_until(deadline);
	collect(run->facility, run->timers);
	cost = whole_machine ? extra_busy_time(start, busy) : now() - deadline;
	run->totals[EXPIRY_COST] += (double)cost / (double)run->timers;
}

void improve_costs(const struct run *run, double best[NR_COSTS])
{
	size_t repeats = repeats_for(run->timers, ENOUGH_TO_TIME);

	memset(run->totals, 0, NR_COSTS * sizeof(double));
	if (!run->in_user_space)
		settled_free_bytes();
	for (size_t i = 0; i < repeats; i++)
		in_child(set_reset_and_cancel, run);
	for (enum cost cost = SET_COST; cost < NR_COSTS; cost++)
		run->totals[cost] /= (double)repeats;

	if (!run->in_user_space)
		settled_free_bytes();
	for (size_t i = 0; i < repeats; i++)
		in_child(expire, run);
	run->totals[EXPIRY_COST] /= (double)repeats;

	for (enum cost cost = SET_COST; cost < BYTES_COST; cost++)
		keep_least(&best[cost], run->totals[cost]);

	/* Later rounds would find the kernel's caches stocked. */
	if (best[BYTES_COST])
		return;
	if (run->timers < ENOUGH_TO_TIME)
		in_child(weigh_many, run);
	best[BYTES_COST] = run->totals[BYTES_COST];
}

void measure_costs(const struct facility *facility, size_t timers, bool icount)
{
	struct run run = prepare(facility, timers, false);
	double best[NR_COSTS] = {};

	run.icount = icount;
	for (int round = 0; round < rounds_for(timers); round++)
		improve_costs(&run, best);
	for (enum cost cost = SET_COST; cost < NR_COSTS; cost++)
		result(facility->name, cost_names[cost], timers, best[cost]);
	release(&run);
}

void profile_costs(const struct facility *facility, size_t timers)
{
	struct run run = prepare(facility, timers, false);
	int64_t deadline = now() + EXPIRY_AHEAD_NS;

	warm_up(facility);
	facility->open(timers);
	for (enum cost step = SET_COST; step < EXPIRY_COST; step++) {
		name_samples(cost_names[step]);
		apply(step_of(facility, step), step == SET_COST ? run.first : run.again, timers);
	}
	name_samples("bench");
	set_all_at(&run, deadline);
	name_samples("read");
	sleep_until(deadline);
	collect(facility, timers);
	name_samples("bench");
	release(&run);
}
