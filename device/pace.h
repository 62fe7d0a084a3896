/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs wheels' turns from hrtimers, and shares the CPU between their users.
 *
 * A pacer serves all the wheels of one user, so however many they are, others
 * meet one hrtimer. It works for a short slice, on the turn that is needed
 * soonest, and then rests. Pacers with work left over get equal parts of half a
 * CPU; one that keeps up rests only as long as it worked.
 */
#ifndef TIMEWHEEL_PACE_H
#define TIMEWHEEL_PACE_H

#include <linux/timekeeping.h>
#include <linux/timerqueue.h>
#include <linux/timewheel.h>

struct tw_pacer;
struct tw_lane;

/* A wheel's place in its pacer. The wheel's lock keeps calls on one apart. */
struct tw_turn {
	struct tw_lane *lane;		/* the last that it joined */
	/* Under that lane's lock. */
	struct timerqueue_head *queue;	/* that it is in, or NULL */
	struct timerqueue_node node;
	s64 deadline;
	bool is_on_wall;		/* it also waits for a wall-clock time */
	struct timerqueue_node wall_node;

	atomic_t runs;			/* taken from a queue, and not yet over */
};

/* Called in softirq context. */
typedef void tw_turn_fn(struct tw_turn *turn);

struct tw_pacer *tw_pacer_new(unsigned int cpus, tw_turn_fn *function);
void tw_pacer_free(struct tw_pacer *pacer);

/*
 * Has @turn run from @when on, and by @deadline if it can be; or once the wall clock shows
 * @wall_when, if that is sooner. KTIME_MAX is never. This replaces any earlier plan.
 */
void tw_pace_schedule(struct tw_pacer *pacer, struct tw_turn *turn, u32 clock, s64 when,
		      s64 deadline, s64 wall_when);
void tw_pace_cancel(struct tw_turn *turn);
void tw_pace_await(struct tw_turn *turn);

static inline s64 tw_read_clock(u32 clock)
{
	return clock == TIMEWHEEL_CLOCK_BOOTTIME ? ktime_get_boottime() : ktime_get();
}

#endif
