// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "calls.h"
#include "client.h"
#include "keeping.h"

/* Nothing but its keeper touches the feed of a destroyed wheel, so that needs no lock. */
static bool hold(struct tw_wheel *wheel)
{
	return !tw_wheel_lock(wheel);
}

static void let_go(struct tw_wheel *wheel, bool held)
{
	if (held)
		tw_wheel_unlock(wheel);
}

static struct tw_keeping *alloc_keeping(void)
{
	struct tw_keeping *keeping = kzalloc(sizeof(*keeping), GFP_TIMEWHEEL);

	if (!keeping)
		return NULL;
	mutex_init(&keeping->lock);
	keeping->feed.ring = kvzalloc(TW_FEED_BYTES, GFP_TIMEWHEEL);
	if (keeping->feed.ring)
		return keeping;
	kfree(keeping);
	return NULL;
}

/* Lets go of the blobs of the changes up to @number. Returns where the next begins, or @end. */
static u64 drop_entries(struct tw_feed *feed, u64 end, u64 number, u32 *blob_bytes)
{
	u64 at = feed->tail;

	*blob_bytes = 0;
	while (at < end && tw_feed_entry_at(feed, at)->change.number <= number) {
		struct tw_feed_entry *entry = tw_feed_entry_at(feed, at);

		if (entry->blob) {
			*blob_bytes += entry->blob->bytes;
			tw_blob_put(tw_blob_of(entry->blob));
		}
		at += entry->bytes;
		cond_resched();
	}
	return at;
}

void tw_keeping_free(struct tw_keeping *keeping)
{
	u32 unused;

	if (!keeping)
		return;
	drop_entries(&keeping->feed, keeping->feed.head, U64_MAX, &unused);
	kvfree(keeping->feed.ring);
	mutex_destroy(&keeping->lock);
	kfree(keeping);
}

/* In an entered wheel. What it did before counts as one change, which the feed lacks. */
static void install(struct tw_wheel *wheel, struct tw_keeping *keeping)
{
	struct tw_engine *engine = &wheel->engine;

	keeping->feed.paused = engine->counters.paused;
	keeping->feed.last = 1;
	keeping->feed.unsaved_since = engine->now;
	engine->counters.bytes += sizeof(*keeping) + TW_FEED_BYTES;
	engine->feed = &keeping->feed;
}

/* In an entered wheel that is empty. Its earlier changes have no bearing on what is restored. */
static void begin_restoring(struct tw_wheel *wheel)
{
	struct tw_keeping *keeping = tw_keeping_of(wheel);

	keeping->done = keeping->feed.last;
	keeping->unclaimed = true;
	tw_feed_set_restoring(&wheel->engine, true);
}

/* For a new wheel, before anyone can open it. */
int tw_keeping_await_restore(struct tw_wheel *wheel)
{
	struct tw_keeping *keeping = alloc_keeping();
	int err = keeping ? tw_wheel_enter(wheel) : -ENOMEM;

	if (err) {
		tw_keeping_free(keeping);
		return err;
	}
	install(wheel, keeping);
	begin_restoring(wheel);
	tw_wheel_leave(wheel);
	return 0;
}

static u32 flags_of(const struct tw_keeping *keeping)
{
	return (keeping->feed.restoring ? TIMEWHEEL_FEED_RESTORING : 0) |
	       (keeping->unclaimed ? TIMEWHEEL_FEED_UNCLAIMED : 0) |
	       (keeping->feed.paused ? TIMEWHEEL_FEED_PAUSED : 0);
}

/* In an entered wheel. With no keeper, nobody holds the mutex. */
static int attach(struct tw_wheel *wheel, struct tw_keeping **spare,
		  struct timewheel_follow *follow)
{
	bool begins = follow->flags && !tw_engine_is_restoring(&wheel->engine);
	struct tw_keeping *keeping = tw_keeping_of(wheel);

	if (keeping && keeping->has_keeper)
		return -EBUSY;
	if (begins && !tw_engine_is_empty(&wheel->engine))
		return -ENOTEMPTY;
	if (!keeping) {
		swap(keeping, *spare);
		if (!keeping)
			return -ENOMEM;
		install(wheel, keeping);
	}
	if (begins)
		begin_restoring(wheel);
	keeping->has_keeper = true;
	keeping->was_current = false;
	keeping->state = TIMEWHEEL_KEEPER_CATCHING_UP;
	keeping->error = 0;
	keeping->cursor = keeping->feed.tail;
	keeping->given = keeping->done;
	*follow = (struct timewheel_follow){
		.flags = flags_of(keeping),
		.done = keeping->done,
		.last = keeping->feed.last,
	};
	return 0;
}

