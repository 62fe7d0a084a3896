/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Cancelling many timers, a chunk in each hold: TIMEWHEEL_IOC_SWEEP, and _CLEAR. */
#ifndef TIMEWHEEL_SWEEP_H
#define TIMEWHEEL_SWEEP_H

#include "selection.h"

/* For one call of the first. */
#define TW_HOLDS_PER_SWEEP	(TW_MOST_PER_STEP / TW_CHUNK)

/* A clear is a sweep that is all zero. @prefix is the host's copy. Returns 0 or an error. */
int tw_sweep_some(struct tw_engine *engine, struct timewheel_sweep *sweep, const char *prefix);

static inline bool tw_sweep_is_over(const struct timewheel_sweep *sweep)
{
	return sweep->cursor == TIMEWHEEL_WALK_END;
}

#endif
