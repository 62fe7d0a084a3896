// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "leases.h"
#include "occurrence.h"
#include "throttle.h"
#include "trace.h"

/* Of ending one lease, against a turn's budget. */
#define RUN_OUT_COST	14
#define FED_RUN_OUT_COST 40

static bool is_out_of_attempts(const struct tw_engine *engine, const struct tw_timer *timer)
{
	return engine->terms.attempts && timer->node.attempt >= engine->terms.attempts;
}

/* For a timer that a reader has had. @moment may have passed. */
static void give_up_at(struct tw_engine *engine, struct tw_timer *timer, s64 moment,
		       unsigned int kept)
{
	u64 periods = tw_timer_periods_tried(timer);

	trace_timewheel_give_up(engine, timer);
	if (tw_timer_is(timer, TW_EXTRA)) {
		tw_wait_after_extra(engine, timer);
		periods = 0;
	} else if (timer->period) {
		tw_wait_for_period_after(engine, timer, moment, periods);
	} else if (tw_timer_is(timer, TW_SERIES)) {
		periods = tw_series_of(timer).count ?: 1;
		tw_series_abandon(engine, timer, moment);
	} else {
		tw_timer_die(engine, timer, moment, kept);
		return;
	}
	engine->counters.abandoned++;
	/* The receipt ends here if a late ack could not take out all that it stands for. */
	timer->node.lapsed = kept & TW_HAS_RECEIPT && periods <= U32_MAX ? periods : 0;
}

static void give_up(struct tw_engine *engine, struct tw_timer *timer, unsigned int kept)
{
	give_up_at(engine, timer, engine->now, kept);
}

static __always_inline void add_to_lease_rings(struct tw_engine *engine, struct tw_timer *timer,
					       u64 tick, unsigned int flags)
{
	struct tw_rings *rings = engine->lease_rings;

	/* While they are empty, no turn moves their hand. */
	if (!tw_leases_may_run_out(engine))
		tw_rings_turn(rings, engine->now_tick, 1);
	tw_timer_add(engine, rings, timer, tick, flags | TW_IN_LEASE);
	tw_running_add(engine, timer);
	/* The engine's plan covers both sets of rings, and looks at one flag. */
	if (rings->sooner) {
		engine->has_more_work = true;
		engine->rings->sooner = true;
		rings->sooner = false;
	}
}

/* Keeps a new timer from readers until @tick, when the lease of the one that it replaced ends. */
void tw_lease_hold_back(struct tw_engine *engine, struct tw_timer *timer, u64 tick)
{
	unsigned int tried = timer->entry.flags & TW_TRIED;

	add_to_lease_rings(engine, timer, tick, tw_timer_unschedule(engine, timer) | tried);
}

static void stop_holding_back(struct tw_engine *engine, struct tw_timer *timer)
{
	u64 tick = min_t(u64, timer->entry.tick, engine->now_tick);
	unsigned int tried = timer->entry.flags & TW_TRIED;
	u32 lapsed = tw_timer_lapsed(engine, timer);
	bool ran_out = tick == timer->entry.tick;

	if (lapsed && timer->period) {
		s64 moment = ran_out ? tw_engine_time_of(engine, tick) : engine->now;

		tw_wait_for_period_after(engine, timer, moment, lapsed);
	} else if (ran_out && !tw_timer_is(timer, TW_WALL | TW_EXTRA)) {
		/* As if the turn had come on time, so that events keep their order. */
		if (timer->deadline > 0)
			tick = max(tick, tw_tick_ending_after(engine, timer->deadline));
		tw_timer_add(engine, engine->rings, timer, tick,
			     tw_timer_unschedule(engine, timer) | tried);
	} else {
		tw_wait_for_deadline(engine, timer, TW_LONG_AGO, tried);
	}
}

/* The attempt has failed, but its receipt holds: the worker may only be slow. */
static void run_out(struct tw_engine *engine, struct tw_timer *timer)
{
	const unsigned int kept = TW_TRIED | TW_HAS_RECEIPT;
	u64 tick = timer->entry.tick;

	tw_feed_note_fate(engine, TIMEWHEEL_FATE_FAILED, timer);
	tw_failure_note(engine, timer, NULL);
	if (is_out_of_attempts(engine, timer))
		give_up_at(engine, timer, tw_engine_time_of(engine, tick), kept);
	else
		tw_timer_add(engine, engine->rings, timer, tick,
			     tw_timer_unschedule(engine, timer) | kept);
}

