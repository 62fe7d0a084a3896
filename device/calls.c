// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "blob.h"
#include "calls.h"
#include "engine/query.h"
#include "engine/timers.h"
#include "keeping.h"
#include "submit.h"

/*
 * The quota is charged only here, under the lock, so that two writers who fetch
 * a block for one need are not both charged.
 */
static int adopt_block(struct tw_wheel *wheel, int need, void **block, bool unlimited)
{
	int err;

	if (!tw_engine_wants_block(&wheel->engine, need))
		return 0;
	err = tw_quota_charge(wheel->quota, tw_quota_charge_for(tw_need_bytes(need)), unlimited);
	if (err)
		return err;
	tw_engine_give_block(&wheel->engine, need, *block);
	*block = NULL;
	return 0;
}

static void *fetch_block(const struct tw_wheel *wheel, int need, bool may_sleep)
{
	gfp_t gfp = may_sleep ? GFP_TIMEWHEEL : GFP_TIMEWHEEL_NOWAIT;

	if (need < TW_NEEDS_ARRAY)
		return kmalloc(TW_BLOCK_BYTES, gfp);
	/* An array serves all of a named wheel's writers, and could fill the cgroup of one. */
	if (wheel->engine.kind == TIMEWHEEL_KIND_NAMED)
		gfp &= ~__GFP_ACCOUNT;
	return tw_quota_fetch(need, gfp | __GFP_ZERO);
}

static unsigned int progress_of(const struct tw_submission *what)
{
	return what->applied ? *what->applied : 0;
}

/* Goes on with a submission that has stopped for a @need, fetching blocks outside the lock. */
int tw_wheel_meet_needs(struct tw_wheel *wheel, const struct tw_opener *opener,
			const struct tw_submission *what, int need, bool may_sleep)
{
	while (need > 0) {
		size_t bytes = tw_need_bytes(need), charge = tw_quota_charge_for(bytes);
		unsigned int before = progress_of(what);
		void *block = NULL;
		int lack = -EDQUOT;

		/* An array may be megabytes, too dear to fetch for each request that is refused. */
		if (tw_quota_has_room(wheel->quota, charge, opener->unlimited)) {
			block = fetch_block(wheel, need, may_sleep);
			lack = may_sleep ? -ENOMEM : -EAGAIN;
		}
		if (tw_wheel_enter(wheel)) {
			need = -ENODEV;
		} else {
			if (block)
				lack = adopt_block(wheel, need, &block, opener->unlimited);
			/* Even after a lack, since another writer may have met the need. */
			need = tw_submit_entered(wheel, opener, *what);
			tw_wheel_leave(wheel);
		}
		if (block)
			tw_quota_discard(block, bytes);
		if (need > 0 && lack && progress_of(what) == before)
			return lack;
	}
	return need;
}

static __always_inline int apply(struct tw_wheel *wheel, const struct tw_opener *opener,
				 struct tw_request *request, bool may_sleep)
{
	return tw_submit(wheel, opener, (struct tw_submission){ &request->plain, request },
			 may_sleep);
}

static int apply_with_blob(struct tw_wheel *wheel, const struct tw_opener *opener,
			   struct tw_request *request, bool may_sleep)
{
	int err = apply(wheel, opener, request, may_sleep);

	if (request->blob)
		tw_blob_put(tw_blob_of(request->blob));
	else
		tw_quota_drop_loose(wheel->share, request->payload_size);
	return err;
}

/* Applies one request, and uses up its blob. */
int tw_wheel_apply(struct tw_wheel *wheel, const struct tw_opener *opener,
		   struct tw_request *request, bool may_sleep)
{
	int err;

	if (request->blob)
		return apply_with_blob(wheel, opener, request, may_sleep);
	err = apply(wheel, opener, request, may_sleep);

	/* In place of a blob, a short payload may need a larger body. As a blob it needs none. */
	if (likely(err != -EDQUOT && err != -ENOMEM) || !request->payload_size ||
	    tw_blob_attach(request, wheel, opener->unlimited, may_sleep))
		return err;
	memcpy(tw_blob_of(request->blob)->parts[0], request->payload, request->payload_size);
	request->lack = err;
	return apply_with_blob(wheel, opener, request, may_sleep);
}

/* A bad buffer, a signal, a wish not to wait or an unread feed is no verdict on a request. */
void tw_wheel_count_refusal(struct tw_wheel *wheel, int err)
{
	if (err == -EFAULT || err == -EINTR || err == -ERESTARTSYS || err == -EAGAIN ||
	    err == -ESTALE || tw_wheel_enter(wheel))
		return;
	wheel->engine.counters.refused++;
	tw_wheel_leave(wheel);
}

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
		if (tw_engine_is_restoring(&wheel->engine)) {
			tw_wheel_leave(wheel);
			return -EBUSY;
		}
		more = tw_timers_clear_some(&wheel->engine, &cursor);
		tw_wheel_leave(wheel);
	} while (more);
	return 0;
}

/* A limit of 0 stays as it is. */
int tw_wheel_set_limits(struct tw_wheel *wheel, u64 max, u64 max_bytes)
{
	struct timewheel_settings *settings = &wheel->engine.settings;
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	settings->max = max ?: settings->max;
	settings->max_bytes = max_bytes ?: settings->max_bytes;
	tw_feed_note(&wheel->engine, TIMEWHEEL_CAUSE_LIMITS, TIMEWHEEL_CHANGE_OF_WHEEL, NULL);
	tw_wheel_leave(wheel);
	return 0;
}

int tw_wheel_status(struct tw_wheel *wheel, struct timewheel_status *status)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	tw_query_status(&wheel->engine, status);
	if (tw_keeping_of(wheel))
		tw_keeping_describe(wheel, &status->counters);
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
	int found;

	list->count = 0;
	do {
		int err = enter_killable(wheel);

		if (err)
			return err;
		found = tw_query_list(&wheel->engine, tw_wheel_clock_offset(wheel, opener),
				      &list->cursor, timers, list->capacity - list->count);
		tw_wheel_leave(wheel);

		if (found < 0)
			return found;
		if (copy_to_user(to + list->count, timers, found * sizeof(*to)))
			return -EFAULT;
		list->count += found;
	} while (found == TW_LIST_CHUNK);
	return 0;
}
