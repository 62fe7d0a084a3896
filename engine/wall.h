/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Deadlines on the wall clock. The engine's own clock counts elapsed time on every
 * wheel. With the first such deadline it gets rings of wall-clock ticks besides, whose
 * timers join the due list when the wall clock reaches them.
 */
#ifndef TIMEWHEEL_WALL_H
#define TIMEWHEEL_WALL_H

#include "timer.h"

/*
 * A hand never goes back, so after a step back it waits for the clock. Only a
 * timer set for a tick that it has passed makes it begin again: all timers then
 * go to a list, and from there into the rings a few at a time.
 */
struct tw_wall {
	struct tw_rings *rings;
	u64 reached;		/* the latest tick that the clock has shown the hand */
	u64 seen;		/* the tick that it showed at the last turn */
	u64 recheck_cursor;	/* in the pool, while the engine rechecks what is due */
	bool has_made_due;	/* a timer, since the due list was last empty */
	bool must_rewind;
	struct tw_list unsorted;
};

size_t tw_wall_bytes(const struct tw_engine *engine);
int tw_wall_need(struct tw_engine *engine, s64 wall_offset);
void tw_wall_give_memory(struct tw_engine *engine, void *memory);
struct tw_list *tw_wall_list_of(const struct tw_engine *engine, const struct tw_timer *timer);
void tw_wall_unschedule(struct tw_engine *engine, struct tw_timer *timer);
bool tw_wall_is_behind(const struct tw_engine *engine);
void tw_wall_turn(struct tw_engine *engine, int budget);
void tw_wall_plan(const struct tw_engine *engine, struct tw_plan *plan);

/* As tw_timer_schedule(), for a wall-clock time. */
void tw_wall_schedule(struct tw_engine *engine, struct tw_timer *timer, s64 when,
		      unsigned int flags);
s64 tw_wall_after_periods(const struct tw_timer *timer, u64 periods);

static inline s64 tw_wall_now(const struct tw_engine *engine)
{
	return engine->now + engine->wall_offset;
}

#endif
