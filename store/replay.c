// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/feed_client.h"
#include "store/history.h"
#include "store/replay.h"
#include "store/spool.h"
#include "store/sql.h"

static int open_spool(struct spool *spool, const struct store *store)
{
	g_autofree char *path = store_path_beside(store, SPOOL_SUFFIX);

	return spool_open_to_read(spool, path);
}

/* One that was left out counts, since a copy may have begun there. */
static uint64_t last_change_in(const struct spool *spool)
{
	const struct spool_entry *entry;
	uint64_t last = 0, at = spool->header->tail;

	for (; (entry = spool_sound_entry(spool, at)); at += entry->bytes)
		last = entry->change.number;
	return at < spool->header->left_out_at ? last : MAX(last, spool->header->left_out);
}

/*
 * It may be another wheel's, or a backup may have been put in the database's place. After a
 * power cut it may be older than the database. Amid a copy that lacks changes of any number.
 */
static bool goes_on_from(const struct spool *spool, const struct stored_wheel *stored)
{
	return spool->header->instance == stored->instance && stored->epoch &&
	       spool->header->saved <= stored->change &&
	       last_change_in(spool) >= stored->change + !stored->copying;
}

/* A power cut can leave a new spool with no length or header. */
bool store_needs_replay(struct store *from)
{
	struct spool spool;
	int err = from->has_wheel ? open_spool(&spool, from) : -ENOENT;
	bool is_needed;

	if (err && err != -ENOENT && err != -EUCLEAN)
		store_fail(from, -err, "the file with " SPOOL_SUFFIX " after its name cannot be "
			   "read: %s", strerror(-err));
	if (err)
		return false;
	is_needed = goes_on_from(&spool, &from->found);
	spool_close(&spool);
	return is_needed;
}

static void apply(struct store *store, struct stored_wheel *stored, const struct tw_change *change)
{
	uint32_t cause = change->head.cause;
	struct timer_row row;

	if (change->head.flags & TIMEWHEEL_CHANGE_OF_WHEEL) {
		if (cause == TIMEWHEEL_OP_PAUSE || cause == TIMEWHEEL_OP_RESUME)
			stored->paused = cause == TIMEWHEEL_OP_PAUSE;
		return;
	}
	if (change->head.flags & TIMEWHEEL_CHANGE_GONE) {
		store_delete(store, change->job.key);
		return;
	}
	timer_row_make(&row, stored, &change->job);
	if (change->head.flags & TIMEWHEEL_CHANGE_WHOLE)
		store_put(store, &row);
	else
		store_update(store, &row, 0, 0);
}

/* Unlike a timer's row, these would count a change twice. */
static void count_change(struct store *store, struct stored_wheel *stored,
			 const struct tw_change *change)
{
	int64_t wall_offset = stored->origin_ns + stored->step_ns;

	if (change->head.number != stored->change + 1)
		stored->history_state = HISTORY_OWES_GAP;
	if (change->fate)
		history_add(store, stored, change, wall_offset);
	if (change->head.cause == TIMEWHEEL_CAUSE_DELIVERY && stored->tuning.rate) {
		stored->tuning.rate_used++;
		stored->rate_used_ns = change->head.time_ns + wall_offset;
	}
}

/* Whether the clocks still differ as they did, and so no power cut has shortened the spool. */
static bool is_same_boot(const struct stored_wheel *stored)
{
	bool counts_suspend = stored->plan.settings.clock == TIMEWHEEL_CLOCK_BOOTTIME;
	int64_t offset = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) -
			 timewheel_now(counts_suspend ? TIMEWHEEL_CLOCK_BOOTTIME :
							TIMEWHEEL_CLOCK_MONOTONIC);

	return llabs(offset - stored->origin_ns - stored->step_ns) < TIMEWHEEL_SECOND;
}

/* For a store that needs no replay, or has had it. Only the process was killed, if so. */
static bool has_all_that_was_done(const struct store *store)
{
	struct spool spool;
	bool has_all;

	if (!store->has_wheel || open_spool(&spool, store))
		return false;
	has_all = spool.header->instance == store->found.instance && is_same_boot(&store->found) &&
		  MAX(spool.header->saved, spool.header->left_out) <= store->found.change;
	spool_close(&spool);
	return has_all;
}

/* From the tail, since a change that the database has already leaves its row as it is. */
int store_replay(struct store *to, const struct store *from)
{
	struct stored_wheel stored = from->found;
	const struct spool_entry *entry;
	struct spool spool;
	int err = open_spool(&spool, from);

	if (err)
		return store_fail(to, -err, "its spool cannot be read: %s", strerror(-err));
	for (uint64_t at = spool.header->tail; (entry = spool_sound_entry(&spool, at));
	     at += entry->bytes) {
		struct tw_change change;

		tw_change_from(&change, &entry->change);
		apply(to, &stored, &change);
		if (change.head.number > from->found.change)
			count_change(to, &stored, &change);
		stored.change = entry->change.number;
	}
	spool_close(&spool);
	to->found = stored;
	to->error = -store_commit(to, &stored);
	return -to->error;
}

/* A file that is in doubt will be refused, and its spool stays for a salvage. */
int store_claim_whole(struct store *store, const char *path, const char *name, enum depth depth)
{
	g_autofree char *spool = NULL;

	if (store_claim(store, path, depth) || *store->doubt)
		return -store->error;
	if (store->has_unchecked_rows && store_needs_replay(store) &&
	    (store_check_again(store, CHECK_ALL) || *store->doubt))
		return -store->error;
	store->found.name = name;
	if (store_needs_replay(store) &&
	    !store_open_to_write(store, &store->found) && !store_replay(store, store))
		store_check_again(store, depth);
	if (store->found.history_state == HISTORY_OPEN && has_all_that_was_done(store))
		store->found.history_state = HISTORY_CLOSED;
	spool = store_path_beside(store, SPOOL_SUFFIX);
	if (!store->error)
		unlink(spool);
	return -store->error;
}
