// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/percpu.h>

#include "alloc.h"
#include "compat.h"
#include "pace.h"

/* Monotonic and boottime. A realtime wheel counts elapsed time on the first. */
#define LANE_CLOCKS	2
#define SLICE_NS	(25 * NSEC_PER_USEC)
/* The interrupt's own work is unseen, and a very long slice was really preempted. */
#define UNSEEN_NS	(4 * NSEC_PER_USEC)
#define MAX_CHARGE_NS	(500 * NSEC_PER_USEC)
/* Turns found ready in one hold of a lane's lock. */
#define ADMISSIONS	16

/* A pacer's turns on one clock that were planned on one CPU, so that CPUs share no lock. */
struct tw_lane {
	/* Guards all but the constants. Taken inside a wheel's lock. */
	spinlock_t lock;
	bool running;			/* the hrtimer is left to its callback */
	s64 armed_for;
	s64 rest_until;
	struct timerqueue_head waiting;	/* by when they may run */
	struct timerqueue_head ready;	/* by deadline */
	struct hrtimer hrtimer;
	atomic_t *counted_in;		/* a CPU's busy_lanes; the callback's own */

	/* This only starts the other: slices and rests go by a clock that nobody can step. */
	struct hrtimer wall_alarm;
	s64 wall_armed_for;
	struct timerqueue_head on_wall;	/* by the wall-clock time from which they may run */

	u32 clock;
	tw_turn_fn *function;
} ____cacheline_aligned_in_smp;

struct tw_pacer {
	unsigned int cpus;
	struct tw_lane lanes[];
};

/* Lanes that rest with work left over. */
static DEFINE_PER_CPU(atomic_t, busy_lanes);

static void enqueue(struct timerqueue_head *queue, struct tw_turn *turn, s64 key)
{
	timerqueue_init(&turn->node);
	turn->node.expires = key;
	turn->queue = queue;
	timerqueue_add(queue, &turn->node);
}

static void dequeue(struct tw_turn *turn)
{
	if (turn->queue)
		timerqueue_del(turn->queue, &turn->node);
	turn->queue = NULL;
	if (turn->is_on_wall)
		timerqueue_del(&turn->lane->on_wall, &turn->wall_node);
	turn->is_on_wall = false;
}

static struct tw_turn *first_in(struct timerqueue_head *queue)
{
	struct timerqueue_node *node = timerqueue_getnext(queue);

	return node ? container_of(node, struct tw_turn, node) : NULL;
}

/* A turn whose time the wall clock has reached, or NULL. */
static struct tw_turn *first_due_on_wall(struct tw_lane *lane)
{
	struct timerqueue_node *node = timerqueue_getnext(&lane->on_wall);

	if (!node || node->expires > ktime_get_real())
		return NULL;
	return container_of(node, struct tw_turn, wall_node);
}

/* When the lane next has work, resting apart. */
static s64 next_work(struct tw_lane *lane)
{
	struct tw_turn *waiting = first_in(&lane->waiting);

	if (first_in(&lane->ready) || first_due_on_wall(lane))
		return 0;
	return waiting ? waiting->node.expires : KTIME_MAX;
}

/* Reprograms an hrtimer only if its time has moved earlier. */
static void start_by(struct hrtimer *hrtimer, s64 *armed_for, s64 when)
{
	if (when >= *armed_for)
		return;
	*armed_for = when;
	hrtimer_start(hrtimer, when, HRTIMER_MODE_ABS_SOFT);
}

static void arm(struct tw_lane *lane)
{
	struct timerqueue_node *on_wall = timerqueue_getnext(&lane->on_wall);
	s64 work;

	if (lane->running)
		return;
	work = next_work(lane);
	start_by(&lane->hrtimer, &lane->armed_for, max(work, lane->rest_until));
	/* With work at hand, the slice that does it ends here again. */
	if (on_wall && work)
		start_by(&lane->wall_alarm, &lane->wall_armed_for, on_wall->expires);
}

static enum hrtimer_restart ring_wall_alarm(struct hrtimer *alarm)
{
	struct tw_lane *lane = container_of(alarm, struct tw_lane, wall_alarm);

	spin_lock_bh(&lane->lock);
	lane->wall_armed_for = KTIME_MAX;
	arm(lane);
	spin_unlock_bh(&lane->lock);
	return HRTIMER_NORESTART;
}

static struct tw_turn *take_most_urgent(struct tw_lane *lane, s64 now)
{
	struct tw_turn *turn;
	int admitted;

	for (admitted = 0; admitted < ADMISSIONS; admitted++) {
		turn = first_in(&lane->waiting);
		if (!turn || turn->node.expires > now)
			break;
		dequeue(turn);
		enqueue(&lane->ready, turn, turn->deadline);
	}
	for (admitted = 0; admitted < ADMISSIONS && (turn = first_due_on_wall(lane)); admitted++) {
		dequeue(turn);
		enqueue(&lane->ready, turn, min(turn->deadline, now));
	}
	turn = first_in(&lane->ready);
	if (turn)
		dequeue(turn);
	return turn;
}

