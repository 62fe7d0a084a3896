// SPDX-License-Identifier: MIT
#include <errno.h>

#include "program/messages.h"
#include "program/service.h"
#include "store/attach.h"
#include "store/replay.h"
#include "store/text_formats.h"

void refuse_second_keeper(const char *name)
{
	fail(EXIT_REFUSED, "'%s' has a keeper already; stop that one first", name);
}

static noreturn void refuse_other_wheel(const struct keeper *keeper)
{
	fail(EXIT_BAD_INPUT, "'%s' has timers, and is not the wheel that %s records. Both were "
	     "left as they are. To keep this wheel, give a new file; to get the file's timers "
	     "back, destroy the wheel first", keeper->now.stored.name, keeper->store.path);
}

static noreturn void refuse_file(const struct keeper *keeper, const char *why)
{
	const struct store *store = &keeper->store;

	fail(EXIT_BAD_INPUT, "cannot use %s: %s. It was left as it is; put a backup in its place, "
	     "or move it and any log away to begin a new one%s", store->path, why,
	     store->has_wheel && *store->doubt ? ". 'timewheel restore --salvage' takes what is "
						 "sound from it" : "");
}

void keeper_check_store(const struct keeper *keeper, int err)
{
	const struct store *store = &keeper->store;

	if (err == -EUCLEAN && is_in_text_format(store->fd))
		fail(EXIT_BAD_INPUT, "%s is the text that an earlier release saved. Run 'timewheel "
		     "-w %s restore %s', and then keep the wheel in a new file", store->path,
		     keeper->now.stored.name, store->path);
	if (err == -EUCLEAN)
		refuse_file(keeper, store->reason);
	if (err)
		fail(EXIT_REFUSED, "cannot use %s: %s", store->path, store->reason);
}

static struct timewheel_follow follow(struct keeper *keeper, uint32_t flags)
{
	struct timewheel_follow answer = { flags };
	const char *name = keeper->now.stored.name;
	int err = tw_feed_client_follow(&keeper->feed, keeper->wheel, &answer);

	if (err == -EBUSY)
		refuse_second_keeper(name);
	if (err == -ENOTEMPTY)
		refuse_other_wheel(keeper);
	if (err == -EPERM)
		fail(EXIT_REFUSED, "cannot keep '%s': that takes its owner, or root on the host",
		     name);
	check(err, "keep the wheel");
	keeper->now.done = answer.done;
	return answer;
}

/* Goes on where the database left off, if the feed reaches back that far. */
static void resume(struct keeper_progress *now, const struct timewheel_follow *feed)
{
	now->has_origin = true;
	/* A save has none. */
	now->is_epoch_over = !now->stored.epoch;
	if (now->stored.change < feed->done || now->stored.change > feed->last) {
		now->stored.change = feed->done;
		now->stored.copying = true;
		now->stored.history_state = HISTORY_OWES_GAP;
	}
	if (now->stored.copying)
		copy_want(&now->copy);
}

static void trust_wheel(struct keeper *keeper, const struct timewheel_status *status)
{
	struct keeper_progress *now = &keeper->now;

	now->stored.change = follow(keeper, 0).done;
	now->stored.plan.settings = status->settings;
	if (status->counters.delivered || status->counters.cancelled)
		now->stored.history_state = HISTORY_OWES_GAP;
	now->stored.restored = true;
	now->stored.copying = true;
	now->is_epoch_over = true;
	copy_want(&now->copy);
}

/* Whoever made the wheel gave it its settings. An old module has no others. */
static void restore_tuning(const struct keeper *keeper)
{
	struct timewheel_tuning tuning = stored_tuning(&keeper->now.stored);
	int err = timewheel_tune(keeper->wheel, &tuning);

	if (err != -EOPNOTSUPP || tuning.rate || tuning.max_running)
		check(err, "give the wheel its rate and other settings");
}

static void trust_file(struct keeper *keeper, const struct timewheel_status *status)
{
	struct timewheel_follow feed = follow(keeper, TIMEWHEEL_FEED_RESTORING);
	struct stored_wheel *stored = &keeper->now.stored;

	if (!(feed.flags & TIMEWHEEL_FEED_UNCLAIMED) && stored->instance != status->instance &&
	    tw_timers_held(&status->counters))
		refuse_other_wheel(keeper);
	if (stored->instance == status->instance &&
	    status->counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED) {
		resume(&keeper->now, &feed);
		return;
	}
	if (stored->paused)
		check(timewheel_pause(keeper->wheel), "pause the wheel");
	restore_tuning(keeper);
	/* The old wheel may have gone on without its keeper, or the power have failed. */
	if (stored->history_state == HISTORY_OPEN)
		stored->history_state = HISTORY_OWES_GAP;
	stored->plan.settings = status->settings;
	stored->restored = false;
	stored->copying = false;
	stored->change = feed.done;
	keeper->now.is_epoch_over = true;
}

int keeper_attach(struct keeper *keeper)
{
	struct timewheel_status status = keeper_look(keeper);
	struct stored_wheel *stored = &keeper->now.stored;

	if (!keeper->store.has_wheel) {
		trust_wheel(keeper, &status);
	} else if (stored->instance == status.instance && stored->restored) {
		struct timewheel_follow feed = follow(keeper, 0);

		resume(&keeper->now, &feed);
	} else {
		trust_file(keeper, &status);
	}
	stored->instance = status.instance;
	stored->tuning = stored_tuning(stored);
	/* Only now: this may replace a file that was yet to be refused. */
	if (store_open_to_write(&keeper->store, stored))
		return -keeper->store.error;
	if (keeper->store.found.history_state == HISTORY_OWES_GAP)
		stored->history_state = HISTORY_OWES_GAP;
	return 0;
}

/* Whether the wheel is there, and has all that the file should have. */
static bool can_renew_file(const struct keeper *keeper)
{
	const struct store *store = &keeper->store;
	struct timewheel_status status;

	if (!keeper->wheel)
		return false;
	status = keeper_look(keeper);
	return status.counters.keeper != TIMEWHEEL_KEEPER_HALF_RESTORED &&
	       (!store->has_wheel ||
		(store->found.instance == status.instance && store->found.restored));
}

void keeper_claim_file(struct keeper *keeper, const char *path)
{
	struct stored_wheel *stored = &keeper->now.stored;
	struct store *store = &keeper->store;
	const char *name = stored->name;
	/* With no wheel yet, all of the file will be restored. */
	enum depth depth = keeper->wheel ? CHECK_ALL : CHECK_ALL_BUT_ROWS;

	service_will_read(path);
	keeper_check_store(keeper, store_claim_whole(store, path, name, depth));
	store->will_be_renewed = can_renew_file(keeper);
	if (*store->doubt && !store->will_be_renewed)
		refuse_file(keeper, store->doubt);
	if (*store->doubt && store->has_wheel)
		note("%s: %s. The wheel is copied to it again", path, store->doubt);
	if (store->has_wheel)
		*stored = store->found;
	stored->name = name;
	stored->copying |= store->is_damaged || *store->doubt;
}
