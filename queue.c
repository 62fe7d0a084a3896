// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/math64.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/sched.h>

#include "compat.h"
#include "pace.h"
#include "queue.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Entries moved by a callback; by a system call in passing, or on a crowded CPU. */
#define FULL_BUDGET	256
#define SMALL_BUDGET	16

/* The armed_tick of a wheel that has work left over. */
#define PAUSED		0

/* Written over memory that waits for the lock to be dropped. */
struct discarded {
	struct discarded *next;
	size_t bytes;
};

static s64 read_clock(const struct timewheel_settings *settings)
{
	return settings->clock == TIMEWHEEL_CLOCK_BOOTTIME ? ktime_get_boottime() : ktime_get();
}

static void turn(struct queue *queue, int budget)
{
	struct wheel *wheel = queue->wheel;
	u32 was_due = wheel_due_count(wheel);
	bool lagging;

	queue->now = read_clock(&queue->settings);
	queue->now_tick = div64_u64(queue->now, queue->settings.tick_ns);
	wheel_turn(wheel, queue->now_tick, budget);

	lagging = wheel->hand < queue->now_tick;
	queue->counters.behind += lagging && !queue->lagging;
	queue->lagging = lagging;
	if (wheel_due_count(wheel) != was_due)
		trace_timewheel_expire(queue, wheel_due_count(wheel) - was_due);
}

/* Reprograms the hrtimer only if the next work has moved earlier. */
static void arm(struct queue *queue)
{
	u64 tick = queue->wheel->next;
	s64 when;

	/* System calls may have done the work that a pause was for. */
	if (queue->armed_tick == PAUSED && tick > queue->now_tick)
		queue->armed_tick = WHEEL_NEVER;
	if (tick >= queue->armed_tick || queue->changing_clock)
		return;

	if (tick > queue->now_tick) {
		queue->armed_tick = tick;
		when = tick * queue->settings.tick_ns;
	} else {
		queue->armed_tick = PAUSED;
		when = read_clock(&queue->settings) + pace_pause();
	}
	hrtimer_start(&queue->hrtimer, when, HRTIMER_MODE_ABS_SOFT);
}

/* Ends a hold of the lock, and wakes one reader if there is news for it. */
static void arm_and_unlock(struct queue *queue) __releases(&queue->lock)
{
	struct wheel *wheel = queue->wheel;
	bool wake = wheel->newly_due && !list_empty(&wheel->due);

	wheel->newly_due = false;
	arm(queue);
	spin_unlock_bh(&queue->lock);

	/* Sleepers queue up first and then look under the lock, so none is missed. */
	if (wake && waitqueue_active(&queue->readers))
		wake_up_interruptible_poll(&queue->readers, EPOLLIN | EPOLLRDNORM);
}

static enum hrtimer_restart hrtimer_expired(struct hrtimer *hrtimer)
{
	struct queue *queue = container_of(hrtimer, struct queue, hrtimer);
	s64 start = ktime_get();

	spin_lock_bh(&queue->lock);
	if (queue->dead) {
		spin_unlock_bh(&queue->lock);
		return HRTIMER_NORESTART;
	}
	queue->counters.callbacks++;
	queue->armed_tick = WHEEL_NEVER;
	turn(queue, pace_is_crowded(start) ? SMALL_BUDGET : FULL_BUDGET);
	pace_charge(start, queue->wheel->next <= queue->now_tick);
	arm_and_unlock(queue);
	return HRTIMER_NORESTART;
}

/*
 * Takes the lock, reads the clock and brings the hand forward. Returns -ENODEV
 * if the wheel was destroyed. Either way, queue_leave() must follow.
 */
int queue_enter(struct queue *queue) __acquires(&queue->lock)
{
	spin_lock_bh(&queue->lock);
	if (unlikely(queue->dead))
		return -ENODEV;
	turn(queue, SMALL_BUDGET);
	return 0;
}

/* Has queue_leave() free @memory. */
void queue_discard(struct queue *queue, void *memory, size_t bytes)
{
	struct discarded *discarded = memory;

	lockdep_assert_held(&queue->lock);
	*discarded = (struct discarded){ queue->discarded, bytes };
	queue->discarded = discarded;
	queue->counters.bytes -= bytes;
}

