// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "apply.h"
#include "feed.h"
#include "sweep.h"

/* Longer than the pause between two calls. */
#define STILLNESS_NS	(100LL * NSEC_PER_MSEC)

int tw_sweep_some(struct tw_engine *engine, struct timewheel_sweep *sweep, const char *prefix)
{
	const struct tw_selection selection = { { prefix, sweep->prefix_size }, sweep->states };
	bool only_counts = sweep->flags & TIMEWHEEL_SWEEP_ONLY_COUNT;
	unsigned int most = tw_engine_chunk(engine), found, i;
	int err = tw_selection_check(&selection);
	void *timers[TW_CHUNK];

	if (sweep->flags & ~TIMEWHEEL_SWEEP_ONLY_COUNT ||
	    memchr_inv(sweep->reserved, 0, sizeof(sweep->reserved)))
		return -EINVAL;
	if (err)
		return err;
	if (engine->is_relayed)
		return -EREMOTE;
	/* Some of its timers may be on disk alone. */
	if (tw_engine_is_restoring(engine))
		return -EBUSY;
	/* A timer that compacting moves could be counted twice. */
	if (only_counts)
		engine->compact_at = max(engine->compact_at, engine->now + STILLNESS_NS);

	found = tw_pool_walk(&engine->pool, &sweep->cursor, timers, most);
	for (i = 0; i < found; i++) {
		if (!tw_selects(engine, &selection, timers[i]))
			continue;
		sweep->count++;
		if (!only_counts)
			tw_cancel(engine, timers[i], tw_timer_link(engine, timers[i]),
				  TIMEWHEEL_CAUSE_CLEAR);
	}
	if (found < most)
		sweep->cursor = TIMEWHEEL_WALK_END;
	return 0;
}