int tw_keeping_follow(struct tw_client *client, struct timewheel_follow *follow)
{
	struct tw_wheel *wheel = client->wheel;
	struct tw_keeping *spare = NULL;
	int err;

	if (follow->flags & ~TIMEWHEEL_FEED_RESTORING)
		return -EINVAL;
	if (!READ_ONCE(wheel->engine.feed))
		spare = alloc_keeping();
	err = tw_wheel_enter(wheel);
	if (!err) {
		err = attach(wheel, &spare, follow);
		if (!err)
			client->opener.clock_offset[wheel->engine.settings.clock] = TW_AS_HELD;
		tw_wheel_leave(wheel);
	}
	tw_keeping_free(spare);
	if (!err)
		smp_store_release(&client->is_keeper, true);	/* see tw_client_is_keeper() */
	return err;
}

void tw_keeping_unfollow(struct tw_wheel *wheel)
{
	bool held = hold(wheel);

	tw_keeping_of(wheel)->has_keeper = false;
	let_go(wheel, held);
	wake_up_all(&wheel->syncers);
}

/* Returns the bytes written, or an error. */
static int copy_entry(const struct tw_feed_entry *entry, char __user *to, size_t room)
{
	const struct timewheel_record *record = (const void *)(entry + 1);
	size_t size = sizeof(entry->change) + record->size;

	if (size > room)
		return -EMSGSIZE;
	if (copy_to_user(to, &entry->change, entry->packed))
		return -EFAULT;
	if (entry->blob && tw_blob_copy_to_user(tw_blob_of(entry->blob), to + entry->packed,
						size - entry->packed))
		return -EFAULT;
	return (int)size;
}

/* From *@at towards @head. If it stops short, changes->last becomes the last number given. */
static int copy_entries(struct tw_keeping *keeping, u64 *at, u64 head,
			struct timewheel_changes *changes)
{
	char __user *to = u64_to_user_ptr(changes->buffer);
	u64 number = keeping->given;
	int used = 0;

	for (; *at < head; *at += tw_feed_entry_at(&keeping->feed, *at)->bytes) {
		const struct tw_feed_entry *entry = tw_feed_entry_at(&keeping->feed, *at);
		int size;

		/* A filler has no number. */
		if (entry->change.number <= number)
			continue;
		size = copy_entry(entry, to + used, changes->size - used);
		if (size < 0) {
			changes->last = number;
			changes->flags |= TIMEWHEEL_FEED_MORE;
			return used ?: size;
		}
		used += size;
		number = entry->change.number;
		cond_resched();
	}
	return used;
}

int tw_keeping_read(struct tw_wheel *wheel, struct timewheel_changes *changes)
{
	struct tw_keeping *keeping = tw_keeping_of(wheel);
	struct tw_feed *feed = &keeping->feed;
	u64 at, head;
	bool held;
	int used;

	if (changes->size > S32_MAX)
		return -EINVAL;
	if (mutex_lock_killable(&keeping->lock))
		return -EINTR;
	held = hold(wheel);
	head = feed->head;
	changes->last = feed->last;
	changes->flags = flags_of(keeping) | (held ? 0 : TIMEWHEEL_FEED_ENDED);
	changes->wall_offset_ns = tw_wheel_wall_offset(wheel);
	let_go(wheel, held);

	at = keeping->cursor;
	used = copy_entries(keeping, &at, head, changes);
	if (used >= 0) {
		held = hold(wheel);
		keeping->cursor = at;
		keeping->given = changes->last;
		if (feed->restoring && at == feed->head)
			memset(feed->cancelled, 0, sizeof(feed->cancelled));
		let_go(wheel, held);
	}
	mutex_unlock(&keeping->lock);
	return used;
}

static void mark_saved(struct tw_feed *feed, u64 number)
{
	const struct tw_feed_entry *next = tw_feed_entry_at(feed, feed->tail);

	feed->saved = number;
	if (feed->tail < feed->head && next->change.number == number + 1)
		feed->unsaved_since = next->change.time_ns;
}

static int check_report(const struct tw_keeping *keeping, const struct timewheel_report *report)
{
	bool failing = report->state == TIMEWHEEL_KEEPER_FAILING;
	bool valid = failing || report->state == TIMEWHEEL_KEEPER_CURRENT ||
		     report->state == TIMEWHEEL_KEEPER_CATCHING_UP ||
		     (report->state == TIMEWHEEL_KEEPER_RESTORING && keeping->feed.restoring);

	if (!valid || report->error > MAX_ERRNO || failing == !report->error ||
	    report->done < keeping->done || report->done > keeping->given)
		return -EINVAL;
	return 0;
}

