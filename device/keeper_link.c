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
	tw_questions_init(&link->questions);
	link->keeper.feed.ring = tw_alloc(TW_FEED_BYTES, GFP_TIMEWHEEL | __GFP_ZERO);
	if (link->keeper.feed.ring)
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
	drop_entries(&link->keeper.feed, link->keeper.feed.head, U64_MAX, &unused);
	tw_free(link->keeper.feed.ring, TW_FEED_BYTES);
	mutex_destroy(&link->lock);
	kfree(link);
}

/* In an entered wheel. */
static void install(struct tw_wheel *wheel, struct tw_keeper_link *link)
{
	wheel->engine.counters.bytes += sizeof(*link) + TW_FEED_BYTES;
	tw_keeper_state_install(&wheel->engine, &link->keeper);
}

/* For a new wheel, before anyone can open it. */
int tw_keeper_await(struct tw_wheel *wheel, u32 flags)
{
	struct tw_keeper_link *link = alloc_link();
	int err = link ? tw_wheel_enter(wheel) : -ENOMEM;

	if (err) {
		tw_keeper_link_free(link);
		return err;
	}
	install(wheel, link);
	tw_keeper_state_await(&wheel->engine, flags);
	tw_wheel_leave(wheel);
	return 0;
}

/* In an entered wheel. With no keeper, nobody holds the mutex. */
static int attach(struct tw_wheel *wheel, struct tw_keeper_link **spare,
		  struct timewheel_follow *follow)
{
	int err = tw_keeper_state_check_follow(&wheel->engine, follow->flags);
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);

	if (err)
		return err;
	if (!link) {
		swap(link, *spare);
		if (!link)
			return -ENOMEM;
		install(wheel, link);
	}
	link->cursor = link->keeper.feed.tail;
	tw_keeper_state_follow(&wheel->engine, follow);
	return 0;
}

static void set_among_readers(struct tw_wheel *wheel, bool among_readers)
{
	WRITE_ONCE(wheel->busy_files,
		   wheel->busy_files + among_readers - wheel->keeper_is_among_readers);
	WRITE_ONCE(wheel->keeper_is_among_readers, among_readers);
}

/* From then on the file that @opener describes sees times as the engine holds them. */
int tw_keeper_follow(struct tw_wheel *wheel, struct tw_opener *opener, bool was_polled,
		     struct timewheel_follow *follow)
{
	struct tw_keeper_link *spare = NULL;
	int err;

	if (!tw_is_way_to_follow(follow->flags))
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
	bool alive;

	/* First, since another keeper may follow as soon as this one is gone. */
	tw_questions_close(&tw_keeper_link_of(wheel)->questions);
	alive = lock_if_alive(wheel);
	tw_keeper_link_of(wheel)->keeper.has_keeper = false;
	set_among_readers(wheel, false);
	unlock_if(wheel, alive);
	wake_up_all(&wheel->syncers);
}

/* Returns the bytes written, or an error. */
static int copy_entry(const struct tw_feed_entry *entry, char __user *to, size_t room)
{
	const struct timewheel_record *record = (const void *)(entry + 1);
	size_t size = sizeof(entry->change) + record->size, tail_at = size - entry->tail;

	if (size > room)
		return -EMSGSIZE;
	if (copy_to_user(to, &entry->change, entry->packed) ||
	    (entry->tail && copy_to_user(to + tail_at, tw_feed_entry_tail(entry), entry->tail)))
		return -EFAULT;
	if (entry->blob && tw_blob_copy_to_user(tw_blob_of(entry->blob), to + entry->packed,
						tail_at - entry->packed))
		return -EFAULT;
	return (int)size;
}

/* From *@at towards @head. If it stops short, changes->last becomes the last number given. */
static int copy_entries(struct tw_keeper_link *link, u64 *at, u64 head,
			struct timewheel_changes *changes)
{
	char __user *to = u64_to_user_ptr(changes->buffer);
	u64 number = link->keeper.feed.given;
	int used = 0;

