// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "blob.h"
#include "compat.h"
#include "core.h"
#include "engine/settings.h"
#include "hold.h"
#include "keeping.h"
#include "pace.h"

#define CREATE_TRACE_POINTS
#include "engine/trace.h"

int tw_wheel_lock(struct tw_wheel *wheel)
{
	return __tw_wheel_lock(wheel);
}

void tw_wheel_unlock(struct tw_wheel *wheel)
{
	__tw_wheel_unlock(wheel);
}

int tw_wheel_enter(struct tw_wheel *wheel)
{
	return __tw_wheel_enter(wheel);
}

static void free_spent(struct tw_wheel *wheel, struct tw_spent *spent)
{
	if (spent->is_blob)
		tw_blob_retire(tw_blob_of(spent));
	else
		tw_quota_free(wheel->quota, spent, spent->bytes);
}

void tw_wheel_free_spent(struct tw_wheel *wheel, struct tw_spent *list)
{
	struct tw_spent *next;

	for (; list; list = next) {
		next = list->next;
		free_spent(wheel, list);
	}
}

void tw_wheel_plan_next_turn(struct tw_wheel *wheel)
{
	struct tw_plan plan = tw_engine_plan(&wheel->engine);

	if (plan.when != S64_MAX)
		tw_pace_schedule(tw_quota_pacer(wheel->share), &wheel->turn,
				 wheel->engine.settings.clock, plan.when, plan.deadline);
	if (plan.wall_when != S64_MAX)
		hrtimer_start(&wheel->wall_alarm, plan.wall_when, HRTIMER_MODE_ABS_SOFT);
}

void tw_wheel_unlock_and_wake_keeper(struct tw_wheel *wheel)
{
	__poll_t news = tw_keeping_take_news(tw_keeping_of(wheel));

	__tw_wheel_unlock(wheel);
	if (news && waitqueue_active(&wheel->keeper))	/* as for readers */
		wake_up_interruptible_poll(&wheel->keeper, news);
}

void tw_wheel_wake_readers(struct tw_wheel *wheel)
{
	__wake_up(&wheel->readers, TASK_INTERRUPTIBLE, !READ_ONCE(wheel->busy_files),
		  poll_to_key(EPOLLIN | EPOLLRDNORM));
}

void tw_wheel_fit(struct tw_wheel *wheel)
{
	if (__tw_wheel_lock(wheel))
		return;
	tw_engine_fit(&wheel->engine);
	tw_wheel_end_hold(wheel, false);
}

void tw_wheel_leave(struct tw_wheel *wheel)
{
	__tw_wheel_leave(wheel, false);
}

/* Holds no reference: shutting down waits for us. */
static void run_turn(struct tw_turn *turn)
{
	struct tw_wheel *wheel = container_of(turn, struct tw_wheel, turn);
	struct tw_engine *engine = &wheel->engine;

	if (__tw_wheel_lock(wheel))
		return;
	engine->counters.callbacks++;
	tw_wheel_give_time(wheel, TW_FULL_BUDGET);
	__tw_wheel_leave(wheel, true);
}

/* The turn itself is paced on elapsed time, which a step back cannot hold up. */
static enum hrtimer_restart ring_wall_alarm(struct hrtimer *alarm)
{
	struct tw_wheel *wheel = container_of(alarm, struct tw_wheel, wall_alarm);
	s64 now;

	if (__tw_wheel_lock(wheel))
		return HRTIMER_NORESTART;
	now = tw_read_clock(wheel->engine.settings.clock);
	tw_pace_schedule(tw_quota_pacer(wheel->share), &wheel->turn, wheel->engine.settings.clock,
			 now, now);
	__tw_wheel_unlock(wheel);
	return HRTIMER_NORESTART;
}

static struct tw_wheel *alloc_wheel(struct tw_quota *quota, u32 kind,
				    const struct timewheel_settings *settings, bool unlimited)
{
	struct tw_wheel *wheel = tw_quota_alloc(quota, sizeof(*wheel), unlimited);
	struct tw_secrets secrets;
	void *rings;

	if (IS_ERR(wheel))
		return wheel;
	rings = tw_quota_alloc(quota, tw_engine_rings_bytes(settings), unlimited);
	if (IS_ERR(rings)) {
		tw_quota_free(quota, wheel, sizeof(*wheel));
		return rings;
	}

	memset(wheel, 0, sizeof(*wheel));
	wheel->quota = quota;
	get_random_bytes(&secrets, sizeof(secrets));
	tw_engine_init(&wheel->engine, kind, settings, rings, &secrets);
	wheel->engine.counters.bytes += sizeof(*wheel);
	return wheel;
}

