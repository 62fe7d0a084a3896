// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "blob.h"
#include "hold.h"
#include "keeper_link.h"

/* On the stack, for changes on their way to the keeper. */
#define STAGE_BYTES	(BITS_PER_LONG * 24)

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

/* Of its change, as the keeper gets that. */
static size_t size_of(const struct tw_feed_entry *entry)
{
	const struct timewheel_record *record = (const void *)(entry + 1);

	return sizeof(entry->change) + record->size;
}

static int copy_entry(const struct tw_feed_entry *entry, char __user *to)
{
	size_t tail_at = size_of(entry) - entry->tail;

	if (copy_to_user(to, &entry->change, entry->packed) ||
	    (entry->tail && copy_to_user(to + tail_at, tw_feed_entry_tail(entry), entry->tail)))
		return -EFAULT;
	if (!entry->blob)
		return 0;
	return tw_blob_copy_to_user(tw_blob_of(entry->blob), to + entry->packed,
				    tail_at - entry->packed);
}

/* How far one read of the feed has come. */
struct reading {
	const struct tw_feed *feed;
	u64 at, head;		/* in the ring */
	u64 number;		/* of the last change that was given */
	size_t used;		/* of the buffer */
};

/* Passes over fillers, which have no number, and what was given before. NULL at the head. */
static __always_inline const struct tw_feed_entry *next_entry(struct reading *reading)
{
	while (reading->at < reading->head) {
		const struct tw_feed_entry *entry = tw_feed_entry_at(reading->feed, reading->at);

		if (entry->change.number > reading->number)
			return entry;
		reading->at += entry->bytes;
	}
	return NULL;
}

static __always_inline void pass_entry(struct reading *reading, const struct tw_feed_entry *entry)
{
	reading->at += entry->bytes;
	reading->number = entry->change.number;
	reading->used += size_of(entry);
}

/*
 * Gives @entry, and those after it that fit the @stage too. For each copy straight from
 * the ring, a hardened kernel would search for the ring among its mappings.
 */
static int give_some(struct reading *reading, const struct tw_feed_entry *entry, char *stage,
		     const struct timewheel_changes *changes)
{
	char __user *to = u64_to_user_ptr(changes->buffer + reading->used);
	size_t room = changes->size - reading->used, staged = 0;
	const struct tw_feed_entry *next;
	struct reading after = *reading;

	if (size_of(entry) > room)
		return -EMSGSIZE;
	room = min_t(size_t, room, STAGE_BYTES);
	for (next = entry; next && !next->blob && staged + size_of(next) <= room;
	     next = next_entry(&after)) {
		memcpy(stage + staged, tw_feed_entry_bytes(next), size_of(next));
		staged += size_of(next);
		pass_entry(&after, next);
	}
	if (staged ? copy_to_user(to, stage, staged) : copy_entry(entry, to))
		return -EFAULT;
	if (!staged)
		pass_entry(&after, entry);
	*reading = after;
	return 0;
}

/* From *@at towards @head. If it stops short, changes->last becomes the last number given. */
static noinline_for_stack int copy_entries(const struct tw_feed *feed, u64 *at, u64 head,
					   struct timewheel_changes *changes)
{
	struct reading reading = { feed, *at, head, feed->given };
	const struct tw_feed_entry *entry;
	char stage[STAGE_BYTES];
	int err = 0;

	while (!err && (entry = next_entry(&reading))) {
		err = give_some(&reading, entry, stage, changes);
		cond_resched();
	}
	*at = reading.at;
	if (err) {
		changes->last = reading.number;
		changes->flags |= TIMEWHEEL_FEED_MORE;
	}
	return (int)reading.used ?: err;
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
	used = copy_entries(feed, &at, head, changes);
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
	u64 tail = link->cursor;
	u32 blob_bytes = 0;
	bool entered;

	/* The blobs before the cursor were counted before the keeper read that far. */
	if (report->done < feed->given || data_race(feed->blob_bytes))
		tail = drop_entries(feed, link->cursor, report->done, &blob_bytes);
	entered = !tw_wheel_enter(wheel);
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
