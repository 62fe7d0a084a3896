// SPDX-License-Identifier: MIT
/*
 * Timers in user space, in real time. Other work on the host only ever adds time, so the
 * facilities take turns, and each figure is the best of NATIVE_ROUNDS.
 */
#include <sys/mman.h>

#include "workload.h"

#define RESETS		5
/* For a life that ends in expiry. No timer falls due before its next reset. */
#define SHORT_DELAY_NS	(2 * SECOND)
#define SHORT_RANGE_NS	SECOND

struct best {
	double in_order[NR_COSTS], random[NR_COSTS];
	double life_cancelled, life_expired;
};

/* Each pass has a new order and new delays, which are not timed. */
static int64_t set_and_reset(const struct run *run, int64_t least, int64_t range)
{
	int64_t took;

	warm_up(run->facility);
	run->facility->open(run->timers);
	choose_delays(run->first, run->timers, least, range);
	took = apply(run->facility->set, run->first, run->timers);
	for (int i = 0; i < RESETS; i++) {
		shuffle(run->again, run->timers);
		choose_delays(run->again, run->timers, least, range);
		took += apply(run->facility->reset, run->again, run->timers);
	}
	return took;
}

static void live_until_cancelled(const struct run *run)
{
	int64_t took = set_and_reset(run, LEAST_DELAY_NS, DELAY_RANGE_NS);

	shuffle(run->again, run->timers);
	took += apply(run->facility->cancel, run->again, run->timers);
	run->totals[CANCEL_COST] = (double)took / (double)run->timers;
}

static void live_until_expired(const struct run *run)
{
	int64_t took = set_and_reset(run, SHORT_DELAY_NS, SHORT_RANGE_NS);

	sleep_until(now() + SHORT_DELAY_NS + SHORT_RANGE_NS + LIBRARY_LEAD_NS);
	took += collect(run->facility, run->timers);
	run->totals[EXPIRY_COST] = (double)took / (double)run->timers;
}

static void improve_operations(const struct facility *facility, bool sequential, double *best)
{
	struct run run = prepare(facility, NATIVE_TIMERS, sequential);

	run.in_user_space = true;
	improve_costs(&run, best);
	release(&run);
}

static void improve_lives(const struct facility *facility, struct best *best)
{
	struct run run = prepare(facility, NATIVE_TIMERS, false);

	in_child(live_until_cancelled, &run);
	in_child(live_until_expired, &run);
	keep_least(&best->life_cancelled, run.totals[CANCEL_COST]);
	keep_least(&best->life_expired, run.totals[EXPIRY_COST]);
	release(&run);
}

static void step_through(const struct run *run)
{
	const struct facility *facility = run->facility;
	double *fastest = run->totals;

	warm_up(facility);
	facility->open(run->timers);
	for (enum cost step = SET_COST; step < EXPIRY_COST; step++) {
		for_each(operation, step == SET_COST ? run->first : run->again, run->timers)
			keep_least(fastest++, (double)apply(step_of(facility, step), operation, 1));
	}
}

static double longest_step(const struct facility *facility)
{
	struct run run = prepare(facility, NATIVE_TIMERS, false), stepped = run;
	size_t steps = 3 * run.timers;
	double longest = 0;

	stepped.totals = shared(steps * sizeof(double));
	for (int round = 0; round < NATIVE_ROUNDS; round++)
		in_child(step_through, &stepped);
	for (size_t i = 0; i < steps; i++)
		longest = stepped.totals[i] > longest ? stepped.totals[i] : longest;
	munmap(stepped.totals, steps * sizeof(double));
	release(&run);
	return longest;
}

static void print_best(const char *name, const struct best *best)
{
	char what[32];

	for (enum cost cost = SET_COST; cost < NR_COSTS; cost++)
		result(name, cost_names[cost], NATIVE_TIMERS, best->random[cost]);
	for (enum cost cost = SET_COST; cost < BYTES_COST; cost++) {
		snprintf(what, sizeof(what), "%s in order", cost_names[cost]);
		result(name, what, NATIVE_TIMERS, best->in_order[cost]);
	}
}

void compare_operations(const struct facility *const *facilities, size_t count)
{
	struct best *best = calloc(count, sizeof(*best));

	require(best);
	for (int round = 0; round < NATIVE_ROUNDS; round++) {
		for (size_t i = 0; i < count; i++) {
			improve_operations(facilities[i], true, best[i].in_order);
			improve_operations(facilities[i], false, best[i].random);
		}
	}
	for (size_t i = 0; i < count; i++)
		print_best(facilities[i]->name, &best[i]);
	free(best);
}

void compare_lives(const struct facility *const *facilities, size_t count)
{
	struct best *best = calloc(count, sizeof(*best));

	require(best);
	for (int round = 0; round < NATIVE_ROUNDS; round++) {
		for (size_t i = 0; i < count; i++)
			improve_lives(facilities[i], &best[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const char *name = facilities[i]->name;

		result(name, "life, cancelled", NATIVE_TIMERS, best[i].life_cancelled);
		result(name, "life, expired", NATIVE_TIMERS, best[i].life_expired);
	}
	free(best);
}

void compare_longest_steps(const struct facility *const *facilities, size_t count)
{
	for (size_t i = 0; i < count; i++)
		result(facilities[i]->name, "longest step", NATIVE_TIMERS,
		       longest_step(facilities[i]));
}
