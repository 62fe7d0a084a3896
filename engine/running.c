// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "running.h"
#include "throttle.h"

#define COHORT_NS	(10LL * NSEC_PER_MSEC)

static s64 start_of(const struct tw_engine *engine, const struct tw_timer *timer)
{
	s64 start = tw_receipt_time(engine, timer->lease->receipt);

	return start < 0 ? engine->running->inherited_at : start;
}

/* How many cohorts begin by @start. Most leases are young, so it looks from that end. */
static u32 count_until(const struct tw_running *running, s64 start)
{
	u32 count = running->nr_cohorts;

	while (count && running->cohorts[count - 1].first > start)
		count--;
	return count;
}

static void drop(struct tw_running *running, u32 place)
{
	for (running->nr_cohorts--; place < running->nr_cohorts; place++)
		running->cohorts[place] = running->cohorts[place + 1];
}

/* This is what makes the oldest start inexact: by a tenth of its age at most. */
static void merge_closest(struct tw_running *running)
{
	struct tw_cohort *cohorts = running->cohorts;
	u32 best = 0, i;

	for (i = 1; i < TW_COHORTS - 1; i++)
		if (cohorts[i + 1].last - cohorts[i].first <
		    cohorts[best + 1].last - cohorts[best].first)
			best = i;
	cohorts[best].last = cohorts[best + 1].last;
	cohorts[best].count += cohorts[best + 1].count;
	drop(running, best + 1);
}

static void join_cohort(struct tw_running *running, s64 start)
{
	struct tw_cohort *cohorts = running->cohorts;
	u32 place = count_until(running, start), i;

	if (place && start <= max(cohorts[place - 1].last, cohorts[place - 1].first + COHORT_NS)) {
		cohorts[place - 1].last = max(cohorts[place - 1].last, start);
		cohorts[place - 1].count++;
		return;
	}
	for (i = running->nr_cohorts++; i > place; i--)
		cohorts[i] = cohorts[i - 1];
	cohorts[place] = (struct tw_cohort){ start, start, 1 };
	if (running->nr_cohorts == TW_COHORTS)
		merge_closest(running);
}

void tw_running_add(struct tw_engine *engine, const struct tw_timer *timer)
{
	join_cohort(engine->running, start_of(engine, timer));
	engine->running->holding_back += tw_timer_is_held_back(timer);
	engine->leases++;
	tw_throttle_review(engine);
}

void tw_running_remove(struct tw_engine *engine, const struct tw_timer *timer)
{
	struct tw_running *running = engine->running;
	/* Never 0, unless this engine has since given out an inherited receipt itself. */
	u32 place = (count_until(running, start_of(engine, timer)) ?: 1) - 1;

	if (!--running->cohorts[place].count)
		drop(running, place);
	running->holding_back -= tw_timer_is_held_back(timer);
	engine->leases--;
	tw_throttle_review(engine);
}

void tw_running_describe(const struct tw_engine *engine, struct timewheel_counters *counters)
{
	s64 age;

	if (!engine->leases)
		return;
	age = max_t(s64, engine->now - engine->running->cohorts->first, 0);
	counters->leased = engine->leases - engine->running->holding_back;
	counters->oldest_running_ms = min_t(u64, div_u64(age, NSEC_PER_MSEC), U32_MAX);
}
