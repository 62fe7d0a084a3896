// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "feed.h"
#include "record.h"

#define ENTRY_MAX	(sizeof(struct tw_feed_entry) + TW_PACKED_MAX)

/* With enough to spare for a filler at the end of the ring. */
static bool has_room(const struct tw_feed *feed, u32 blob_bytes)
{
	return feed->head - feed->tail + 3 * ENTRY_MAX <= TW_FEED_BYTES &&
	       feed->blob_bytes + blob_bytes <= TW_FEED_BLOB_BYTES;
}

/* An entry is in one piece, and leaves room for at least a filler. */
static struct tw_feed_entry *next_entry(struct tw_feed *feed)
{
	u32 left = TW_FEED_BYTES - feed->head % TW_FEED_BYTES;

	if (left < ENTRY_MAX + sizeof(struct tw_feed_entry)) {
		*tw_feed_entry_at(feed, feed->head) = (struct tw_feed_entry){ left };
		feed->head += left;
	}
	return tw_feed_entry_at(feed, feed->head);
}

static void append(struct tw_engine *engine, u32 cause, u32 flags, const struct tw_record *record)
{
	struct tw_feed *feed = engine->feed;
	u32 blob_bytes = record->blob ? record->blob->bytes : 0;
	struct tw_feed_entry *entry;

	if (feed->last++ == feed->saved)
		feed->unsaved_since = engine->now;
	if (!has_room(feed, blob_bytes))
		return;
	entry = next_entry(feed);
	entry->change = (struct timewheel_change){ feed->last, engine->now, cause, flags };
	entry->packed = sizeof(entry->change) + tw_record_pack(record, entry + 1);
	entry->bytes = offsetof(struct tw_feed_entry, change) + (entry->packed + 7) / 8 * 8;
	entry->blob = record->blob;
	feed->head += entry->bytes;
	feed->blob_bytes += blob_bytes;
	feed->new_blob = record->blob;
}

void tw_feed_append(struct tw_engine *engine, u32 cause, u32 flags, const struct tw_timer *timer)
{
	struct tw_record record;

	if (timer)
		tw_record_describe(engine, TW_AS_HELD, timer, &record);
	else
		tw_record_name(&record, 0, (struct tw_key){ "" });
	if (!(flags & TIMEWHEEL_CHANGE_WHOLE))
		tw_record_skip_payload(&record);
	append(engine, cause, flags, &record);
}

/*
 * While restoring, a timer may be on disk alone, and no listing could show that
 * it was cancelled. So every cancel is fed, or else refused.
 */
int tw_feed_cancel_unrestored(struct tw_engine *engine, u64 id, struct tw_key key)
{
	struct tw_feed *feed = engine->feed;
	struct tw_record record;

	if (!has_room(feed, 0))
		return -ENOBUFS;
	feed->cancelled[id % TW_FEED_FILTER_BITS / 64] |= 1ULL << id % 64;
	tw_record_name(&record, key.size ? 0 : id, key);
	append(engine, TIMEWHEEL_OP_CANCEL, TIMEWHEEL_CHANGE_GONE, &record);
	return 0;
}

void tw_feed_set_restoring(struct tw_engine *engine, bool restoring)
{
	engine->feed->restoring = restoring;
	engine->counters.paused = restoring || engine->feed->paused;
	tw_engine_repeat_news(engine);
}
