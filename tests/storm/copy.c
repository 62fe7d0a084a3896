// SPDX-License-Identifier: MIT
/* Timers as their records show them, by id or key. A process has one such set. */
#include <search.h>
#include <string.h>

#include "storm.h"

struct item {
	bool is_ticked_off;
	/* With its series, key and payload behind it. */
	struct timewheel_record record;
};

static void *tree;
static size_t unticked;

static int compare(const void *left, const void *right)
{
	const struct timewheel_record *one = left, *other = right;

	if (one->id != other->id)
		return one->id < other->id ? -1 : 1;
	return strcmp(key_of(one), key_of(other));
}

static struct item *item_of(void *record)
{
	return record - offsetof(struct item, record);
}

static struct item *find(const struct timewheel_record *timer)
{
	void **node = tfind(timer, &tree, compare);

	return node ? item_of(*node) : NULL;
}

static void release(void *record)
{
	unticked -= !item_of(record)->is_ticked_off;
	free(item_of(record));
}

void copy_clear(void)
{
	tdestroy(tree, release);
	tree = NULL;
}

/* These two return whether they knew the timer. */
bool copy_remove(const struct timewheel_record *timer)
{
	struct item *item = find(timer);

	if (!item)
		return false;
	tdelete(timer, &tree, compare);
	release(&item->record);
	return true;
}

/* From a record with no payload. */
bool copy_update(const struct timewheel_record *timer)
{
	struct item *item = find(timer);

	if (!item || item->record.data != timer->data ||
	    item->record.series_size != timer->series_size ||
	    item->record.payload_size != timer->payload_size)
		return false;
	memcpy(&item->record, timer, sizeof(*timer) + timer->series_size);
	return true;
}

void copy_store(const struct timewheel_record *timer)
{
	struct item *item = malloc(offsetof(struct item, record) + timer->size);

	require(item);
	copy_remove(timer);
	item->is_ticked_off = false;
	memcpy(&item->record, timer, timer->size);
	require(tsearch(&item->record, &tree, compare));
	unticked++;
}

/* Falling due is no change, so of the states only death counts. */
static bool is_same(const struct timewheel_record *one, const struct timewheel_record *other)
{
	bool dead = one->state == TIMEWHEEL_STATE_DEAD;
	size_t rest = one->series_size + one->key_size + 1 + one->payload_size;

	return one->data == other->data && one->deadline_ns == other->deadline_ns &&
	       one->period_ns == other->period_ns && one->flags == other->flags &&
	       one->attempt == other->attempt && one->count == other->count &&
	       dead == (other->state == TIMEWHEEL_STATE_DEAD) &&
	       (one->due_ns == other->due_ns || !(dead || one->count)) &&
	       one->series_size == other->series_size &&
	       one->payload_size == other->payload_size && !memcmp(one + 1, other + 1, rest);
}

/* Returns whether it has just that timer. */
bool copy_tick_off(const struct timewheel_record *timer)
{
	struct item *item = find(timer);

	if (!item)
		return false;
	unticked -= !item->is_ticked_off;
	item->is_ticked_off = true;
	return is_same(&item->record, timer);
}

bool copy_is_ticked_off(void)
{
	return !unticked;
}
