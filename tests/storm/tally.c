// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "storm.h"

static const char *const names[NR_FEATURES] = {
	[TIMERS] = "timers",
	[PERIODIC_EVENTS] = "periodic events",
	[RETRIES] = "retries",
	[REVIVALS] = "revivals",
	[PAUSES] = "pauses",
	[CLEARS] = "clears",
	[LIMITS] = "changes of max_bytes",
	[LONE_WRITES] = "lone writes",
	[BATCHED_WRITES] = "batched writes",
	[LONE_READS] = "lone reads",
	[BATCHED_READS] = "batched reads",
	[STEPS_BACK] = "steps back",
	[WALL_EVENTS] = "wall-clock events",
	[CHANGES] = "changes fed",
	[SYNCS] = "syncs",
	[GAPS] = "gaps in the feed",
	[KEEPER_TROUBLES] = "failures of keepers",
	[MIRRORED] = "timers mirrored",
	[RESTORES] = "timers restored",
	[STALE_RESTORES] = "stale restores",
	[SERIES_EVENTS] = "events of series",
	[PLANS] = "plans",
	[TEXT_JOBS] = "jobs in text",
	[TABLES] = "large tables released",
	[LAPS] = "laps",
	[RANDOM_CALLS] = "random calls",
};

static atomic_ulong *totals;

void tally_init(void)
{
	totals = shared_memory(NR_FEATURES * sizeof(*totals));
}

void tally(enum feature feature, unsigned long count)
{
	if (count)
		totals[feature] += count;
}

/* The name of a feature that has not been tested yet, or NULL. */
const char *tally_missing(void)
{
	for (int i = 0; i < NR_FEATURES; i++)
		if (!totals[i])
			return names[i];
	return NULL;
}

/* Goes on with a comment of TAP. */
void tally_print(void)
{
	for (int i = 0; i < NR_FEATURES; i++)
		printf("%s%lu %s", i % 4 ? ", " : ",\n# ", totals[i], names[i]);
	printf("\n");
}
