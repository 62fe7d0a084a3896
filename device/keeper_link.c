// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "blob.h"
#include "hold.h"
#include "keeper_link.h"

/* Nothing but its keeper touches the feed of a destroyed wheel, so that needs no lock. */
static bool lock_if_alive(struct tw_wheel *wheel)
{
	return !tw_wheel_lock(wheel);
}

static void unlock_if(struct tw_wheel *wheel, bool alive)
{
	if (alive)
		tw_wheel_unlock(wheel);
}

static struct tw_keeper_link *alloc_link(void)
{
	struct tw_keeper_link *link = kzalloc(sizeof(*link), GFP_TIMEWHEEL);

	if (!link)
		return NULL;
	mutex_init(&link->lock);
	link->feed.ring = tw_alloc(TW_FEED_BYTES, GFP_TIMEWHEEL | __GFP_ZERO);
	if (link->feed.ring)
		return link;
	kfree(link);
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

void tw_keeper_link_free(struct tw_keeper_link *link)
{
	u32 unused;

	if (!link)
		return;
	drop_entries(&link->feed, link->feed.head, U64_MAX, &unused);
	tw_free(link->feed.ring, TW_FEED_BYTES);
	mutex_destroy(&link->lock);
	kfree(link);
}

/* In an entered wheel. What it did before counts as one change, which the feed lacks. */
static void install(struct tw_wheel *wheel, struct tw_keeper_link *link)
{
	struct tw_engine *engine = &wheel->engine;

	link->feed.paused = engine->counters.paused;
	link->feed.last = 1;
	link->feed.unsaved_since = engine->now;
	engine->counters.bytes += sizeof(*link) + TW_FEED_BYTES;
	engine->feed = &link->feed;
}

/* In an entered wheel that is empty. Its earlier changes have no bearing on what is restored. */
static void begin_restoring(struct tw_wheel *wheel)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);

	link->done = link->feed.last;
	link->unclaimed = true;
	tw_feed_set_restoring(&wheel->engine, true);
}

/* For a new wheel, before anyone can open it. */
int tw_keeper_await_restore(struct tw_wheel *wheel)
{
	struct tw_keeper_link *link = alloc_link();
	int err = link ? tw_wheel_enter(wheel) : -ENOMEM;

	if (err) {
		tw_keeper_link_free(link);
		return err;
	}
	install(wheel, link);
	begin_restoring(wheel);
	tw_wheel_leave(wheel);
	return 0;
}

static u32 flags_of(const struct tw_keeper_link *link)
{
	return (link->feed.restoring ? TIMEWHEEL_FEED_RESTORING : 0) |
	       (link->unclaimed ? TIMEWHEEL_FEED_UNCLAIMED : 0) |
	       (link->feed.paused ? TIMEWHEEL_FEED_PAUSED : 0);
}

/* In an entered wheel. With no keeper, nobody holds the mutex. */
static int attach(struct tw_wheel *wheel, struct tw_keeper_link **spare,
		  struct timewheel_follow *follow)
{
	bool begins = follow->flags && !tw_engine_is_restoring(&wheel->engine);
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);

	if (link && link->has_keeper)
		return -EBUSY;
	if (begins && !tw_engine_is_empty(&wheel->engine))
		return -ENOTEMPTY;
	if (!link) {
		swap(link, *spare);
		if (!link)
			return -ENOMEM;
		install(wheel, link);
	}
	if (begins)
		begin_restoring(wheel);
	link->has_keeper = true;
	link->was_current = false;
	link->state = TIMEWHEEL_KEEPER_CATCHING_UP;
	link->error = 0;
	link->cursor = link->feed.tail;
	tw_feed_rewind(&link->feed, link->done);
	*follow = (struct timewheel_follow){
		.flags = flags_of(link),
		.done = link->done,
		.last = link->feed.last,
	};
	return 0;
}

static void set_among_readers(struct tw_wheel *wheel, bool among_readers)
{
	WRITE_ONCE(wheel->busy_files,
		   wheel->busy_files + among_readers - wheel->keeper_is_among_readers);
	wheel->keeper_is_among_readers = among_readers;
}

/* From then on the file that @opener describes sees times as the engine holds them. */
int tw_keeper_follow(struct tw_wheel *wheel, struct tw_opener *opener, bool was_polled,
		     struct timewheel_follow *follow)
{
	struct tw_keeper_link *spare = NULL;
	int err;

	if (follow->flags & ~TIMEWHEEL_FEED_RESTORING)
		return -EINVAL;
	if (!READ_ONCE(wheel->engine.feed))
		spare = alloc_link();
	err = tw_wheel_enter(wheel);
	if (!err) {
		err = attach(wheel, &spare, follow);
		if (!err) {
			opener->clock_offset[wheel->engine.settings.clock] = TW_AS_HELD;
			set_among_readers(wheel, was_polled);
		}
		tw_wheel_leave(wheel);
	}
	tw_keeper_link_free(spare);
	return err;
}

