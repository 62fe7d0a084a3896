// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "cli/formats/keys.h"
#include "store/feed.h"
#include "engine/words.h"

#define BUFFER_BYTES	(2 << 20)
#define LISTED_AT_ONCE	512

static int call(const struct feed *feed, unsigned long command, void *argument)
{
	int result = ioctl(feed->fd, command, argument);

	return result < 0 ? -errno : result;
}

void feed_init(struct feed *feed, struct timewheel *wheel)
{
	*feed = (struct feed){
		.fd = timewheel_fd(wheel),
		.buffer = g_malloc(BUFFER_BYTES),
		.changes = g_ptr_array_new(),
	};
}

int feed_follow(struct feed *feed, struct timewheel *wheel, struct timewheel_follow *follow)
{
	feed_init(feed, wheel);
	return call(feed, TIMEWHEEL_IOC_FOLLOW, follow);
}

void feed_free(struct feed *feed)
{
	g_ptr_array_unref(feed->changes);
	g_free(feed->buffer);
}

int feed_read(struct feed *feed)
{
	int bytes;

	feed->state = (struct timewheel_changes){ (uintptr_t)feed->buffer, BUFFER_BYTES };
	bytes = call(feed, TIMEWHEEL_IOC_CHANGES, &feed->state);
	g_ptr_array_set_size(feed->changes, 0);
	for (int at = 0; at < bytes;) {
		struct timewheel_change *change = (void *)(feed->buffer + at);

		g_ptr_array_add(feed->changes, change);
		at += (int)(sizeof(*change) + record_of(change)->size);
	}
	return MIN(bytes, 0);
}

int feed_report(struct feed *feed, uint64_t done, uint32_t state, int error)
{
	return call(feed, TIMEWHEEL_IOC_REPORT, &(struct timewheel_report){ done, state, error });
}

const char *key_of(const struct timewheel_record *record, struct key_text *room)
{
	if (record->key_size)
		return text_key_of(record);
	*tw_put_number(room->digits, record->id) = '\0';
	return room->digits;
}

static guint hash_timer(const void *change)
{
	struct key_text room;

	return hash_key(key_of(record_of(change), &room));
}

static gboolean is_same_timer(const void *one, const void *other)
{
	const struct timewheel_record *first = record_of(one), *second = record_of(other);

	return first->id == second->id && strcmp(text_key_of(first), text_key_of(second)) == 0;
}

static bool is_partial(const struct timewheel_change *change)
{
	return !(change->flags & (TIMEWHEEL_CHANGE_WHOLE | TIMEWHEEL_CHANGE_GONE));
}

/* A job that is delivered and acknowledged between two commits then costs one statement. */
void feed_drop_overtaken(struct feed *feed)
{
	g_autoptr(GHashTable) later = g_hash_table_new(hash_timer, is_same_timer);
	void **changes = feed->changes->pdata;
	guint kept = feed->changes->len;

	for (guint i = feed->changes->len; i--;) {
		struct timewheel_change *change = changes[i], *next;

		if (change->flags & TIMEWHEEL_CHANGE_OF_WHEEL)
			continue;
		next = g_hash_table_lookup(later, change);
		if (next && (is_partial(change) || !is_partial(next)))
			continue;
		g_hash_table_add(later, change);
		changes[--kept] = change;
	}
	g_ptr_array_remove_range(feed->changes, 0, kept);
}

int feed_list_some(struct feed *feed, uint64_t *cursor, record_fn *function, void *context)
{
	struct timewheel_fetch fetch = {
		(uintptr_t)feed->buffer, BUFFER_BYTES, LISTED_AT_ONCE, *cursor,
		.flags = TIMEWHEEL_WITH_SERIES,
	};
	int count = call(feed, TIMEWHEEL_IOC_WALK, &fetch);
	const char *at = feed->buffer;

	for (int i = 0; i < count; i++) {
		const struct timewheel_record *record = (const void *)at;

		function(record, context);
		at += record->size;
	}
	*cursor = fetch.cursor;
	return count;
}