static __always_inline void lease_until(struct tw_engine *engine, struct tw_timer *timer, s64 when)
{
	add_to_lease_rings(engine, timer, tw_tick_for(engine, when),
			   tw_timer_unschedule(engine, timer) | TW_TRIED | TW_HAS_RECEIPT);
	if (when <= engine->now)
		run_out(engine, timer);
}

/* For a due timer that has just reached a reader. */
void tw_lease_grant(struct tw_engine *engine, struct tw_timer *timer, u64 periods, u32 attempt)
{
	engine->last_receipt = tw_next_receipt(engine);
	tw_timer_note_try(timer, engine->last_receipt, periods, attempt);
	engine->counters.redelivered += attempt > 1;
	lease_until(engine, timer, engine->now + engine->terms.lease_ns);
	tw_feed_note(engine, TIMEWHEEL_CAUSE_DELIVERY, 0, timer);
}

/* A relay gives a timer to the wheel for one attempt, and learns from the feed how that ended. */
static void note_change(struct tw_engine *engine, u32 cause, struct tw_timer *timer)
{
	tw_feed_note(engine, cause, 0, timer);
	if (engine->is_relayed && !tw_timer_is(timer, TW_IN_LEASE))
		tw_timer_remove(engine, timer, tw_timer_link(engine, timer));
}

static void end_lease(struct tw_engine *engine, struct tw_timer *timer)
{
	if (!tw_timer_is_held_back(timer)) {
		run_out(engine, timer);
	} else if (tw_timer_lapsed(engine, timer)) {
		stop_holding_back(engine, timer);
	} else {
		tw_feed_note_replaced(engine, TIMEWHEEL_FATE_FAILED, timer, NULL);
		stop_holding_back(engine, timer);
		if (!engine->saves_leases)
			return;
	}
	note_change(engine, TIMEWHEEL_CAUSE_LEASE_END, timer);
}

/* Turns the lease rings, and ends the leases that fall due there. Returns the budget left. */
int tw_leases_run_out(struct tw_engine *engine, int budget)
{
	struct tw_rings *rings = engine->lease_rings;
	int share = budget / 3, left = share;

	budget -= rings->next <= engine->now_tick ? share : 0;
	tw_rings_turn(rings, engine->now_tick, share);
	while (left > 0 && rings->due.first) {
		end_lease(engine, tw_timer_at(engine, rings->due.first));
		left -= engine->feed ? FED_RUN_OUT_COST : RUN_OUT_COST;
	}
	return budget - (share - max(left, 0));
}

/* Only to spread retries, so it need not be hard to predict. */
static u64 random_below(struct tw_engine *engine, u64 limit)
{
	u64 mixed = engine->jitter += GOLDEN_RATIO_64;

	mixed = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64;
	mixed = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64;
	return mixed - div64_u64(mixed, limit) * limit;
}

static s64 end_of_backoff(struct tw_engine *engine, const struct tw_timer *timer)
{
	unsigned int doublings = min(timer->node.attempt - 1, 63U);
	u64 first = engine->terms.backoff_ns, wait = engine->settings.backoff_max_ns;

	if (!first)
		return tw_timer_tick_end(engine, timer);
	if (first <= wait >> doublings)
		wait = first << doublings;
	return engine->now + wait - random_below(engine, wait / 2 + 1);
}

static void wait_to_retry(struct tw_engine *engine, struct tw_timer *timer, s64 when)
{
	tw_timer_schedule(engine, timer, when, tw_timer_unschedule(engine, timer) | TW_TRIED);
	trace_timewheel_retry(engine, timer);
}

static void try_again_at(struct tw_engine *engine, struct tw_timer *timer, s64 when)
{
	if (is_out_of_attempts(engine, timer))
		give_up(engine, timer, TW_TRIED);
	else
		wait_to_retry(engine, timer, when);
}

static __always_inline int check_settlement(const struct timewheel_request *request, u16 op)
{
	bool has_default = op == TIMEWHEEL_OP_EXTEND || op == TIMEWHEEL_OP_RETRY;
	bool has_delay = (has_default || op == TIMEWHEEL_OP_SNOOZE) &&
			 !(request->flags & TIMEWHEEL_DEFAULT_DELAY);

	if (request->flags & ~(TIMEWHEEL_EXISTING | (has_default ? TIMEWHEEL_DEFAULT_DELAY : 0)) ||
	    request->period_ns || (request->when_ns && !has_delay))
		return -EINVAL;
	return request->when_ns > TIMEWHEEL_HORIZON_NS ? -ERANGE : 0;
}