void tw_keeper_unfollow(struct tw_wheel *wheel)
{
	bool alive = lock_if_alive(wheel);

	tw_keeper_link_of(wheel)->has_keeper = false;
	set_among_readers(wheel, false);
	unlock_if(wheel, alive);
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
static int copy_entries(struct tw_keeper_link *link, u64 *at, u64 head,
			struct timewheel_changes *changes)
{
	char __user *to = u64_to_user_ptr(changes->buffer);
	u64 number = link->feed.given;
	int used = 0;

	for (; *at < head; *at += tw_feed_entry_at(&link->feed, *at)->bytes) {
		const struct tw_feed_entry *entry = tw_feed_entry_at(&link->feed, *at);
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

int tw_keeper_read(struct tw_wheel *wheel, struct timewheel_changes *changes)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	struct tw_feed *feed = &link->feed;
	u64 at, head;
	bool alive;
	int used;

	if (changes->size > S32_MAX)
		return -EINVAL;
	if (mutex_lock_killable(&link->lock))
		return -EINTR;
	alive = lock_if_alive(wheel);
	head = feed->head;
	changes->last = feed->last;
	changes->flags = flags_of(link) | (alive ? 0 : TIMEWHEEL_FEED_ENDED);
	changes->wall_offset_ns = tw_wheel_wall_offset(wheel);
	unlock_if(wheel, alive);

	at = link->cursor;
	used = copy_entries(link, &at, head, changes);
	if (used >= 0) {
		alive = lock_if_alive(wheel);
		link->cursor = at;
		link->feed.given = changes->last;
		if (feed->restoring && at == feed->head)
			memset(feed->cancelled, 0, sizeof(feed->cancelled));
		unlock_if(wheel, alive);
	}
	mutex_unlock(&link->lock);
	return used;
}

static void mark_saved(struct tw_feed *feed, u64 number)
{
	const struct tw_feed_entry *next = tw_feed_entry_at(feed, feed->tail);

	feed->saved = number;
	if (feed->tail < feed->head && next->change.number == number + 1)
		feed->unsaved_since = next->change.time_ns;
}

static int check_report(const struct tw_keeper_link *link, const struct timewheel_report *report)
{
	bool failing = report->state == TIMEWHEEL_KEEPER_FAILING;
	bool valid = failing || report->state == TIMEWHEEL_KEEPER_CURRENT ||
		     report->state == TIMEWHEEL_KEEPER_CATCHING_UP ||
		     (report->state == TIMEWHEEL_KEEPER_RESTORING && link->feed.restoring);

	if (!valid || report->error > MAX_ERRNO || failing == !report->error ||
	    report->done < link->done || report->done > link->feed.given)
		return -EINVAL;
	return 0;
}

static void accept_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	struct tw_feed *feed = &link->feed;
	u32 blob_bytes;
	u64 tail = drop_entries(feed, link->cursor, report->done, &blob_bytes);
	bool entered = !tw_wheel_enter(wheel);

	feed->tail = tail;
	feed->blob_bytes -= blob_bytes;
	link->done = report->done;
	link->state = report->state;
	link->error = report->error;
	if (report->error) {
		link->cursor = tail;
		tw_feed_rewind(feed, report->done);
	} else {
		link->unclaimed = false;
	}
	if (report->state == TIMEWHEEL_KEEPER_CURRENT) {
		link->was_current = true;
		mark_saved(feed, report->done);
	}
	if (!entered)
		return;
	if (feed->restoring && !report->error && report->state != TIMEWHEEL_KEEPER_RESTORING)
		tw_feed_set_restoring(&wheel->engine, false);
	tw_wheel_leave(wheel);
	wake_up_all(&wheel->syncers);
}

int tw_keeper_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	int err;

	if (mutex_lock_killable(&link->lock))
		return -EINTR;
	err = check_report(link, report);
	if (!err)
		accept_report(wheel, report);
	mutex_unlock(&link->lock);
	return err;
}

__poll_t tw_keeper_poll(struct tw_wheel *wheel)
{
	__poll_t events;

	if (tw_wheel_lock(wheel))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	events = tw_poll_events_for(tw_feed_news(wheel->engine.feed));
	tw_wheel_unlock(wheel);
	return events;
}

static u16 state_of(const struct tw_keeper_link *link)
{
	if (!link->has_keeper)
		return link->feed.restoring ? TIMEWHEEL_KEEPER_HALF_RESTORED :
						 TIMEWHEEL_KEEPER_GONE;
	return link->feed.restoring && !link->error ? TIMEWHEEL_KEEPER_RESTORING :
							    link->state;
}

void tw_keeper_describe(struct tw_wheel *wheel, struct timewheel_counters *counters)
{
	const struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	const struct tw_feed *feed = &link->feed;

	counters->keeper = state_of(link);
	counters->keeper_error = link->error;
	counters->unsaved = min_t(u64, feed->last - feed->saved, U32_MAX);
	counters->unsaved_ns = counters->unsaved ? wheel->engine.now - feed->unsaved_since : 0;
}

static bool can_save(const struct tw_keeper_link *link)
{
	return state_of(link) == TIMEWHEEL_KEEPER_CURRENT ||
	       state_of(link) == TIMEWHEEL_KEEPER_CATCHING_UP;
}

/* 0 once change @number is on disk, -EINPROGRESS while it may get there, or why it will not. */
static int progress_of(struct tw_wheel *wheel, u64 number)
{
	const struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	int err = tw_wheel_lock(wheel);

	if (err)
		return err;
	if (link->feed.saved < number || !link->was_current)
		err = can_save(link) ? -EINPROGRESS : -EIO;
	tw_wheel_unlock(wheel);
	return err;
}

/* Waits until all that the wheel has done so far is on disk. */
int tw_wheel_sync(struct tw_wheel *wheel)
{
	struct tw_keeper_link *link;
	u64 number = 0;
	int err;

	/* Linux AIO would hold one of the whole kernel's workers for as long as a keeper likes. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;
	err = tw_wheel_enter(wheel);
	if (err)
		return err;
	link = tw_keeper_link_of(wheel);
	if (link && can_save(link)) {
		number = link->feed.last;
		link->feed.awaited = number;
	}
	tw_wheel_leave(wheel);

	if (!number)
		return link ? -EIO : -EINVAL;
	return wait_event_interruptible(wheel->syncers,
					(err = progress_of(wheel, number)) != -EINPROGRESS) ?: err;
}
