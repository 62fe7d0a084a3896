// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/minmax.h>
#include <linux/percpu.h>

#include "pace.h"

#define MIN_PAUSE_NS	(10 * NSEC_PER_USEC)
#define BURST_NS	NSEC_PER_MSEC

/* The hrtimer's own work is unseen, and a long callback was really preempted. */
#define MIN_CHARGE_NS	(6 * NSEC_PER_USEC)
#define MAX_CHARGE_NS	(200 * NSEC_PER_USEC)

/*
 * When the rest of this CPU's work will have had as long as the callbacks. An
 * update lost to preemption only shortens one pause.
 */
static DEFINE_PER_CPU(s64, even_at);

/* Whether callbacks are so far ahead that each should do the least it can. */
bool tw_pace_is_crowded(s64 now)
{
	return this_cpu_read(even_at) - now > BURST_NS;
}

/* For a callback that has run since @start, by ktime_get(). */
void tw_pace_charge(s64 start, bool will_pause)
{
	s64 spent = min_t(s64, ktime_get() - start, MAX_CHARGE_NS);
	s64 owed = this_cpu_read(even_at) - start;

	/* Nothing holds back one that is done, so its charges would add up without end. */
	if (will_pause)
		spent = max_t(s64, spent, MIN_CHARGE_NS);
	else if (owed > BURST_NS)
		return;
	this_cpu_write(even_at, start + max_t(s64, owed, 0) + 2 * spent);
}

/* How long a wheel with work left over waits for its next callback. */
s64 tw_pace_pause(void)
{
	s64 owed = this_cpu_read(even_at) - ktime_get();

	return max_t(s64, owed, MIN_PAUSE_NS);
}