/* The answer is for the timer that this one replaced, so it only says how long this one waits. */
static void settle_for_replaced(struct tw_engine *engine, struct tw_timer *timer, u16 op, s64 when)
{
	if (op == TIMEWHEEL_OP_EXTEND && when > engine->now)
		tw_lease_hold_back(engine, timer, tw_tick_for(engine, when));
	else
		stop_holding_back(engine, timer);
}

static void discount(struct tw_timer *timer, u64 periods)
{
	if (tw_timer_is(timer, TW_SERIES))
		tw_series_discount(timer, periods);
	else if (tw_timer_is(timer, TW_WALL))
		timer->deadline = tw_wall_after_periods(timer, periods);
	else
		timer->deadline += periods * timer->period;
}

/* The occurrence was given up when its lease ran out. An ack takes it out of the next event. */
static void settle_late(struct tw_engine *engine, struct tw_timer *timer, u16 op, s64 when)
{
	if (op == TIMEWHEEL_OP_EXTEND) {
		settle_for_replaced(engine, timer, op, when);
		return;
	}
	if (op == TIMEWHEEL_OP_ACK)
		discount(timer, timer->node.lapsed);
	if (op == TIMEWHEEL_OP_ACK || op == TIMEWHEEL_OP_SNOOZE)
		tw_wait_for_deadline(engine, timer, op == TIMEWHEEL_OP_ACK ? TW_LONG_AGO : when, 0);
	else if (tw_timer_is_held_back(timer))
		stop_holding_back(engine, timer);
	timer->node.lapsed = 0;
}

static __always_inline bool has_receipt(const struct tw_engine *engine,
					const struct tw_timer *timer, u64 receipt)
{
	return (tw_timer_is(timer, TW_HAS_RECEIPT | TW_IN_LEASE) ||
		tw_timer_lapsed(engine, timer)) && timer->lease->receipt == receipt;
}

static __always_inline bool may_settle(const struct tw_engine *engine, const struct tw_timer *timer,
				       u16 op, u64 receipt)
{
	if (!timer || !has_receipt(engine, timer, receipt))
		return false;
	/* A lease that has run out has given up its place under max_running. */
	return op != TIMEWHEEL_OP_EXTEND || tw_timer_is(timer, TW_IN_LEASE) ||
	       tw_throttle_has_room_to_run(engine);
}

/* 0 for an answer that leaves the attempt open, or undoes it. */
static u32 outcome_of(u16 op)
{
	if (op == TIMEWHEEL_OP_RETRY || op == TIMEWHEEL_OP_BURY)
		return TIMEWHEEL_FATE_FAILED;
	return op == TIMEWHEEL_OP_ACK ? TIMEWHEEL_FATE_DONE : 0;
}

static void note_outcome(struct tw_engine *engine, struct tw_timer *timer, u32 outcome,
			 struct tw_request *full)
{
	if (!outcome)
		return;
	tw_feed_note_fate(engine, outcome, timer);
	if (outcome == TIMEWHEEL_FATE_DONE)
		tw_failure_forget(engine, timer);
	else
		tw_failure_note(engine, timer, full ?: &(struct tw_request){});
}

/* @op repeats that of @request, so that a caller who knows it can give a constant. */
static __always_inline int settle(struct tw_engine *engine, struct tw_timer *timer, u32 *link,
				  const struct timewheel_request *request, u16 op,
				  struct tw_request *full)
{
	bool by_default = request->flags & TIMEWHEEL_DEFAULT_DELAY;
	s64 when = engine->now + request->when_ns;
	u32 outcome = outcome_of(op);
	int err = check_settlement(request, op);

	if (err)
		return err;
	if (!may_settle(engine, timer, op, request->data))
		return request->flags & TIMEWHEEL_EXISTING ? -ENOENT : 0;

	engine->counters.acked += op == TIMEWHEEL_OP_ACK;
	engine->counters.retried += op == TIMEWHEEL_OP_RETRY;
	if (op == TIMEWHEEL_OP_EXTEND && by_default)
		when += engine->terms.lease_ns;
	if (tw_timer_lapsed(engine, timer)) {
		note_outcome(engine, timer, outcome, full);
		settle_late(engine, timer, op, when);
		tw_feed_note(engine, op, 0, timer);
		return 0;
	}
	if (tw_timer_is_held_back(timer)) {
		if (outcome)
			tw_feed_note_replaced(engine, outcome, timer,
					      full ?: &(struct tw_request){});
		settle_for_replaced(engine, timer, op, when);
		if (engine->saves_leases)
			tw_feed_note(engine, op, 0, timer);
		return 0;
	}
	if (op == TIMEWHEEL_OP_ACK) {
		tw_occurrence_finish(engine, timer, link, tw_timer_periods_tried(timer), op);
		return 0;
	}