/* Does all that changes made under the lock call for. May sleep. */
void queue_leave(struct queue *queue) __releases(&queue->lock)
{
	struct discarded *discarded, *next;

	if (unlikely(queue->dead)) {
		spin_unlock_bh(&queue->lock);
		return;
	}

	if (index_is_crowded(&queue->index) || index_is_sparse(&queue->index))
		index_resize(&queue->index);
	while (index_has_spare_level(&queue->index)) {
		void *level = index_take_level(&queue->index);

		queue_discard(queue, level, index_level_bytes(&queue->index));
	}
	discarded = queue->discarded;
	queue->discarded = NULL;
	arm_and_unlock(queue);

	for (; discarded; discarded = next) {
		next = discarded->next;
		quota_free(queue->quota, discarded, discarded->bytes);
	}
}

/**
 * queue_grow() - drop the lock to get what the index or the pool lacks
 * @queue: entered, and entered again on return, whatever the result
 * @unlimited: by max_user_bytes
 *
 * Anything may change meanwhile, so the caller starts its request afresh.
 *
 * Return: 0, -EDQUOT, -ENOMEM or -ENODEV.
 */
int queue_grow(struct queue *queue, bool unlimited) __must_hold(&queue->lock)
{
	bool for_index = index_needs_level(&queue->index);
	size_t bytes = for_index ? index_level_bytes(&queue->index) : POOL_BLOCK_BYTES;
	void *memory;

	queue_leave(queue);
	memory = quota_alloc(queue->quota, bytes, unlimited);
	if (queue_enter(queue)) {
		queue_leave(queue);
		if (!IS_ERR(memory))
			quota_free(queue->quota, memory, bytes);
		return queue_enter(queue);
	}
	if (IS_ERR(memory))
		return PTR_ERR(memory);

	queue->counters.bytes += bytes;
	if (for_index && index_needs_level(&queue->index) &&
	    bytes == index_level_bytes(&queue->index))
		index_give_level(&queue->index, memory);
	else if (!for_index && !pool_has_room(&queue->pool))
		pool_give_block(&queue->pool, memory);
	else
		queue_discard(queue, memory, bytes);
	return 0;
}

static u64 last_tick(const struct timewheel_settings *settings)
{
	return div64_u64(KTIME_MAX, settings->tick_ns) + 1;
}

static size_t rings_bytes(const struct timewheel_settings *settings)
{
	return wheel_bytes(settings->slots, last_tick(settings));
}

/* The hand starts at 0; the first turn brings it to the present in one step. */
static struct wheel *alloc_rings(struct quota *quota, const struct timewheel_settings *settings,
				 bool unlimited)
{
	struct wheel *wheel = quota_alloc(quota, rings_bytes(settings), unlimited);

	if (!IS_ERR(wheel))
		wheel_init(wheel, settings->slots, last_tick(settings), 0);
	return wheel;
}

static void adopt(struct queue *queue, const struct timewheel_settings *settings,
		  struct wheel *wheel)
{
	queue->settings = *settings;
	queue->wheel = wheel;
	queue->counters.bytes += rings_bytes(settings);
	queue->armed_tick = WHEEL_NEVER;
	pool_init(&queue->pool,
		  sizeof(struct timer) + (settings->lease_ns ? ALIGN(sizeof(struct lease), 8) : 0));
}

static void set_up_hrtimer(struct queue *queue, u32 clock)
{
	hrtimer_setup(&queue->hrtimer, hrtimer_expired,
		      clock == TIMEWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_SOFT);
}

static struct queue *alloc_queue(struct quota *quota, const struct timewheel_settings *settings,
				 bool unlimited)
{
	struct queue *queue = quota_alloc(quota, sizeof(*queue), unlimited);
	struct wheel *wheel;

	if (IS_ERR(queue))
		return queue;
	wheel = alloc_rings(quota, settings, unlimited);
	if (IS_ERR(wheel)) {
		quota_free(quota, queue, sizeof(*queue));
		return ERR_CAST(wheel);
	}

	memset(queue, 0, sizeof(*queue));
	queue->quota = quota;
	queue->counters.bytes = sizeof(*queue);
	adopt(queue, settings, wheel);
	return queue;
}

/* Makes a wheel that the current user owns. Returns it, or an error pointer. */
struct queue *queue_create(u32 kind, const struct timewheel_settings *asked, bool unlimited)
{
	struct timewheel_settings settings = *asked;
	struct quota *quota = NULL;
	struct queue *queue;
	u64 key[2];
	int err;

