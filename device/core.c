// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/sched.h>

#include "compat.h"
#include "core.h"
#include "engine/settings.h"
#include "pace.h"

#define CREATE_TRACE_POINTS
#include "engine/trace.h"

/* The armed_tick of a wheel that has work left over. */
#define PAUSED		0

static s64 read_clock(const struct tw_wheel *wheel)
{
	return wheel->engine.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME ? ktime_get_boottime() :
									  ktime_get();
}

/* sparse cannot follow a lock that only success returns with, so lockdep alone checks it. */
static __always_inline int lock(struct tw_wheel *wheel)
{
	spin_lock_bh(&wheel->lock);
	if (unlikely(wheel->dead)) {
		spin_unlock_bh(&wheel->lock);
		return -ENODEV;
	}
	__release(&wheel->lock);
	return 0;
}

static __always_inline void unlock(struct tw_wheel *wheel)
{
	__acquire(&wheel->lock);
	spin_unlock_bh(&wheel->lock);
}

int tw_wheel_lock(struct tw_wheel *wheel)
{
	return lock(wheel);
}

void tw_wheel_unlock(struct tw_wheel *wheel)
{
	unlock(wheel);
}

/* Reprograms the hrtimer only if the next work has moved earlier. */
static __always_inline void arm(struct tw_wheel *wheel)
{
	const struct tw_engine *engine = &wheel->engine;
	u64 tick = tw_engine_next_turn(engine);
	s64 when;

	/* System calls may have done the work that a pause was for. */
	if (wheel->armed_tick == PAUSED && tick > engine->now_tick)
		wheel->armed_tick = TW_NEVER;
	if (tick >= wheel->armed_tick || wheel->changing_clock)
		return;

	if (tick > engine->now_tick) {
		wheel->armed_tick = tick;
		when = tick * engine->settings.tick_ns;
	} else {
		wheel->armed_tick = PAUSED;
		when = read_clock(wheel) + tw_pace_pause();
	}
	hrtimer_start(&wheel->hrtimer, when, HRTIMER_MODE_ABS_SOFT);
}

/* Ends a hold of the lock, and wakes one reader if there is news for it. */
static __always_inline void arm_and_unlock(struct tw_wheel *wheel)
{
	bool news = tw_engine_take_news(&wheel->engine);

	arm(wheel);
	unlock(wheel);

	/* Sleepers queue up first and then look under the lock, so none is missed. */
	if (news && waitqueue_active(&wheel->readers))
		wake_up_interruptible_poll(&wheel->readers, EPOLLIN | EPOLLRDNORM);
}

static enum hrtimer_restart hrtimer_expired(struct hrtimer *hrtimer)
{
	struct tw_wheel *wheel = container_of(hrtimer, struct tw_wheel, hrtimer);
	struct tw_engine *engine = &wheel->engine;
	s64 start = ktime_get();

	if (lock(wheel))
		return HRTIMER_NORESTART;
	engine->counters.callbacks++;
	wheel->armed_tick = TW_NEVER;
	tw_engine_turn(engine, read_clock(wheel),
		       tw_pace_is_crowded(start) ? TW_SMALL_BUDGET : TW_FULL_BUDGET);
	tw_pace_charge(start, tw_engine_next_turn(engine) <= engine->now_tick);
	arm_and_unlock(wheel);
	return HRTIMER_NORESTART;
}

int tw_wheel_enter(struct tw_wheel *wheel)
{
	int err = lock(wheel);

	if (!err)
		tw_engine_turn(&wheel->engine, read_clock(wheel), TW_SMALL_BUDGET);
	return err;
}

void tw_wheel_leave(struct tw_wheel *wheel)
{
	struct tw_spent *spent = tw_engine_tidy(&wheel->engine), *next;

	lockdep_assert_held(&wheel->lock);
	arm_and_unlock(wheel);
	for (; spent; spent = next) {
		next = spent->next;
		tw_quota_free(wheel->quota, spent, spent->bytes);
	}
}

