/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Taking a timer off its list, wherever that is: to schedule it anew, to die, or for good. */
#ifndef TIMEWHEEL_REMOVAL_H
#define TIMEWHEEL_REMOVAL_H

#include "bodies.h"
#include "failures.h"
#include "running.h"
#include "wall.h"

/* Takes a timer from wherever it is, which voids its receipt. Returns its TW_CONTENTS. */
static __always_inline unsigned int tw_timer_unschedule(struct tw_engine *engine,
							struct tw_timer *timer)
{
	unsigned int flags = timer->entry.flags;

	if (likely(!flags)) {
		tw_rings_del(engine->rings, &engine->refs, &timer->entry);
		return 0;
	}
	if (flags & TW_DEAD) {
		engine->counters.dead--;
	} else if (flags & TW_ON_WALL) {
		tw_wall_unschedule(engine, timer);
	} else {
		if (flags & TW_IN_LEASE)
			tw_running_remove(engine, timer);
		tw_rings_del(flags & TW_IN_LEASE ? engine->lease_rings : engine->rings,
			     &engine->refs, &timer->entry);
	}
	return flags & TW_CONTENTS;
}

/* Makes it dead as of @moment. It keeps its TW_CONTENTS, and those of its flags in @kept. */
static inline void tw_timer_die(struct tw_engine *engine, struct tw_timer *timer, s64 moment,
				unsigned int kept)
{
	kept &= timer->entry.flags;
	kept |= tw_timer_unschedule(engine, timer);
	timer->entry = (struct tw_entry){
		.flags = kept | TW_DEAD,
		.tick = div64_u64(moment, engine->settings.tick_ns),
	};
	engine->counters.dead++;
}

/* For a timer that is on no list and has no body. @link, in the index, holds its reference. */
static __always_inline void tw_timer_free(struct tw_engine *engine, struct tw_timer *timer,
					  u32 *link)
{
	u32 ref = *link;
	void *block;

	tw_index_remove(&engine->index, link, &timer->node);
	block = tw_pool_free(&engine->pool, timer, ref);
	if (block)
		tw_engine_spend_block(engine, block);
}

static __always_inline void tw_timer_remove(struct tw_engine *engine, struct tw_timer *timer,
					    u32 *link)
{
	tw_failure_forget(engine, timer);
	if (tw_timer_unschedule(engine, timer) & TW_HAS_BODY)
		__tw_body_free(engine, timer);
	tw_timer_free(engine, timer, link);
}

#endif
