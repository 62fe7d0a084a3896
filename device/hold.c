// SPDX-License-Identifier: GPL-2.0
#include "blob.h"
#include "hold.h"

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

void tw_wheel_free_spent(struct tw_wheel *wheel, struct tw_piece *list)
{
	struct tw_piece *next;

	for (; list; list = next) {
		next = list->next;
		if (list->is_blob)
			tw_blob_put(tw_blob_of(list));
		else
			tw_quota_free(wheel->quota, list, list->bytes);
	}
}

void tw_wheel_plan_next_turn(struct tw_wheel *wheel)
{
	struct tw_plan plan = tw_engine_plan(&wheel->engine);

	if (plan.when != S64_MAX || plan.wall_when != S64_MAX)
		tw_pace_schedule(tw_quota_pacer(wheel->share), &wheel->turn,
				 wheel->engine.settings.clock, plan.when, plan.deadline,
				 plan.wall_when);
}

void tw_wheel_unlock_and_wake_keeper(struct tw_wheel *wheel)
{
	__poll_t news = tw_poll_events_for(tw_feed_take_news(wheel->engine.feed));
	bool among_readers = wheel->keeper_is_among_readers;

	__tw_wheel_unlock(wheel);
	/* The keeper queues up first and then looks under the lock, so it is not missed. */
	if (news && waitqueue_active(&wheel->keeper))
		wake_up_interruptible_poll(&wheel->keeper, news);
	if (news && among_readers)
		__wake_up(&wheel->readers, TASK_INTERRUPTIBLE, 0, poll_to_key(news));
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

/* Called by the pacer. It holds no reference, since shutting down waits for it. */
void tw_wheel_run_turn(struct tw_turn *turn)
{
	struct tw_wheel *wheel = container_of(turn, struct tw_wheel, turn);
	struct tw_engine *engine = &wheel->engine;

	if (__tw_wheel_lock(wheel))
		return;
	engine->counters.callbacks++;
	tw_wheel_turn_to_now(wheel, TW_FULL_BUDGET);
	__tw_wheel_leave(wheel, true);
}
