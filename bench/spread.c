// SPDX-License-Identifier: MIT
/*
 * Expiry with deadlines spread evenly and set in random order. All that the machine
 * does is counted: interrupts, moves, waking the reader, and its calls.
 */
#include "workload.h"

#define SPREAD_NS	(10 * SECOND)
/* perf samples idle time too, so the profile does not wait long. */
#define PROFILE_AHEAD_NS	SECOND

static void spread_deadlines(const struct run *run, int64_t first, int64_t grain)
{
	for (size_t i = 0; i < run->timers; i++) {
		int64_t deadline = first + run->again[i].index * SPREAD_NS / (int64_t)run->timers;

		run->first[i].ns = (deadline + grain - 1) / grain * grain;
	}
}

/* As late as a wheel with the default tick, and with as few wake-ups. */
static void collect_each_ms(const struct run *run, int64_t first)
{
	int64_t wake = first;

	for (size_t collected = 0; collected < run->timers;) {
		size_t count;

		wake += MS;
		sleep_until(wake);
		do {
			count = run->facility->collect();
			collected += count;
		} while (count == BATCH && collected < run->timers);
	}
}

static void expire_spread(const struct run *run, const char *what, int64_t grain, bool polled)
{
	const struct facility *facility = run->facility;
	int64_t first = (now() + EXPIRY_AHEAD_NS) / MS * MS, start, busy;

	warm_up(facility);
	(polled ? facility->open_polled : facility->open)(run->timers);
	spread_deadlines(run, first, grain);

	/* busy_time() would list a peer's hrtimers, so it is read before they are set. */
	start = now();
	busy = busy_time();
	busy += apply(facility->set_at, run->first, run->timers);
	require(now() < first);
	if (polled) {
		collect_each_ms(run, first);
	} else {
		sleep_until(first);
		collect(facility, run->timers);
	}
	result(facility->name, what, run->timers,
	       (double)extra_busy_time(start, busy) / (double)run->timers);
}

static void expire_blocking(const struct run *run)
{
	expire_spread(run, "spread", 1, false);
}

static void expire_polled(const struct run *run)
{
	expire_spread(run, "spread, polled", 1, true);
}

/* The caller gives up exact deadlines, so that timers share their interrupts. */
static void expire_rounded(const struct run *run)
{
	expire_spread(run, "spread, rounded", MS, false);
}

void measure_spread(const struct facility *facility, size_t timers)
{
	void (*const passes[])(const struct run *) = {
		expire_blocking, expire_polled, expire_rounded,
	};
	struct run run = prepare(facility, timers, false);

	for (size_t i = 0; i < (facility->open_polled ? ARRAY_SIZE(passes) : 1); i++) {
		settled_free_bytes();
		in_child(passes[i], &run);
	}
	release(&run);
}

void profile_spread(size_t timers)
{
	struct run run = prepare(&batched_wheel, timers, false);

	batched_wheel.open(timers);
	spread_deadlines(&run, now() + PROFILE_AHEAD_NS, 1);
	apply(batched_wheel.set_at, run.first, timers);
	name_samples("spread");
	collect(&batched_wheel, timers);
	name_samples("bench");
	release(&run);
}