	for (; *at < head; *at += tw_feed_entry_at(&link->keeper.feed, *at)->bytes) {
		const struct tw_feed_entry *entry = tw_feed_entry_at(&link->keeper.feed, *at);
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
	struct tw_feed *feed = &link->keeper.feed;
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
	changes->flags = tw_keeper_state_flags(&link->keeper) | (alive ? 0 : TIMEWHEEL_FEED_ENDED);
	changes->wall_offset_ns = tw_wheel_wall_offset(wheel);
	unlock_if(wheel, alive);

	at = link->cursor;
	used = copy_entries(link, &at, head, changes);
	if (used >= 0) {
		alive = lock_if_alive(wheel);
		link->cursor = at;
		link->keeper.feed.given = changes->last;
		if (feed->restoring && at == feed->head)
			memset(feed->cancelled, 0, sizeof(feed->cancelled));
		unlock_if(wheel, alive);
	}
	mutex_unlock(&link->lock);
	return used;
}

static void accept_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	struct tw_feed *feed = &link->keeper.feed;
	u32 blob_bytes;
	u64 tail = drop_entries(feed, link->cursor, report->done, &blob_bytes);
	bool entered = !tw_wheel_enter(wheel);

	feed->tail = tail;
	feed->blob_bytes -= blob_bytes;
	if (report->error)
		link->cursor = tail;
	tw_keeper_state_accept(&link->keeper, report,
			       tail < feed->head ? &tw_feed_entry_at(feed, tail)->change : NULL);
	if (!entered)
		return;
	tw_keeper_state_end_restoring(&wheel->engine, report);
	tw_wheel_leave(wheel);
	wake_up_all(&wheel->syncers);
}

int tw_keeper_report(struct tw_wheel *wheel, const struct timewheel_report *report)
{
	struct tw_keeper_link *link = tw_keeper_link_of(wheel);
	int err;

	if (mutex_lock_killable(&link->lock))
		return -EINTR;
	err = tw_keeper_state_check_report(&link->keeper, report);
	if (!err)
		accept_report(wheel, report);
	mutex_unlock(&link->lock);
	return err;
}

int tw_keeper_summarize(struct tw_wheel *wheel, const struct timewheel_summary *summary)
{
	int err = tw_wheel_enter(wheel);

	if (err)
		return err;
	err = tw_keeper_state_summarize(&wheel->engine, summary);
	tw_wheel_leave(wheel);
	return err;
}

__poll_t tw_keeper_poll(struct tw_wheel *wheel)
{
	__poll_t events;

	if (tw_wheel_lock(wheel))
		return EPOLLIN | EPOLLRDNORM | EPOLLHUP;
	events = tw_poll_events_for(tw_feed_news(wheel->engine.feed));
	tw_wheel_unlock(wheel);
	return events | (tw_questions_wait(&tw_keeper_link_of(wheel)->questions) ? EPOLLRDBAND : 0);
}

/* The link lasts as long as the caller's reference to the wheel. */
int tw_keeper_ask(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_message *message)
{
	struct tw_keeper_link *link;
	struct tw_question *question;
	int err = tw_wheel_lock(wheel);

	if (err)
		return err;
	link = tw_keeper_link_of(wheel);
	message->clock_offset_ns = tw_wheel_clock_offset(wheel, opener);
	tw_wheel_unlock(wheel);
	if (!link)
		return -ENODATA;
	question = tw_question_put(&link->questions, message);
	if (IS_ERR(question))
		return PTR_ERR(question);
	wake_up_interruptible_poll(&wheel->keeper, EPOLLRDBAND);
	if (READ_ONCE(wheel->keeper_is_among_readers))
		__wake_up(&wheel->readers, TASK_INTERRUPTIBLE, 0, poll_to_key(EPOLLRDBAND));
	return tw_question_await(&link->questions, question, message);
}

static int progress_of(struct tw_wheel *wheel, u64 number)
{
	int err = tw_wheel_lock(wheel);

	if (err)
		return err;
	err = tw_keeper_state_progress(tw_keeper_state_of(&wheel->engine), number);
	tw_wheel_unlock(wheel);
	return err;
}

/* Waits until all that the wheel has done so far is on disk. */
int tw_wheel_sync(struct tw_wheel *wheel)
{
	u64 number = 0;
	int err;

	/* Linux AIO would hold one of the whole kernel's workers for as long as a keeper likes. */
	if (current->flags & PF_KTHREAD)
		return -EINVAL;
	err = tw_wheel_enter(wheel);
	if (err)
		return err;
	err = tw_keeper_state_begin_sync(&wheel->engine, &number);
	tw_wheel_leave(wheel);
	if (err)
		return err;
	return wait_event_interruptible(wheel->syncers,
					(err = progress_of(wheel, number)) != -EINPROGRESS) ?: err;
}
