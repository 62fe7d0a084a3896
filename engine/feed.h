/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The feed: a ring of numbered changes, for a wheel that is kept. The engine
 * appends at the head. The host may read what lies before that outside a hold,
 * and moves the tail. A change that finds no room gets only its number.
 */
#ifndef TIMEWHEEL_FEED_H
#define TIMEWHEEL_FEED_H

#include "request.h"

/* A tenth of a second of sets, at a rate that no database keeps up with. */
#define TW_FEED_BYTES		(8U << 20)
#define TW_FEED_BLOB_BYTES	(32U << 20)
#define TW_FEED_FILTER_BITS	1024

/* With a blob, its record lacks the payload and the zeros after that. */
struct tw_feed_entry {
	u32 bytes;		/* to the next entry */
	u16 packed;		/* of the change, as far as tw_record_pack() goes; 0 in a filler */
	u16 tail;		/* of the fate and the error, which come next */
	struct tw_piece *blob;	/* to which the host holds a reference */
	struct timewheel_change change __aligned(8);
};

struct tw_feed {
	char *ring;
	u64 head, tail;		/* bytes ever appended, and ever dropped */
	u32 blob_bytes;
	u64 last;		/* the number of the latest change */
	u64 saved;		/* of the latest on disk */
	u64 given;		/* up to which the keeper has read */
	u64 awaited;		/* for which a sync has waited */
	u64 announced;		/* the latest when the keeper was last woken */
	s64 unsaved_since;
	/* Left by a request, for the host to take that reference. */
	struct tw_piece *new_blob;
	struct timewheel_fate fate;	/* that goes with the next change, unless it is all zero */
	bool paused;		/* as users asked, whether or not it is restoring */
	bool restoring;
	/* While restoring: hashes of what was cancelled since the keeper last read all. */
	u64 cancelled[TW_FEED_FILTER_BITS / 64];
};

struct tw_timer;

/* These are for a wheel with a feed. @timer is as it now is, or NULL for the wheel itself. */
void tw_feed_append(struct tw_engine *engine, u32 cause, u32 flags, const struct tw_timer *timer);
int tw_feed_cancel_unrestored(struct tw_engine *engine, u64 id, struct tw_key key);
void tw_feed_hold_fate(struct tw_engine *engine, u32 outcome, const struct tw_timer *timer);
void tw_feed_set_restoring(struct tw_engine *engine, bool restoring);

static __always_inline void tw_feed_note(struct tw_engine *engine, u32 cause, u32 flags,
					 const struct tw_timer *timer)
{
	if (unlikely(engine->feed))
		tw_feed_append(engine, cause, flags, timer);
}

/* For before @timer changes, and so before that is noted. A failure that kills it shows as dead. */
static __always_inline void tw_feed_note_fate(struct tw_engine *engine, u32 outcome,
					      const struct tw_timer *timer)
{
	if (unlikely(engine->feed))
		tw_feed_hold_fate(engine, outcome, timer);
}

/* The fate of the attempt that holds @timer back. With no @answer its lease has run out. */
void tw_feed_note_replaced(struct tw_engine *engine, u32 outcome, const struct tw_timer *timer,
			   const struct tw_request *answer);

static inline bool tw_engine_is_restoring(const struct tw_engine *engine)
{
	return unlikely(engine->feed) && engine->feed->restoring;
}

/* If so, the keeper may be about to restore what a user has just cancelled. */
static inline bool tw_feed_may_hold_cancel(const struct tw_feed *feed, u64 id)
{
	return feed->cancelled[id % TW_FEED_FILTER_BITS / 64] >> id % 64 & 1;
}

enum tw_feed_news {
	TW_FEED_NO_NEWS,
	TW_FEED_UNREAD,
	TW_FEED_URGENT,		/* a sync waits, or the ring is filling */
};

static inline enum tw_feed_news tw_feed_news(const struct tw_feed *feed)
{
	if (feed->given == feed->last)
		return TW_FEED_NO_NEWS;
	if (feed->awaited > feed->given || feed->head - feed->tail > TW_FEED_BYTES / 4 ||
	    feed->blob_bytes > TW_FEED_BLOB_BYTES / 4)
		return TW_FEED_URGENT;
	return TW_FEED_UNREAD;
}

/* What to wake the keeper for. One that lets changes gather polls only for what is urgent. */
static inline enum tw_feed_news tw_feed_take_news(struct tw_feed *feed)
{
	enum tw_feed_news news = tw_feed_news(feed);

	if (news == TW_FEED_UNREAD && feed->announced == feed->last)
		return TW_FEED_NO_NEWS;
	feed->announced = feed->last;
	return news;
}

/* Makes the changes after @number unread, and news again. */
static inline void tw_feed_rewind(struct tw_feed *feed, u64 number)
{
	feed->given = number;
	feed->announced = number;
}

/* Its change and all that follows. With no blob that is just what the keeper gets. */
static inline char *tw_feed_entry_bytes(const struct tw_feed_entry *entry)
{
	return (char *)entry + offsetof(struct tw_feed_entry, change);
}

static inline char *tw_feed_entry_tail(const struct tw_feed_entry *entry)
{
	return tw_feed_entry_bytes(entry) + entry->packed;
}

static inline struct tw_feed_entry *tw_feed_entry_at(const struct tw_feed *feed, u64 offset)
{
	return (void *)(feed->ring + offset % TW_FEED_BYTES);
}

#endif
