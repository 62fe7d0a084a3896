/* SPDX-License-Identifier: GPL-2.0 */
/* One hold of a wheel's lock, and all that must be done around it. */
#ifndef TIMEWHEEL_HOLD_H
#define TIMEWHEEL_HOLD_H

#include <linux/poll.h>

#include "engine/feed.h"
#include "kernel_wheel.h"

/*
 * The ways to the engine. Entering also gives it the time, and leaving does all
 * that changes call for, which may sleep. Locking is only for a look. For a
 * wheel that was destroyed both give -ENODEV, without the lock.
 */
int __must_check tw_wheel_enter(struct tw_wheel *wheel);
void tw_wheel_leave(struct tw_wheel *wheel);
int __must_check tw_wheel_lock(struct tw_wheel *wheel);
void tw_wheel_unlock(struct tw_wheel *wheel);

void tw_wheel_run_turn(struct tw_turn *turn);

static inline __poll_t tw_poll_events_for(enum tw_feed_news news)
{
	return (news ? EPOLLIN | EPOLLRDNORM : 0) | (news == TW_FEED_URGENT ? EPOLLPRI : 0);
}

/* The rest is the inside of the four ways above, which hot paths inline as __tw_wheel_*(). */

void tw_wheel_plan_next_turn(struct tw_wheel *wheel);
void tw_wheel_unlock_and_wake_keeper(struct tw_wheel *wheel);
void tw_wheel_fit(struct tw_wheel *wheel);
void tw_wheel_wake_readers(struct tw_wheel *wheel);
void tw_wheel_free_spent(struct tw_wheel *wheel, struct tw_piece *list);

/* sparse cannot follow a lock that only success returns with, so lockdep alone checks it. */
static __always_inline int __must_check __tw_wheel_lock(struct tw_wheel *wheel)
{
	spin_lock_bh(&wheel->lock);
	if (unlikely(wheel->dead)) {
		spin_unlock_bh(&wheel->lock);
		return -ENODEV;
	}
	__release(&wheel->lock);
	return 0;
}

static __always_inline void __tw_wheel_unlock(struct tw_wheel *wheel)
{
	__acquire(&wheel->lock);
	spin_unlock_bh(&wheel->lock);
}

static __always_inline void tw_wheel_turn_to_now(struct tw_wheel *wheel, int budget)
{
	struct tw_engine *engine = &wheel->engine;
	s64 now = tw_read_clock(engine->settings.clock);

	if (unlikely(engine->reads_wall))
		engine->wall_offset = tw_wheel_wall_offset(wheel);
	tw_engine_turn(engine, now, budget);
}

static __always_inline int __must_check __tw_wheel_enter(struct tw_wheel *wheel)
{
	int err = __tw_wheel_lock(wheel);

	if (!err)
		tw_wheel_turn_to_now(wheel, TW_SMALL_BUDGET);
	return err;
}

static __always_inline void tw_wheel_end_hold(struct tw_wheel *wheel, bool replan)
{
	struct tw_piece *spent = tw_engine_take_spent(&wheel->engine);
	bool news = tw_engine_take_news(&wheel->engine);

	lockdep_assert_held(&wheel->lock);
	if (replan || unlikely(tw_engine_needs_plan(&wheel->engine)))
		tw_wheel_plan_next_turn(wheel);
	if (unlikely(wheel->engine.feed))
		tw_wheel_unlock_and_wake_keeper(wheel);
	else
		__tw_wheel_unlock(wheel);

	/* Sleepers queue up first and then look under the lock, so none is missed. */
	if (news && waitqueue_active(&wheel->readers))
		tw_wheel_wake_readers(wheel);
	if (unlikely(spent))
		tw_wheel_free_spent(wheel, spent);
}

/* Fitting the memory gets a hold of its own, so that the two costs never add up. */
static __always_inline void __tw_wheel_leave(struct tw_wheel *wheel, bool replan)
{
	bool misfits = tw_engine_needs_fitting(&wheel->engine);

	tw_wheel_end_hold(wheel, replan);
	if (unlikely(misfits))
		tw_wheel_fit(wheel);
}

#endif