static void set_up_hrtimer(struct tw_wheel *wheel, u32 clock)
{
	hrtimer_setup(&wheel->hrtimer, hrtimer_expired,
		      clock == TIMEWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
}

static struct tw_wheel *alloc_wheel(struct tw_quota *quota,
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
	tw_engine_init(&wheel->engine, settings, rings, &secrets);
	wheel->engine.counters.bytes += sizeof(*wheel);
	return wheel;
}

/* Makes a wheel that the current user owns. Returns it, or an error pointer. */
struct tw_wheel *tw_wheel_create(u32 kind, const struct timewheel_settings *asked, bool unlimited)
{
	struct timewheel_settings settings = *asked;
	struct tw_quota *quota = NULL;
	struct tw_wheel *wheel;
	int err;

	err = tw_settings_complete(&settings);
	if (err)
		return ERR_PTR(err);

	/* A user wheel counts always, as its next opener may have a limit. */
	if (kind == TIMEWHEEL_KIND_USER || !unlimited) {
		quota = tw_quota_get();
		if (!quota)
			return ERR_PTR(-ENOMEM);
	}
	wheel = alloc_wheel(quota, &settings, unlimited);
	if (IS_ERR(wheel)) {
		tw_quota_put(quota);
		return wheel;
	}

	spin_lock_init(&wheel->lock);
	init_waitqueue_head(&wheel->readers);
	init_waitqueue_head(&wheel->writers);
	kref_init(&wheel->refs);
	set_up_hrtimer(wheel, settings.clock);
	wheel->armed_tick = TW_NEVER;
	wheel->kind = kind;
	wheel->owner = current_euid();
	return wheel;
}

/*
 * Gives an empty private wheel new settings. The caller keeps two of these
 * from overlapping. Timers may be set as soon as the lock is dropped, but the
 * hrtimer can only change clock outside it, so arming waits until the end.
 */
int tw_wheel_configure(struct tw_wheel *wheel, const struct timewheel_settings *asked,
		       bool unlimited)
{
	struct timewheel_settings settings = *asked;
	void *rings;
	int err;

	if (wheel->kind != TIMEWHEEL_KIND_PRIVATE)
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
		wheel->changing_clock = !err;
		tw_wheel_leave(wheel);
	}
	if (err) {
		tw_quota_free(wheel->quota, rings, tw_engine_rings_bytes(&settings));
		return err;
	}

	hrtimer_cancel(&wheel->hrtimer);
	set_up_hrtimer(wheel, settings.clock);

	err = tw_wheel_enter(wheel);
	if (err)
		return err;
	wheel->changing_clock = false;
	wheel->armed_tick = TW_NEVER;
	tw_wheel_leave(wheel);
	return 0;
}

/* Whether it holds timers, or anyone but the caller has a reference. */
bool tw_wheel_in_use(struct tw_wheel *wheel)
{
	bool in_use;

	/* In this order: a writer's timers are in place before its reference goes. */
	if (kref_read(&wheel->refs) > 1)
		return true;
	if (lock(wheel))
		return false;
	in_use = !tw_engine_is_empty(&wheel->engine);
	unlock(wheel);
	return in_use;
}

/*
 * Ends the wheel now, although files may still refer to it. Whoever takes the
 * lock after us sees it dead and touches nothing, so neither the hrtimer nor
 * the timers' memory needs the lock, and freeing may take its time.
 */
void tw_wheel_shut_down(struct tw_wheel *wheel)
{
	struct tw_spent *spent;

	if (lock(wheel))
		return;
	WRITE_ONCE(wheel->dead, true);
	unlock(wheel);

	wake_up_all(&wheel->readers);
	wake_up_all(&wheel->writers);
	hrtimer_cancel(&wheel->hrtimer);

	while ((spent = tw_engine_dismantle(&wheel->engine))) {
		tw_quota_free(wheel->quota, spent, spent->bytes);
		cond_resched();
	}
}

static void release(struct kref *refs)
{
	struct tw_wheel *wheel = container_of(refs, struct tw_wheel, refs);
	struct tw_quota *quota = wheel->quota;

	tw_wheel_shut_down(wheel);
	tw_quota_free(quota, wheel, sizeof(*wheel));
	tw_quota_put(quota);
}

void tw_wheel_put(struct tw_wheel *wheel)
{
	kref_put(&wheel->refs, release);
}
