// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "calls.h"
#include "engine/query.h"
#include "engine/sweep.h"
#include "engine/tuning.h"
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

static int sweep_for(struct tw_wheel *wheel, struct timewheel_sweep *sweep, const char *prefix,
		     unsigned long holds)
{
	int err;

	do {
		err = fatal_signal_pending(current) ? -EINTR : tw_wheel_enter(wheel);
		if (err)
			return err;
		err = tw_sweep_some(&wheel->engine, sweep, prefix);
		tw_wheel_leave(wheel);
		cond_resched();
	} while (!err && !tw_sweep_is_over(sweep) && --holds);
	return err;
}

int tw_wheel_clear(struct tw_wheel *wheel)
{
	return sweep_for(wheel, &(struct timewheel_sweep){}, NULL, ULONG_MAX);
}

int tw_wheel_sweep(struct tw_wheel *wheel, struct timewheel_sweep *sweep)
{
	char prefix[TIMEWHEEL_KEY_MAX];

	if (sweep->prefix_size > sizeof(prefix))
		return -EMSGSIZE;
	if (copy_from_user(prefix, u64_to_user_ptr(sweep->prefix), sweep->prefix_size))
		return -EFAULT;
	return sweep_for(wheel, sweep, prefix, TW_HOLDS_PER_SWEEP);
}

int tw_wheel_tune(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_tuning *tuning)
{
	struct tw_throttle *spare = NULL;
	int err;

	if (tw_tuning_may_throttle(tuning))
		spare = tw_quota_alloc(wheel->quota, sizeof(*spare), opener->unlimited);
	if (IS_ERR(spare))
		return PTR_ERR(spare);
	err = tw_wheel_enter(wheel);
	if (!err) {
		err = tw_tune(&wheel->engine, tw_wheel_clock_offset(wheel, opener), tuning, &spare);
		tw_wheel_leave(wheel);
	}
	if (spare)
		tw_quota_free(wheel->quota, spare, sizeof(*spare));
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
