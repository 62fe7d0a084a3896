/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What becomes of a timer once its event is dealt with: by delivery, or with a lease by the ack. */
#ifndef TIMEWHEEL_OCCURRENCE_H
#define TIMEWHEEL_OCCURRENCE_H

#include "feed.h"
#include "removal.h"
#include "series.h"
#include "waiting.h"

/*
 * Ends an occurrence of @periods grid points: a one-shot timer goes for good. @link is the
 * one in the index that holds it, or NULL if the caller has not been that way.
 */
static __always_inline void tw_occurrence_finish(struct tw_engine *engine, struct tw_timer *timer,
						 u32 *link, u64 periods, u32 cause)
{
	tw_feed_note_fate(engine, TIMEWHEEL_FATE_DONE, timer);
	tw_failure_forget(engine, timer);
	if (!tw_timer_repeats(timer) || engine->is_relayed) {
		tw_feed_note(engine, cause, TIMEWHEEL_CHANGE_GONE, timer);
		tw_timer_remove(engine, timer, link ?: tw_timer_link(engine, timer));
		return;
	}
	tw_timer_forget_try(timer);
	tw_timer_forget_lapse(engine, timer);
	if (tw_timer_is(timer, TW_EXTRA)) {
		tw_wait_after_extra(engine, timer);
	} else if (tw_timer_is(timer, TW_SERIES)) {
		tw_series_go_on(engine, timer);
	} else if (tw_timer_is(timer, TW_WALL)) {
		timer->deadline = tw_wall_after_periods(timer, periods);
		tw_wall_schedule(engine, timer, timer->deadline,
				 tw_timer_unschedule(engine, timer));
	} else {
		timer->deadline += periods * timer->period;
		tw_timer_schedule(engine, timer, timer->deadline,
				  tw_timer_unschedule(engine, timer));
	}
	tw_feed_note(engine, cause, 0, timer);
}

#endif