	note_outcome(engine, timer, outcome, full);
	switch (op) {
	case TIMEWHEEL_OP_EXTEND:
		lease_until(engine, timer, when);
		break;
	case TIMEWHEEL_OP_RETRY:
		try_again_at(engine, timer, by_default ? end_of_backoff(engine, timer) : when);
		break;
	case TIMEWHEEL_OP_SNOOZE:
		timer->node.attempt--;
		wait_to_retry(engine, timer, when);
		break;
	default:
		give_up(engine, timer, TW_TRIED);
	}
	note_change(engine, op, timer);
	return 0;
}

/* The requests that have a receipt. @full is NULL for a plain record. */
int tw_lease_settle(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request, struct tw_request *full)
{
	return settle(engine, timer, NULL, request, request->op, full);
}

/* The same for an ack, from a caller who has found the @link in the index that holds @timer. */
int tw_lease_ack(struct tw_engine *engine, struct tw_timer *timer, u32 *link,
		 struct tw_request *request)
{
	return settle(engine, timer, link, &request->plain, TIMEWHEEL_OP_ACK, request);
}

int tw_lease_revive(struct tw_engine *engine, struct tw_timer *timer,
		    const struct timewheel_request *request)
{
	if (request->flags & ~TIMEWHEEL_EXISTING ||
	    request->when_ns || request->period_ns || request->data)
		return -EINVAL;
	if (!timer || !tw_timer_is(timer, TW_DEAD))
		return request->flags ? -ENOENT : 0;
	tw_wait_for_deadline(engine, timer, TW_LONG_AGO, 0);
	tw_timer_forget_lapse(engine, timer);
	tw_feed_note(engine, TIMEWHEEL_OP_REVIVE, 0, timer);
	return 0;
}

/* Gives a timer that has just been set the history in @request. */
void tw_lease_restore(struct tw_engine *engine, struct tw_timer *timer, s64 due,
		      struct tw_request *request)
{
	u64 lease_end = tw_lease_running_until(engine, timer);
	bool tried = request->count && engine->terms.lease_ns;
	bool dead = request->state == TIMEWHEEL_STATE_DEAD, runs_out;

	if (request->marks & TIMEWHEEL_RECORD_FAILED && engine->terms.lease_ns)
		tw_failure_note(engine, timer, request);
	if (request->marks & TIMEWHEEL_RECORD_EXTRA)
		timer->entry.flags |= TW_EXTRA;
	if (tried) {
		/* More than have passed would let an ack push the deadline out of range. */
		u64 passed = tw_timer_periods_until(engine, timer, engine->now);

		passed = min(passed, request->count);
		tw_timer_note_try(timer, lease_end ? timer->lease->receipt : 0, passed,
				  request->attempt);
	}
	tw_wait_for_deadline(engine, timer, due, tried ? TW_TRIED : 0);
	if (engine->is_relayed)
		return;
	/* The default limit kills no restored timer: its own wheel may have had none. */
	runs_out = !dead && tried && engine->settings.lease_ns && is_out_of_attempts(engine, timer);
	if (dead) {
		tw_timer_die(engine, timer, engine->now, TW_TRIED);
	} else if (runs_out) {
		tw_feed_note_fate(engine, TIMEWHEEL_FATE_FAILED, timer);
		if (!tw_timer_has_failed(engine, timer))
			tw_failure_note(engine, timer, NULL);
		give_up(engine, timer, TW_TRIED);
	}
	if (lease_end && !tw_timer_is(timer, TW_DEAD))
		tw_lease_hold_back(engine, timer, lease_end);
	/* A keeper need not hear what it has just said. */
	if (runs_out || !request->from_keeper || !tw_engine_is_restoring(engine))
		tw_feed_note(engine, TIMEWHEEL_OP_RESTORE, TIMEWHEEL_CHANGE_WHOLE, timer);
}

/*
 * Gives a timer that has just been restored a lease that an earlier engine granted. If that
 * was its own, the timer was restored as it had been before that attempt.
 */
void tw_lease_resume(struct tw_engine *engine, struct tw_timer *timer, u64 receipt, s64 until)
{
	if (tw_timer_is(timer, TW_DEAD))
		return;
	engine->running->inherited_at = engine->running->inherited_at ?: engine->now;
	timer->lease->receipt = receipt;
	if (!tw_timer_is(timer, TW_TRIED)) {
		tw_lease_hold_back(engine, timer, tw_tick_for(engine, until));
		return;
	}
	timer->node.attempt++;
	lease_until(engine, timer, until);
}
