// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <sys/stat.h>

#include "program/messages.h"
#include "store/log.h"
#include "store/round.h"

/* How long a round copies, so that the feed does not fill meanwhile. */
#define COPY_US		50000
#define LONE_COPY_US	500000	/* if it ignores the feed */
#define REOPEN_TRIES	10

/* Drops what the database has already. Returns whether any change is missing. */
static bool find_gap(struct tw_feed_client *feed, uint64_t *applied)
{
	bool gap;

	while (feed->count && feed->changes[0]->head.number <= *applied) {
		feed->changes++;
		feed->count--;
	}
	gap = feed->state.last > *applied + feed->count;
	*applied = MAX(*applied, feed->state.last);
	return gap;
}

static void apply(struct keeper *keeper, const struct tw_change *change, bool amid_gap)
{
	struct timer_row row;

	if (change->head.flags & TIMEWHEEL_CHANGE_GONE) {
		if (store_delete(&keeper->store, change->job.key) && keeper->restore)
			restore_forget(keeper->restore, change->job.key);
		rewind_forget(&keeper->rewind, change->job.key);
		return;
	}
	timer_row_make(&row, &keeper->now.stored, &change->job);
	if (change->head.flags & TIMEWHEEL_CHANGE_WHOLE)
		store_put(&keeper->store, &row);
	else if (!amid_gap)
		copy_apply_update(&keeper->now.copy, &keeper->store, &row);
	if (change->head.cause == TIMEWHEEL_OP_RESTORE) {
		timer_row_end_epoch(&row, &keeper->now.stored);
		rewind_remember(&keeper->rewind, &row);
	}
}

/* The old instance's timers all come back as times, which no step of the clock moves. */
static void begin_epoch(struct keeper *keeper)
{
	struct keeper_progress *now = &keeper->now;

	store_end_epoch(&keeper->store, &now->stored);
	now->stored.epoch++;
	now->stored.step_ns = 0;
	now->has_origin = false;
	now->is_epoch_over = false;
}

static void note_clocks(struct keeper_progress *progress, int64_t wall_offset)
{
	struct stored_wheel *stored = &progress->stored;

	if (!progress->has_origin)
		stored->origin_ns = wall_offset;
	progress->has_origin = true;
	stored->step_ns = wall_offset - stored->origin_ns;
}

/* A wheel that has delivered and cancelled nothing has had no fate to miss. */
static void owe_gap(struct keeper *keeper)
{
	struct timewheel_status status;

	if (timewheel_describe(keeper->wheel, &status) || status.counters.delivered ||
	    status.counters.cancelled)
		keeper->now.stored.history_state = HISTORY_OWES_GAP;
}

enum how_far { APPLY_NOTHING, APPLY_UNTIL_GAP, APPLY_ALL };

/* Before any are dropped, and in their order: a jump in their numbers is a gap. */
static void add_fates(struct keeper *keeper, uint64_t before)
{
	const struct tw_feed_client *feed = &keeper->feed;
	struct stored_wheel *stored = &keeper->now.stored;

	for (size_t i = 0; i < feed->count; before = feed->changes[i++]->head.number) {
		if (feed->changes[i]->head.number != before + 1)
			owe_gap(keeper);
		if (feed->changes[i]->fate)
			history_add(&keeper->store, stored, feed->changes[i],
				    feed->state.wall_offset_ns);
	}
	if (feed->state.last > before)
		owe_gap(keeper);
}

/* Returns whether it had a gap. It ends, since the feed gets no room until the next report. */
static bool read_feed(struct keeper *keeper, enum how_far how_far)
{
	struct tw_feed_client *feed = &keeper->feed;
	uint64_t read = keeper->now.stored.change;
	bool gap = false;

	do {
		uint64_t before = read;

		check(tw_feed_client_read(feed), "read the wheel's changes");
		note_clocks(&keeper->now, feed->state.wall_offset_ns);
		gap |= find_gap(feed, &read);
		/* A wheel that has ended cannot be copied. */
		if (keeper_has_lost_wheel(keeper))
			how_far = APPLY_ALL;
		if (how_far == APPLY_NOTHING || (how_far == APPLY_UNTIL_GAP && gap)) {
			if (read > before)
				owe_gap(keeper);
			continue;
		}
		add_fates(keeper, before);
		tw_feed_client_drop_overtaken(feed);
		for (size_t i = 0; i < feed->count; i++)
			apply(keeper, feed->changes[i], gap);
		store_flush(&keeper->store);
	} while (feed->state.flags & TIMEWHEEL_FEED_MORE);
	return gap;
}