static void stop_being_busy(struct tw_lane *lane)
{
	if (lane->counted_in)
		atomic_dec(lane->counted_in);
	lane->counted_in = NULL;
}

/*
 * As long as it worked. With work left over, also long enough for each other
 * busy lane to work and to rest as long.
 */
static void rest(struct tw_lane *lane, s64 start, s64 now)
{
	s64 spent = min_t(s64, now - start, MAX_CHARGE_NS) + UNSEEN_NS;

	stop_being_busy(lane);
	lane->rest_until = now + spent;
	if (next_work(lane) <= now) {
		lane->counted_in = raw_cpu_ptr(&busy_lanes);
		lane->rest_until += 2 * spent * atomic_fetch_inc(lane->counted_in);
	}
}

static enum hrtimer_restart run_slice(struct hrtimer *hrtimer)
{
	struct tw_lane *lane = container_of(hrtimer, struct tw_lane, hrtimer);
	s64 start = tw_read_clock(lane->clock), now = start;
	struct tw_turn *turn;

	spin_lock_bh(&lane->lock);
	lane->running = true;
	while (now - start < SLICE_NS && (turn = take_most_urgent(lane, now))) {
		atomic_inc(&turn->runs);
		spin_unlock_bh(&lane->lock);
		lane->function(turn);
		atomic_dec_return_release(&turn->runs);
		now = tw_read_clock(lane->clock);
		spin_lock_bh(&lane->lock);
	}
	rest(lane, start, now);
	lane->running = false;
	lane->armed_for = KTIME_MAX;
	arm(lane);
	spin_unlock_bh(&lane->lock);
	return HRTIMER_NORESTART;
}

/* A turn that has been taken to run still runs. */
void tw_pace_cancel(struct tw_turn *turn)
{
	if (!turn->lane)
		return;
	spin_lock_bh(&turn->lane->lock);
	dequeue(turn);
	spin_unlock_bh(&turn->lane->lock);
}

/*
 * For a turn that is cancelled for good. It sleeps, as on PREEMPT_RT it may have
 * preempted the very run that it waits for.
 */
void tw_pace_await(struct tw_turn *turn)
{
	while (atomic_read_acquire(&turn->runs))
		usleep_range(10, 50);
}

void tw_pace_schedule(struct tw_pacer *pacer, struct tw_turn *turn, u32 clock, s64 when,
		      s64 deadline, s64 wall_when)
{
	unsigned int cpu = raw_smp_processor_id() % pacer->cpus;
	struct tw_lane *lane = &pacer->lanes[cpu * LANE_CLOCKS + clock % LANE_CLOCKS];

	if (turn->lane != lane)
		tw_pace_cancel(turn);
	turn->lane = lane;

	spin_lock_bh(&lane->lock);
	dequeue(turn);
	turn->deadline = deadline;
	enqueue(&lane->waiting, turn, when);
	turn->is_on_wall = wall_when != KTIME_MAX;
	if (turn->is_on_wall) {
		timerqueue_init(&turn->wall_node);
		turn->wall_node.expires = wall_when;
		timerqueue_add(&lane->on_wall, &turn->wall_node);
	}
	arm(lane);
	spin_unlock_bh(&lane->lock);
}

static size_t pacer_bytes(unsigned int cpus)
{
	return sizeof(struct tw_pacer) + sizeof(struct tw_lane) * cpus * LANE_CLOCKS;
}

/* For wheels that may be busy on @cpus CPUs at once. NULL if there is no memory. */
struct tw_pacer *tw_pacer_new(unsigned int cpus, tw_turn_fn *function)
{
	struct tw_pacer *pacer;
	unsigned int i;

	pacer = tw_alloc(pacer_bytes(cpus), GFP_TIMEWHEEL | __GFP_ZERO);
	if (!pacer)
		return NULL;
	pacer->cpus = cpus;
	for (i = 0; i < cpus * LANE_CLOCKS; i++) {
		struct tw_lane *lane = &pacer->lanes[i];

		spin_lock_init(&lane->lock);
		timerqueue_init_head(&lane->waiting);
		timerqueue_init_head(&lane->ready);
		timerqueue_init_head(&lane->on_wall);
		lane->armed_for = KTIME_MAX;
		lane->wall_armed_for = KTIME_MAX;
		lane->clock = i % LANE_CLOCKS;
		lane->function = function;
		hrtimer_setup(&lane->hrtimer, run_slice,
			      lane->clock == TIMEWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME :
									CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_SOFT);
		hrtimer_setup(&lane->wall_alarm, ring_wall_alarm, CLOCK_REALTIME,
			      HRTIMER_MODE_ABS_SOFT);
	}
	return pacer;
}

/* Once every turn is cancelled for good. Waits for those that still run. */
void tw_pacer_free(struct tw_pacer *pacer)
{
	unsigned int i;

	if (!pacer)
		return;
	for (i = 0; i < pacer->cpus * LANE_CLOCKS; i++) {
		hrtimer_cancel(&pacer->lanes[i].wall_alarm);
		hrtimer_cancel(&pacer->lanes[i].hrtimer);
		stop_being_busy(&pacer->lanes[i]);
	}
	tw_free(pacer, pacer_bytes(pacer->cpus));
}
