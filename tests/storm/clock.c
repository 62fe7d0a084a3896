// SPDX-License-Identifier: MIT
/*
 * One process steps the system clock to and fro, between the right time and a second
 * ahead. It notes how far the clock had got before each step, and takes no lock, so
 * that steps fall amid the others' calls.
 */
#include <sys/timex.h>

#include "storm.h"

#define MAX_STEPS	(1 << 22)
#define SECOND		((int64_t)TIMEWHEEL_SECOND)

static struct {
	atomic_uint begun, done;
	atomic_llong reached[MAX_STEPS];
} *history;

static int64_t lead;

void clock_init(void)
{
	history = shared_memory(sizeof(*history));
}

static void step_to(int64_t new_lead)
{
	int64_t step = new_lead - lead;
	struct timex change = {
		.modes = ADJ_SETOFFSET | ADJ_NANO,
		.time = { step < 0 ? -1 : 0, step < 0 ? step + SECOND : step },
	};
	unsigned int number = history->done;

	require(number < MAX_STEPS);
	history->reached[number] = INT64_MAX;
	history->begun++;
	require(adjtimex(&change) >= 0);
	history->reached[number] = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - step;
	history->done++;
	lead = new_lead;
	tally(STEPS_BACK, step < 0);
}

/* Most are short, as a long one excuses any event until the clock has caught up. */
void clock_step(unsigned int *seed)
{
	step_to(below(seed, SECOND >> below(seed, 8)));
}

void clock_put_right(void)
{
	step_to(0);
}

/* For a later call of the two below. */
unsigned int clock_steps(void)
{
	return history->done;
}

bool clock_has_stepped_since(unsigned int steps)
{
	return history->begun != steps;
}

/* No less than the clock has shown from then until it was read as @now. */
int64_t clock_highest_since(unsigned int steps, int64_t now)
{
	for (; steps < history->begun; steps++) {
		int64_t reached = history->reached[steps];

		now = MAX(now, reached);
	}
	return now;
}