/* A copy stands for every change before it. A failing keeper's must free room, not fill it. */
static void begin_copy(struct keeper *keeper)
{
	keeper->now.stored.change = keeper->feed.state.last;
	keeper->now.copy_ignores_feed = keeper->error;
	copy_begin(&keeper->now.copy, &keeper->store);
}

/*
 * A copy that meets a gap goes on without the feed, since one that began again might never
 * end. It then stands for the changes up to the last round before the gap.
 */
static void follow_feed(struct keeper *keeper, enum round_kind kind)
{
	struct keeper_progress *now = &keeper->now;
	bool cannot_copy = !now->stored.restored || kind == ROUND_LAST;
	bool ignores = now->copy.phase == COPY_WANTED || now->copy_ignores_feed;
	int64_t history_last = now->stored.history_last;
	bool gap = read_feed(keeper, cannot_copy ? APPLY_ALL :
				     ignores ? APPLY_NOTHING : APPLY_UNTIL_GAP);

	if (cannot_copy || keeper_has_lost_wheel(keeper)) {
		now->stored.change = keeper->feed.state.last;
		if (gap)
			copy_want(&now->copy);
	} else if (!gap && !ignores) {
		now->stored.change = keeper->feed.state.last;
	} else {
		/* Half of a timer's story must not be laid over a row that the copy has renewed. */
		if (!ignores) {
			store_roll_back(&keeper->store);
			now->stored.history_last = history_last;
		}
		if (now->copy.phase == COPY_NONE || now->copy.phase == COPY_WANTED)
			begin_copy(keeper);
		else
			now->copy_ignores_feed = true;
	}
}

struct timewheel_status keeper_look(const struct keeper *keeper)
{
	struct timewheel_status status;

	check(timewheel_describe(keeper->wheel, &status), "look at the wheel");
	return status;
}

/* A wheel may have held more than its limits, if they were lowered. Returns whether any rose. */
static bool lift_limits(const struct keeper *keeper)
{
	struct timewheel_settings now = keeper_look(keeper).settings;

	check(keeper->host.change_limits(keeper, TIMEWHEEL_TIMERS_MAX, TIMEWHEEL_BYTES_MAX),
	      "raise the wheel's limits for the restore, which takes root");
	return now.max != TIMEWHEEL_TIMERS_MAX || now.max_bytes != TIMEWHEEL_BYTES_MAX;
}

/* Also those that a keeper lifted before it was killed. */
static void put_limits_back(const struct keeper *keeper)
{
	const struct timewheel_settings *wanted = &keeper->now.stored.plan.settings;
	struct timewheel_settings now = keeper_look(keeper).settings;
	uint64_t max = 0, max_bytes = 0;

	if (now.max == TIMEWHEEL_TIMERS_MAX && now.max != wanted->max)
		max = wanted->max;
	if (now.max_bytes == TIMEWHEEL_BYTES_MAX && now.max_bytes != wanted->max_bytes)
		max_bytes = wanted->max_bytes;
	if (max || max_bytes)
		check(keeper->host.change_limits(keeper, max, max_bytes),
		      "put the wheel's limits back, which takes root");
}

static void begin_restore(struct keeper *keeper)
{
	keeper->restore = restore_new(&keeper->store, &keeper->now.stored, keeper->wheel,
				      &keeper->rewind);
	if (!keeper->host.resume_lease)
		return;
	if (!keeper->leases)
		keeper->leases = g_array_new(false, false, sizeof(struct stored_lease));
	restore_collect_leases(keeper->restore, keeper->leases);
}

/* At the end of the restore, so that its length takes nothing from them. */
static void resume_leases(struct keeper *keeper)
{
	g_autoptr(GArray) leases = g_steal_pointer(&keeper->leases);

	for (size_t i = 0; leases && i < leases->len; i++) {
		struct stored_lease *lease = &g_array_index(leases, struct stored_lease, i);

		keeper->host.resume_lease(keeper, lease);
		g_free(lease->key);
	}
}

static void restore_a_batch(struct keeper *keeper)
{
	struct store *store = &keeper->store;
	int result;

	if (!keeper->restore)
		begin_restore(keeper);
	result = restore_some(keeper->restore);
	if (store->error)
		fail(result == -EUCLEAN || result == -ERANGE ? EXIT_BAD_INPUT : EXIT_REFUSED,
		     "cannot restore from %s: %s", store->path, store->reason);
	if (result == -EBADMSG) {
		keeper->has_met_damage = true;
		return;
	}
	if (result != -ENOSPC || !lift_limits(keeper))
		check(result, "restore the wheel");
	if (result)
		return;
	put_limits_back(keeper);
	resume_leases(keeper);
	keeper->now.stored.restored = true;
	store->has_unchecked_rows = false;
	restore_free(g_steal_pointer(&keeper->restore));
}