/* Makes a wheel that the current user owns. Returns it, or an error pointer. */
struct tw_wheel *tw_wheel_create(u32 kind, const struct timewheel_settings *asked, bool unlimited)
{
	struct timewheel_settings settings = *asked;
	struct tw_quota *share;
	struct tw_wheel *wheel;
	int err;

	err = tw_settings_complete(&settings);
	if (err)
		return ERR_PTR(err);

	/* Many users may write to a named wheel, so none of them answers for it. */
	share = tw_quota_get(kind != TIMEWHEEL_KIND_NAMED, run_turn);
	if (!share)
		return ERR_PTR(-ENOMEM);
	/* A user wheel counts always, as its next opener may have a limit. */
	wheel = alloc_wheel(kind == TIMEWHEEL_KIND_USER || !unlimited ? share : NULL, kind,
			    &settings, unlimited);
	if (IS_ERR(wheel)) {
		tw_quota_put(share);
		return wheel;
	}

	spin_lock_init(&wheel->lock);
	hrtimer_setup(&wheel->wall_alarm, ring_wall_alarm, CLOCK_REALTIME, HRTIMER_MODE_ABS_SOFT);
	init_waitqueue_head(&wheel->readers);
	init_waitqueue_head(&wheel->writers);
	init_waitqueue_head(&wheel->keeper);
	init_waitqueue_head(&wheel->syncers);
	kref_init(&wheel->refs);
	wheel->share = share;
	wheel->owner = current_euid();
	return wheel;
}

/* Gives an empty private wheel new settings. */
int tw_wheel_configure(struct tw_wheel *wheel, const struct timewheel_settings *asked,
		       bool unlimited)
{
	struct timewheel_settings settings = *asked;
	void *rings;
	int err;

	if (wheel->engine.kind != TIMEWHEEL_KIND_PRIVATE)
		return -EPERM;
	err = tw_settings_complete(&settings);
	if (err)
		return err;
	if (tw_wheel_in_use(wheel))
		return -EBUSY;
	rings = tw_quota_alloc(wheel->quota, tw_engine_rings_bytes(&settings), unlimited);
	if (IS_ERR(rings))
		return PTR_ERR(rings);

	err = tw_wheel_enter(wheel);
	if (!err) {
		err = tw_engine_configure(&wheel->engine, &settings, rings);
		tw_wheel_leave(wheel);
	}
	if (err)
		tw_quota_free(wheel->quota, rings, tw_engine_rings_bytes(&settings));
	return err;
}

/* Whether it holds timers, or anyone but the caller has a reference. */
bool tw_wheel_in_use(struct tw_wheel *wheel)
{
	bool in_use;

	/* In this order: a writer's timers are in place before its reference goes. */
	if (kref_read(&wheel->refs) > 1)
		return true;
	if (__tw_wheel_lock(wheel))
		return false;
	in_use = !tw_engine_is_empty(&wheel->engine);
	__tw_wheel_unlock(wheel);
	return in_use;
}

/*
 * Ends the wheel now, although files may still refer to it. Whoever takes the
 * lock after us sees it dead and touches nothing, so the timers' memory needs
 * no lock, and freeing it may take its time.
 */
void tw_wheel_shut_down(struct tw_wheel *wheel)
{
	struct tw_spent *spent;

	if (__tw_wheel_lock(wheel))
		return;
	WRITE_ONCE(wheel->dead, true);
	tw_pace_cancel(&wheel->turn);
	__tw_wheel_unlock(wheel);
	hrtimer_cancel(&wheel->wall_alarm);
	tw_pace_await(&wheel->turn);

	wake_up_all(&wheel->readers);
	wake_up_all(&wheel->writers);
	wake_up_all(&wheel->keeper);
	wake_up_all(&wheel->syncers);

	while ((spent = tw_engine_dismantle(&wheel->engine))) {
		free_spent(wheel, spent);
		cond_resched();
	}
}

static void release(struct kref *refs)
{
	struct tw_wheel *wheel = container_of(refs, struct tw_wheel, refs);
	struct tw_quota *share = wheel->share;

	tw_wheel_shut_down(wheel);
	tw_keeping_free(tw_keeping_of(wheel));
	tw_quota_free(wheel->quota, wheel, sizeof(*wheel));
	tw_quota_put(share);
}

void tw_wheel_put(struct tw_wheel *wheel)
{
	kref_put(&wheel->refs, release);
}