	err = settings_complete(&settings);
	if (err)
		return ERR_PTR(err);

	/* A user wheel counts always, as its next opener may have a limit. */
	if (kind == TIMEWHEEL_KIND_USER || !unlimited) {
		quota = quota_get();
		if (!quota)
			return ERR_PTR(-ENOMEM);
	}
	queue = alloc_queue(quota, &settings, unlimited);
	if (IS_ERR(queue)) {
		quota_put(quota);
		return queue;
	}

	spin_lock_init(&queue->lock);
	init_waitqueue_head(&queue->readers);
	init_waitqueue_head(&queue->writers);
	kref_init(&queue->refs);
	get_random_bytes(key, sizeof(key));
	index_init(&queue->index, key);
	set_up_hrtimer(queue, settings.clock);
	queue->last_receipt = get_random_u64() >> 2;
	queue->instance = get_random_u64() ?: 1;
	queue->kind = kind;
	queue->owner = current_euid();
	return queue;
}

/*
 * Gives an empty private wheel new settings. The caller keeps two of these
 * from overlapping. Timers may be set as soon as the lock is dropped, but the
 * hrtimer can only change clock outside it, so arming waits until the end.
 */
int queue_configure(struct queue *queue, const struct timewheel_settings *asked, bool unlimited)
{
	struct timewheel_settings settings = *asked;
	struct wheel *wheel;
	void *block;
	int err;

	if (queue->kind != TIMEWHEEL_KIND_PRIVATE)
		return -EPERM;
	err = settings_complete(&settings);
	if (err)
		return err;
	if (queue_in_use(queue))
		return -EBUSY;
	wheel = alloc_rings(queue->quota, &settings, unlimited);
	if (IS_ERR(wheel))
		return PTR_ERR(wheel);

	/* Only its last close shuts a private wheel down, so entering succeeds. */
	queue_enter(queue);
	if (queue->index.count) {
		queue_leave(queue);
		quota_free(queue->quota, wheel, rings_bytes(&settings));
		return -EBUSY;
	}
	while ((block = pool_take_block(&queue->pool)))
		queue_discard(queue, block, POOL_BLOCK_BYTES);
	queue_discard(queue, queue->wheel, rings_bytes(&queue->settings));
	adopt(queue, &settings, wheel);
	queue->changing_clock = true;
	queue_leave(queue);

	hrtimer_cancel(&queue->hrtimer);
	set_up_hrtimer(queue, settings.clock);

	queue_enter(queue);
	queue->changing_clock = false;
	queue_leave(queue);
	return 0;
}

/* Whether it holds timers, or anyone but the caller has a reference. */
bool queue_in_use(struct queue *queue)
{
	bool in_use;

	/* In this order: a writer's timers are in place before its reference goes. */
	if (kref_read(&queue->refs) > 1)
		return true;
	spin_lock_bh(&queue->lock);
	in_use = queue->index.count;
	spin_unlock_bh(&queue->lock);
	return in_use;
}

/*
 * Ends the wheel now, although files may still refer to it. Whoever takes the
 * lock after us sees it dead and touches nothing, so neither the hrtimer nor
 * the timers' memory needs the lock, and freeing may take its time.
 */
void queue_shut_down(struct queue *queue)
{
	bool was_dead;
	void *memory;

	spin_lock_bh(&queue->lock);
	was_dead = queue->dead;
	WRITE_ONCE(queue->dead, true);
	spin_unlock_bh(&queue->lock);
	if (was_dead)
		return;

	wake_up_all(&queue->readers);
	wake_up_all(&queue->writers);
	hrtimer_cancel(&queue->hrtimer);

	while ((memory = pool_take_block(&queue->pool))) {
		quota_free(queue->quota, memory, POOL_BLOCK_BYTES);
		cond_resched();
	}
	while ((memory = index_take_level(&queue->index)))
		quota_free(queue->quota, memory, index_level_bytes(&queue->index));
	quota_free(queue->quota, queue->wheel, rings_bytes(&queue->settings));
}

static void release(struct kref *refs)
{
	struct queue *queue = container_of(refs, struct queue, refs);
	struct quota *quota = queue->quota;

	queue_shut_down(queue);
	quota_free(quota, queue, sizeof(*queue));
	quota_put(quota);
}

void queue_put(struct queue *queue)
{
	kref_put(&queue->refs, release);
}
