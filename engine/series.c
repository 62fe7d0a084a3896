// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "feed.h"
#include "removal.h"
#include "series.h"

/* The longest that a reader who may not write can have an open series wait. */
#define ASK_AGAIN_NS	(60LL * NSEC_PER_SEC)

static void store(struct tw_timer *timer, const struct timewheel_series *series)
{
	memcpy(tw_body_end(timer->body), series, sizeof(*series));
	timer->deadline = series->first_ns;
}

/* Where its body keeps the first occurrence after an abandoned event, with no alignment. */
static char *sequel_of(const struct tw_timer *timer)
{
	return tw_body_end(timer->body) + sizeof(struct timewheel_series) +
	       tw_series_of(timer).rule_size;
}

/* Whether it is a living series with the same rule. */
bool tw_series_is_running(const struct tw_timer *timer, const struct tw_request *request)
{
	const struct timewheel_series *asked = request->series;

	return timer && tw_timer_is(timer, TW_SERIES) && !tw_timer_is(timer, TW_DEAD) &&
	       tw_series_of(timer).rule_size == asked->rule_size &&
	       !memcmp(tw_body_end(timer->body) + sizeof(*asked), asked + 1, asked->rule_size);
}

/* Changes only its data and payload, once tw_body_check_room() has agreed. */
void tw_series_replace_body(struct tw_engine *engine, struct tw_timer *timer,
			    struct tw_request *request)
{
	struct timewheel_series series = tw_series_of(timer);
	s64 sequel;

	memcpy(&sequel, sequel_of(timer), sizeof(sequel));
	timer->body = tw_body_store(engine, timer, request, tw_body_shape_for(request, false));
	store(timer, &series);
	memcpy(sequel_of(timer), &sequel, sizeof(sequel));
}

static void wait_for_due(struct tw_engine *engine, struct tw_timer *timer,
			 const struct timewheel_series *series)
{
	store(timer, series);
	tw_wall_schedule(engine, timer, series->due_ns, tw_timer_unschedule(engine, timer));
}

/* For a due timer. If not, its event is right, and delivering it leaves the series going. */
bool tw_series_needs_plan(const struct tw_engine *engine, const struct tw_timer *timer,
			  const void *reader)
{
	const struct tw_private_plan *private = &engine->private_plan;
	struct timewheel_series series = tw_series_of(timer);

	if (tw_timer_is(timer, TW_TRIED | TW_EXTRA))
		return false;
	if (series.flags == TIMEWHEEL_SERIES_OPEN ||
	    (private->reader && private->reader != reader && private->id == timer->node.id))
		return true;
	return !series.flags && series.next_ns <= tw_wall_now(engine);
}

/*
 * Any reader may plan, so a plan counts only for an event that is due and lacks one, and
 * cannot put that off. A series only moves on: a plan that would take it back is too old.
 */
int tw_series_plan(struct tw_engine *engine, struct tw_timer *timer,
		   const struct tw_request *request)
{
	const void *mere_reader = request->mere_reader;
	struct timewheel_series old, plan;
	u64 id = request->plain.id;

	if (!request->series || request->series->flags == TIMEWHEEL_SERIES_OPEN ||
	    request->plain.data || request->plain.flags != TIMEWHEEL_WALL_CLOCK)
		return -EINVAL;
	if (!tw_series_is_running(timer, request) || !tw_timer_is_due(engine, timer) ||
	    !tw_series_needs_plan(engine, timer, mere_reader) ||
	    (mere_reader && tw_timer_ref(engine, timer) != engine->rings->due.first))
		return 0;
	old = tw_series_of(timer);
	plan = *request->series;
	if (plan.first_ns < old.first_ns ||
	    plan.due_ns < (old.flags == TIMEWHEEL_SERIES_OPEN ? old.next_ns : old.due_ns))
		return 0;
	if (plan.due_ns <= max(old.due_ns, tw_wall_now(engine))) {
		store(timer, &plan);
		if (mere_reader || engine->private_plan.id == id)
			engine->private_plan = (struct tw_private_plan){ mere_reader, id };
	} else if (old.flags != TIMEWHEEL_SERIES_OPEN) {
		return 0;
	} else if (mere_reader) {
		s64 when = min_t(s64, plan.due_ns, tw_wall_now(engine) + ASK_AGAIN_NS);

		tw_wall_schedule(engine, timer, when, tw_timer_unschedule(engine, timer));
	} else {
		wait_for_due(engine, timer, &plan);
	}
	tw_feed_note(engine, TIMEWHEEL_OP_PLAN, 0, timer);
	return 0;
}

static bool knows_next(const struct timewheel_series *series)
{
	return !series->flags && series->next_ns;
}

/* It dies, but so that a reader who knows the rule can go on after @moment if it is revived. */
static void run_out(struct tw_engine *engine, struct tw_timer *timer,
		    struct timewheel_series *series, s64 moment)
{
	series->flags = TIMEWHEEL_SERIES_OPEN;
	series->next_ns = max(series->due_ns, moment);
	store(timer, series);
	tw_timer_die(engine, timer, engine->now, 0);
}

/* Its event has been dealt with. */
void tw_series_go_on(struct tw_engine *engine, struct tw_timer *timer)
{
	struct timewheel_series series = tw_series_of(timer);

	if (!knows_next(&series)) {
		series.due_ns = max(series.due_ns, series.next_ns);
		series.first_ns = series.due_ns;
		series.count = 0;
		run_out(engine, timer, &series, 0);
		return;
	}
	wait_for_due(engine, timer, &(struct timewheel_series){
		series.next_ns, series.next_ns, .count = 1, .rule_size = series.rule_size
	});
}

/* Its event joins that of the first occurrence after @moment, on the engine's clock. */
void tw_series_abandon(struct tw_engine *engine, struct tw_timer *timer, s64 moment)
{
	struct timewheel_series series = tw_series_of(timer);

	moment += engine->wall_offset;
	if (!knows_next(&series)) {
		run_out(engine, timer, &series, moment);
		return;
	}
	memcpy(sequel_of(timer), &series.next_ns, sizeof(series.next_ns));
	series.count++;
	series.due_ns = series.next_ns;
	series.next_ns = 0;
	if (series.due_ns <= moment) {
		series.flags = TIMEWHEEL_SERIES_OPEN;
		series.next_ns = moment;
	}
	wait_for_due(engine, timer, &series);
}

/* Takes the @count occurrences that were abandoned out of its next event: they were done. */
void tw_series_discount(struct tw_timer *timer, u64 count)
{
	struct timewheel_series series = tw_series_of(timer);

	series.count = series.count > count ? series.count - count : 1;
	memcpy(&series.first_ns, sequel_of(timer), sizeof(series.first_ns));
	store(timer, &series);
}
