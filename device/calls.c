// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "calls.h"
#include "engine/query.h"
#include "engine/timers.h"

/* The wall clock's is exact, unlike two readings of the clocks. */
static struct tw_offsets offsets_for(const struct tw_wheel *wheel, const struct tw_opener *opener)
{
	s64 wall = ktime_mono_to_real(0);

	if (wheel->engine.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME)
		wall -= ktime_mono_to_any(0, TK_OFFS_BOOT);
	return (struct tw_offsets){ tw_wheel_clock_offset(wheel, opener), wall };
}

/*
 * The quota is charged only here, under the lock, so that two writers who fetch
 * a block for one need are not both charged.
 */
static int adopt_block(struct tw_wheel *wheel, void *block, bool unlimited)
{
	bool wanted = tw_engine_wants_block(&wheel->engine);
	int err = wanted ? tw_quota_charge(wheel->quota, TW_BLOCK_BYTES, unlimited) : 0;

	if (wanted && !err)
		tw_engine_give_block(&wheel->engine, block);
	else
		tw_engine_spend(&wheel->engine, block, 0);
	return err;
}

/* Applies up to TW_CHUNK requests in order. Returns why it stopped at *@applied, or 0. */
int tw_wheel_submit(struct tw_wheel *wheel, const struct tw_opener *opener,
		    const struct timewheel_request *requests, unsigned int count,
		    unsigned int *applied, bool may_sleep)
{
	int lack = 0;	/* why the last block could not be had */
	void *block = NULL;

	for (*applied = 0;;) {
		unsigned int before = *applied;
		struct tw_offsets offsets;
		int err = tw_wheel_enter(wheel);

		if (err) {
			kfree(block);
			return err;
		}
		if (block)
			lack = adopt_block(wheel, block, opener->unlimited);
		/* Even after a lack, since another writer may have met the need. */
		offsets = offsets_for(wheel, opener);
		err = tw_timers_submit(&wheel->engine, &offsets, requests, count, applied);
		tw_wheel_leave(wheel);
		if (err != TW_NEEDS_MEMORY)
			return err;
		if (lack && *applied == before)
			return lack;

		block = kmalloc(TW_BLOCK_BYTES, may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT);
		if (!block)
			lack = may_sleep ? -ENOMEM : -EAGAIN;
	}
}

/* For each piece of a long call, which a fatal signal ends. */
static int enter_killable(struct tw_wheel *wheel)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : tw_wheel_enter(wheel);
}

int tw_wheel_clear(struct tw_wheel *wheel)
{
	u64 cursor = 0;
	bool more;

	do {
		int err = enter_killable(wheel);

		if (err)
			return err;
		more = tw_timers_clear_some(&wheel->engine, &cursor);
		tw_wheel_leave(wheel);
	} while (more);
	return 0;
}

int tw_wheel_set_max(struct tw_wheel *wheel, u64 max)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	wheel->engine.settings.max = max;
	tw_wheel_leave(wheel);
	return 0;
}

int tw_wheel_status(struct tw_wheel *wheel, struct timewheel_status *status)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	tw_query_status(&wheel->engine, wheel->kind, status);
	tw_wheel_leave(wheel);
	return 0;
}

/* Fills in @out for the id that it holds. */
int tw_wheel_get_timer(struct tw_wheel *wheel, const struct tw_opener *opener,
		       struct timewheel_timer *out)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	err = tw_query_timer(&wheel->engine, tw_wheel_clock_offset(wheel, opener), out);
	tw_wheel_leave(wheel);
	return err;
}

int tw_wheel_list(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_list *list)
{
	struct timewheel_timer __user *to = u64_to_user_ptr(list->timers);
	struct timewheel_timer timers[TW_LIST_CHUNK];
	unsigned int found;

	list->count = 0;
	do {
		int err = enter_killable(wheel);

		if (err)
			return err;
		found = tw_query_list(&wheel->engine, tw_wheel_clock_offset(wheel, opener),
				      &list->cursor, timers, list->capacity - list->count);
		tw_wheel_leave(wheel);

		if (copy_to_user(to + list->count, timers, found * sizeof(*to)))
			return -EFAULT;
		list->count += found;
	} while (found == TW_LIST_CHUNK);
	return 0;
}
