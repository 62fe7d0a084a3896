// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "feed.h"
#include "removal.h"
#include "waiting.h"

/* For its deadline, or for @due on the engine's clock if that is later. It gets the flags @kept. */
void tw_wait_for_deadline(struct tw_engine *engine, struct tw_timer *timer, s64 due,
			  unsigned int kept)
{
	unsigned int flags = tw_timer_unschedule(engine, timer) | kept;

	if (flags & TW_EXTRA)
		tw_timer_schedule(engine, timer, due, flags);
	else if (flags & TW_SERIES && !(flags & TW_TRIED))
		tw_wall_schedule(engine, timer, tw_series_of(timer).due_ns, flags);
	else if (flags & TW_WALL)
		tw_wall_schedule(engine, timer, max(due + engine->wall_offset, timer->deadline),
				 flags);
	else
		tw_timer_schedule(engine, timer, max(due, timer->deadline), flags);
}

/*
 * A periodic timer keeps its deadline, so that the next event counts this occurrence
 * too. That is after @moment, and after this one even if the clock has gone back.
 */
void tw_wait_for_period_after(struct tw_engine *engine, struct tw_timer *timer, s64 moment,
			      u64 periods_tried)
{
	u64 periods = max(tw_timer_periods_until(engine, timer, moment), periods_tried);
	unsigned int flags = tw_timer_unschedule(engine, timer);
	s64 next = timer->deadline + periods * tw_timer_period(timer);

	tw_timer_forget_try(timer);
	if (flags & TW_WALL)
		tw_wall_schedule(engine, timer, tw_wall_after_periods(timer, periods), flags);
	else
		tw_timer_add(engine, engine->rings, timer, tw_tick_ending_after(engine, next),
			     flags);
}

/* However an extra occurrence ends, the schedule goes on as if there had been none. */
void tw_wait_after_extra(struct tw_engine *engine, struct tw_timer *timer)
{
	tw_timer_forget_try(timer);
	tw_timer_forget_lapse(engine, timer);
	timer->entry.flags &= ~TW_EXTRA;
	tw_wait_for_deadline(engine, timer, TW_LONG_AGO, 0);
}

static int check_waits(const struct tw_timer *timer, const struct timewheel_request *request)
{
	if (!timer)
		return request->flags & TIMEWHEEL_EXISTING ? -ENOENT : 0;
	if (tw_timer_is(timer, TW_DEAD | TW_IN_LEASE) && !tw_timer_is_held_back(timer))
		return -EBUSY;
	return 0;
}

/*
 * One that is held back gets there when that ends. A move voids the receipt of a lease that
 * ran out, since a late retry would bring the timer before its new deadline.
 */
static void wait_only_for_deadline(struct tw_engine *engine, struct tw_timer *timer, u32 cause)
{
	unsigned int tried = timer->entry.flags & TW_TRIED;

	if (!tw_timer_is_held_back(timer)) {
		/* After a step back, the deadline of what has been tried may lie ahead again. */
		if (tried && cause == TIMEWHEEL_OP_RUN_NOW)
			tw_timer_schedule(engine, timer, engine->now,
					  tw_timer_unschedule(engine, timer) | tried);
		else
			tw_wait_for_deadline(engine, timer, TW_LONG_AGO, tried);
	}
	tw_feed_note(engine, cause, 0, timer);
}

int tw_move_check(const struct tw_timer *timer, const struct timewheel_request *request)
{
	return timer && tw_timer_repeats(timer) ? -EDOM : check_waits(timer, request);
}

/* @flags is TW_WALL or 0. */
void tw_move(struct tw_engine *engine, struct tw_timer *timer, s64 when, unsigned int flags)
{
	timer->deadline = when;
	timer->entry.flags = (timer->entry.flags & ~TW_WALL) | flags;
	wait_only_for_deadline(engine, timer, TIMEWHEEL_OP_MOVE);
}

int tw_run_now(struct tw_engine *engine, struct tw_timer *timer,
	       const struct timewheel_request *request)
{
	bool is_ahead;
	int err;

	if (request->flags & ~TIMEWHEEL_EXISTING ||
	    request->when_ns || request->period_ns || request->data)
		return -EINVAL;
	err = check_waits(timer, request);
	if (err || !timer || tw_timer_is_due(engine, timer))
		return err;

	/* If not, it only waits after a failure, and what it has missed is to run. */
	is_ahead = tw_timer_deadline(engine, timer) > engine->now;
	if (is_ahead && !tw_timer_repeats(timer)) {
		timer->deadline = engine->now;
		timer->entry.flags &= ~TW_WALL;
	} else if ((is_ahead || tw_timer_is(timer, TW_SERIES)) && !tw_timer_is(timer, TW_TRIED)) {
		timer->entry.flags |= TW_EXTRA;
	}
	/* The receipt of an occurrence that lapsed would now be taken for this one's. */
	if (tw_timer_lapsed(engine, timer))
		tw_timer_forget_lapse(engine, timer);
	wait_only_for_deadline(engine, timer, TIMEWHEEL_OP_RUN_NOW);
	return 0;
}
