// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "calls.h"
#include "engine/apply.h"
#include "engine/feed.h"
#include "engine/query.h"
#include "hold.h"

static bool has_event_or_is_dead(struct tw_wheel *wheel)
{
	bool has_event;

	if (tw_wheel_lock(wheel))
		return true;
	has_event = tw_engine_has_event(&wheel->engine);
	tw_wheel_unlock(wheel);
	return has_event;
}

int tw_wheel_wait_for_event(struct tw_wheel *wheel)
{
	return wait_event_interruptible_exclusive(wheel->readers, has_event_or_is_dead(wheel));
}

int tw_wheel_clear(struct tw_wheel *wheel)
{
	u64 cursor = 0;
	bool more;

	do {
		int err = fatal_signal_pending(current) ? -EINTR : tw_wheel_enter(wheel);

		if (err)
			return err;
		if (tw_engine_is_restoring(&wheel->engine)) {
			tw_wheel_leave(wheel);
			return -EBUSY;
		}
		more = tw_clear_some(&wheel->engine, &cursor);
		tw_wheel_leave(wheel);
		cond_resched();
	} while (more);
	return 0;
}

/* A limit of 0 stays as it is. */
int tw_wheel_set_limits(struct tw_wheel *wheel, u64 max, u64 max_bytes)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	err = tw_apply_limits(&wheel->engine, max, max_bytes);
	tw_wheel_leave(wheel);
	return err;
}

int tw_wheel_status(struct tw_wheel *wheel, struct timewheel_status *status)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	tw_query_status(&wheel->engine, status);
	tw_wheel_leave(wheel);
	return 0;
}

int tw_wheel_lateness(struct tw_wheel *wheel, struct tw_lateness *lateness)
{
	int err = tw_wheel_lock(wheel);

	if (err)
		return err;
	*lateness = wheel->engine.lateness;
	tw_wheel_unlock(wheel);
	return 0;
}