static int rewind_after_step(struct keeper *keeper)
{
	int moved = rewind_timers(&keeper->rewind, keeper->wheel);

	if (moved > 0)
		note("the clock was far ahead at the restore; put %d timer%s back on schedule",
		     moved, plural(moved));
	return MIN(moved, 0);
}

static void do_some_work(struct keeper *keeper, bool has_stepped, enum round_kind kind)
{
	struct keeper_progress *now = &keeper->now;
	struct copy_ends ends = { keeper->wheel, &keeper->store, &now->stored };
	int err = has_stepped ? copy_waits_again(&ends) : 0;

	if (!err && now->stored.restored)
		err = rewind_after_step(keeper);
	if (kind == ROUND_USUAL && !err && !keeper->store.error) {
		if (!now->stored.restored)
			restore_a_batch(keeper);
		else if (now->copy.phase)
			err = copy_some(&now->copy, &ends,
					now->copy_ignores_feed ? LONE_COPY_US : COPY_US);
	}
	if (err != -ENODEV)
		check(err, "list the timers");
	now->copy_ignores_feed &= now->copy.phase != COPY_NONE;
}

/* Both before the feed is read, for history's sake, and after, since a sync covers a tuning. */
static void note_tuning(struct keeper *keeper)
{
	struct keeper_progress *now = &keeper->now;
	struct timewheel_tuning tuning = {};

	if (timewheel_tune(keeper->wheel, &tuning))
		return;
	if (tuning.history_ns != now->stored.tuning.history_ns ||
	    tuning.history_rows != now->stored.tuning.history_rows)
		now->upkeep = (struct history_upkeep){};
	now->stored.tuning = tuning;
	now->stored.rate_used_ns = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) -
				   (int64_t)tuning.rate_used_ago_ns;
}

/* On a full disk, a keeper that is failing must not need room for it. */
static void tend_history(struct keeper *keeper, enum round_kind kind)
{
	struct stored_wheel *stored = &keeper->now.stored;
	bool ends = keeper_has_lost_wheel(keeper) ||
		    (kind == ROUND_LAST && keeper->host.wheel_ends_at_stop);

	if (!keeper->error)
		history_pay_gap(&keeper->store, stored);
	history_tidy(&keeper->store, stored, &keeper->now.upkeep);
	if (stored->history_state != HISTORY_OWES_GAP)
		stored->history_state = ends ? HISTORY_CLOSED : HISTORY_OPEN;
}

/* A restore may have lifted the limits. A destroyed wheel stays as it was last seen. */
static void note_settings(struct keeper *keeper, const struct timewheel_status *status)
{
	struct stored_wheel *stored = &keeper->now.stored;
	struct stat node;

	stored->paused = keeper->feed.state.flags & TIMEWHEEL_FEED_PAUSED;
	stored->copying = keeper->now.copy.phase;
	if (!status->instance || fstat(keeper->host.node, &node))
		return;
	if (stored->restored)
		stored->plan.settings = status->settings;
	/* The kernel takes a node's rights away before it removes that. */
	if (node.st_mode & 0777) {
		stored->plan.uid = node.st_uid;
		stored->plan.gid = node.st_gid;
		stored->plan.mode = node.st_mode & 0777;
	}
}

/* Whether the store knows of more or fewer timers than there are. Only a quiet wheel can tell. */
static bool miscounts(const struct keeper *keeper, const struct timewheel_status *status)
{
	const struct timewheel_counters *counters = &status->counters;

	return status->instance && keeper->state == TIMEWHEEL_KEEPER_CURRENT &&
	       !keeper->now.stored.copying &&
	       counters->unsaved == keeper->now.stored.change - keeper->now.done &&
	       tw_timers_held(counters) != keys_count(&keeper->store.keys);
}