static void accept_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeping *keeping = tw_keeping_of(wheel);
	struct tw_feed *feed = &keeping->feed;
	u32 blob_bytes;
	u64 tail = drop_entries(feed, keeping->cursor, report->done, &blob_bytes);
	bool entered = !tw_wheel_enter(wheel);

	feed->tail = tail;
	feed->blob_bytes -= blob_bytes;
	keeping->done = report->done;
	keeping->state = report->state;
	keeping->error = report->error;
	if (report->error) {
		keeping->cursor = tail;
		keeping->given = report->done;
	} else {
		keeping->unclaimed = false;
	}
	if (report->state == TIMEWHEEL_KEEPER_CURRENT) {
		keeping->was_current = true;
		mark_saved(feed, report->done);
	}
	if (!entered)
		return;
	if (feed->restoring && !report->error && report->state != TIMEWHEEL_KEEPER_RESTORING)
		tw_feed_set_restoring(&wheel->engine, false);
	tw_wheel_leave(wheel);
	wake_up_all(&wheel->syncers);
}

int tw_keeping_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeping *keeping = tw_keeping_of(wheel);
	int err;

	if (mutex_lock_killable(&keeping->lock))
		return -EINTR;
	err = check_report(keeping, report);
	if (!err)
		accept_report(wheel, report);
	mutex_unlock(&keeping->lock);
	return err;
}

static __poll_t readiness(const struct tw_keeping *keeping)
{
	if (keeping->given == keeping->feed.last)
		return 0;
	if (keeping->awaited > keeping->given || tw_feed_is_pressing(&keeping->feed))
		return EPOLLIN | EPOLLRDNORM | EPOLLPRI;
	return EPOLLIN | EPOLLRDNORM;
}

/* A keeper that is letting changes gather is woken only if they cannot wait. */
__poll_t tw_keeping_take_news(struct tw_keeping *keeping)
{
	__poll_t events = readiness(keeping);

	if (keeping->announced > keeping->given)
		return events & EPOLLPRI;
	keeping->announced = keeping->feed.last;
	return events;
}

__poll_t tw_keeping_poll(struct file *file, struct tw_wheel *wheel, poll_table *table)
{
	__poll_t events;

	poll_wait(file, &wheel->keeper, table);
	if (tw_wheel_lock(wheel))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	events = readiness(tw_keeping_of(wheel));
	tw_wheel_unlock(wheel);
	return events;
}

static u16 state_of(const struct tw_keeping *keeping)
{
	if (!keeping->has_keeper)
		return keeping->feed.restoring ? TIMEWHEEL_KEEPER_HALF_RESTORED :
						 TIMEWHEEL_KEEPER_GONE;
	return keeping->feed.restoring && !keeping->error ? TIMEWHEEL_KEEPER_RESTORING :
							    keeping->state;
}

void tw_keeping_describe(struct tw_wheel *wheel, struct timewheel_counters *counters)
{
	const struct tw_keeping *keeping = tw_keeping_of(wheel);
	const struct tw_feed *feed = &keeping->feed;

	counters->keeper = state_of(keeping);
	counters->keeper_error = keeping->error;
	counters->unsaved = min_t(u64, feed->last - feed->saved, U32_MAX);
	counters->unsaved_ns = counters->unsaved ? wheel->engine.now - feed->unsaved_since : 0;
}

static bool can_save(const struct tw_keeping *keeping)
{
	return state_of(keeping) == TIMEWHEEL_KEEPER_CURRENT ||
	       state_of(keeping) == TIMEWHEEL_KEEPER_CATCHING_UP;
}

/* 0 once change @number is on disk, -EINPROGRESS while it may get there, or why it will not. */
static int progress_of(struct tw_wheel *wheel, u64 number)
{
	const struct tw_keeping *keeping = tw_keeping_of(wheel);
	int err = tw_wheel_lock(wheel);

	if (err)
		return err;
	if (keeping->feed.saved < number || !keeping->was_current)
		err = can_save(keeping) ? -EINPROGRESS : -EIO;
	tw_wheel_unlock(wheel);
	return err;
}

/* Waits until all that the wheel has done so far is on disk. */
int tw_wheel_sync(struct tw_wheel *wheel)
{
	struct tw_keeping *keeping;
	u64 number = 0;
	int err;

	/* Linux AIO would hold one of the whole kernel's workers for as long as a keeper likes. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;
	err = tw_wheel_enter(wheel);
	if (err)
		return err;
	keeping = tw_keeping_of(wheel);
	if (keeping && can_save(keeping)) {
		number = keeping->feed.last;
		keeping->awaited = number;
	}
	tw_wheel_leave(wheel);

	if (!number)
		return keeping ? -EIO : -EINVAL;
	return wait_event_interruptible(wheel->syncers,
					(err = progress_of(wheel, number)) != -EINPROGRESS) ?: err;
}
