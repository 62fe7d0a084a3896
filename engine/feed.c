// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "feed.h"
#include "record.h"
#include "running.h"

#define ENTRY_MAX	(sizeof(struct tw_feed_entry) + TW_PACKED_MAX + \
			 sizeof(struct timewheel_fate) + timewheel_error_room(TIMEWHEEL_ERROR_MAX))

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

static void add_tail(struct tw_feed_entry *entry, const struct timewheel_fate *fate,
		     const struct tw_record *record)
{
	struct timewheel_record *packed = (void *)(entry + 1);
	char *tail = tw_feed_entry_tail(entry);

	entry->tail = 0;
	if (fate->outcome) {
		entry->change.flags |= TIMEWHEEL_CHANGE_FATE;
		memcpy(tail, fate, sizeof(*fate));
		entry->tail = sizeof(*fate);
		packed->size += sizeof(*fate);
	}
	if (record->head.error_size)
		memcpy(tail + entry->tail, record->error, tw_record_error_room(record));
	entry->tail += tw_record_error_room(record);
}

static void append(struct tw_engine *engine, u32 cause, u32 flags, const struct tw_record *record)
{
	struct tw_feed *feed = engine->feed;
	u32 blob_bytes = record->blob ? record->blob->bytes : 0;
	struct timewheel_fate fate = feed->fate;
	struct tw_feed_entry *entry;

	feed->fate.outcome = 0;
	if (fate.outcome == TIMEWHEEL_FATE_FAILED && record->head.state == TIMEWHEEL_STATE_DEAD)
		fate.outcome = TIMEWHEEL_FATE_DEAD;
	if (feed->last++ == feed->saved)
		feed->unsaved_since = engine->now;
	if (!has_room(feed, blob_bytes))
		return;
	entry = next_entry(feed);
	entry->change = (struct timewheel_change){ feed->last, engine->now, cause, flags };
	entry->packed = sizeof(entry->change) + tw_record_pack(record, entry + 1);
	add_tail(entry, &fate, record);
	entry->bytes = offsetof(struct tw_feed_entry, change) +
		       (entry->packed + entry->tail + 7) / 8 * 8;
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
	if (timer && !(flags & TIMEWHEEL_CHANGE_GONE))
		tw_record_add_error(engine, timer, &record);
	append(engine, cause, flags, &record);
}

void tw_feed_hold_fate(struct tw_engine *engine, u32 outcome, const struct tw_timer *timer)
{
	bool was_leased = tw_timer_is(timer, TW_HAS_RECEIPT | TW_IN_LEASE) ||
			  tw_timer_lapsed(engine, timer);
	struct timewheel_fate *fate = &engine->feed->fate;
	s64 start = was_leased ? tw_receipt_time(engine, timer->lease->receipt) : -1;

	*fate = (struct timewheel_fate){
		outcome, tw_timer_is(timer, TW_TRIED) ? timer->node.attempt : 0, -1, -1
	};
	if (outcome == TIMEWHEEL_FATE_CANCELLED && !tw_timer_is(timer, TW_IN_LEASE))
		return;
	if (start >= 0)
		fate->ran_ns = max_t(s64, engine->now - start, 0);
	/* Only a delivery with no lease is done with none. */
	if (outcome == TIMEWHEEL_FATE_DONE && !was_leased) {
		start = engine->now;
		fate->attempt++;
	}
	if (start >= 0 && fate->attempt && !tw_timer_is(timer, TW_EXTRA))
		fate->late_ns = max_t(s64, start - tw_timer_deadline(engine, timer), 0);
}

void tw_feed_note_replaced(struct tw_engine *engine, u32 outcome, const struct tw_timer *timer,
			   const struct tw_request *answer)
{
	struct tw_record record;

	if (!engine->feed)
		return;
	tw_feed_hold_fate(engine, outcome, timer);
	tw_record_name(&record, tw_timer_id(timer), tw_timer_key(timer));
	tw_record_set_error(&record, tw_fault_text(tw_fault_in(answer),
						   answer ? answer->error : NULL));
	append(engine, answer ? answer->plain.op : TIMEWHEEL_CAUSE_LEASE_END,
	       TIMEWHEEL_CHANGE_OF_WHEEL, &record);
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