/* Sees what a new keeper would find, and mends it from the wheel. Returns whether it had to. */
static bool reopen_store(struct keeper *keeper)
{
	struct stored_wheel *stored = &keeper->now.stored;
	struct store *store = &keeper->store;
	int64_t commits = store->commits;
	bool is_ours, is_whole;

	restore_free(g_steal_pointer(&keeper->restore));
	if (store_check_again(store, CHECK_ALL) && store->error != EUCLEAN)
		fail(EXIT_REFUSED, "cannot use %s: %s", store->path, store->reason);
	is_ours = !store->error && store->has_wheel && store->found.instance == stored->instance;
	is_whole = is_ours && !*store->doubt && store->commits == commits &&
		   store->found.change == stored->change;
	if (!is_whole && !stored->restored)
		fail(EXIT_REFUSED, "%s was changed or damaged under the keeper", store->path);
	if (!is_whole)
		note("%s or its log was changed or damaged under the keeper, which now copies '%s' "
		     "to it again", store->path, stored->name);
	if (!is_ours)
		store_disown(store);
	stored->copying |= !is_whole;
	if (!is_whole)
		stored->history_state = HISTORY_OWES_GAP;
	keeper->now.upkeep = (struct history_upkeep){};
	store->will_be_renewed = true;
	if (store_open_to_write(store, stored))
		fail(EXIT_REFUSED, "cannot use %s: %s", store->path, store->reason);
	if (store->found.history_state == HISTORY_OWES_GAP)
		stored->history_state = HISTORY_OWES_GAP;
	return !is_whole || store->is_damaged;
}

/* Before any sync returns: is what was just committed there for the next keeper? */
static void check_files(struct keeper *keeper, bool suspects_damage)
{
	for (int tries = 0; tries < REOPEN_TRIES; tries++) {
		enum log_state state = log_state(&keeper->store);

		if (state == LOG_FILE_GONE) {
			log_close(&keeper->store);
			fail(EXIT_REFUSED, "%s was removed or renamed; start the keeper again",
			     keeper->store.path);
		}
		if (state == LOG_SOUND && !suspects_damage)
			return;
		/* Until it is restored, the wheel has less than the file. */
		if ((reopen_store(keeper) || suspects_damage) && keeper->now.stored.restored)
			copy_want(&keeper->now.copy);
		suspects_damage = false;
	}
	fail(EXIT_REFUSED, "another program keeps changing %s", keeper->store.path);
}

/* Once failing, it stays so until a whole copy has been written. */
static uint32_t state_of(const struct keeper *keeper, int error)
{
	const struct keeper_progress *now = &keeper->now;

	if (error || (keeper->error && now->stored.restored && now->copy.phase))
		return TIMEWHEEL_KEEPER_FAILING;
	if (!now->stored.restored)
		return TIMEWHEEL_KEEPER_RESTORING;
	return now->copy.phase ? TIMEWHEEL_KEEPER_CATCHING_UP : TIMEWHEEL_KEEPER_CURRENT;
}

static void tell_wheel(struct keeper *keeper, int error)
{
	struct keeper_progress *now = &keeper->now;
	uint32_t state = state_of(keeper, error);

	/* Each report of a failure has the feed read again. */
	if (!error && state == TIMEWHEEL_KEEPER_FAILING && now->done == now->stored.change)
		return;
	if (!error)
		now->done = now->stored.change;
	keeper->state = state;
	keeper->error = state == TIMEWHEEL_KEEPER_FAILING ? error ?: keeper->error : 0;
	check(tw_feed_client_report(&keeper->feed, now->done, state, keeper->error),
	      "report to the wheel");
}

int keeper_run_round(struct keeper *keeper, enum round_kind kind)
{
	struct keeper_progress before = keeper->now, *now = &keeper->now;
	struct timewheel_status status = {};
	int error = 0;

	if (now->is_epoch_over)
		begin_epoch(keeper);
	note_tuning(keeper);
	follow_feed(keeper, kind);
	if (!keeper_has_lost_wheel(keeper))
		do_some_work(keeper, now->stored.step_ns != before.stored.step_ns, kind);
	/* A restore itself writes nothing. */
	if (kind != ROUND_USUAL || now->stored.restored || keeper->store.error ||
	    now->stored.change != before.stored.change ||
	    now->stored.step_ns != before.stored.step_ns) {
		if (timewheel_describe(keeper->wheel, &status))
			status.instance = 0;
		note_tuning(keeper);
		note_settings(keeper, &status);
		tend_history(keeper, kind);
		error = -store_commit(&keeper->store, &now->stored);
	}
	if (error && error != keeper->error)
		note("cannot write to %s: %s. Syncs fail until that is mended", keeper->store.path,
		     keeper->store.reason);
	if (error) {
		*now = before;
		restore_free(g_steal_pointer(&keeper->restore));
	}
	keeper->has_met_damage |= error ? error == EUCLEAN : miscounts(keeper, &status);
	check_files(keeper, keeper->has_met_damage);
	keeper->has_met_damage = false;
	if (error && now->stored.restored && !keeper_has_lost_wheel(keeper))
		copy_want(&now->copy);
	tell_wheel(keeper, error);
	log_checkpoint(&keeper->store, error || kind == ROUND_FIRST);
	return error;
}
