/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Choosing timers by state and by the start of their keys, for a walk or a sweep. */
#ifndef TIMEWHEEL_SELECTION_H
#define TIMEWHEEL_SELECTION_H

#include "timer.h"

/* Most timers that one call passes over, so that a server's other clients get their turn. */
#define TW_MOST_PER_STEP	4096

struct tw_selection {
	struct tw_key prefix;	/* which need not be a valid key */
	u32 states;
};

int tw_selection_check(const struct tw_selection *selection);
bool tw_selects(const struct tw_engine *engine, const struct tw_selection *selection,
		const struct tw_timer *timer);
unsigned int tw_selection_pass_over(const struct tw_engine *engine,
				    const struct tw_selection *selection, u64 *cursor);

#endif
