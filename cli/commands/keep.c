// SPDX-License-Identifier: MIT
/* keep: decides whether the wheel or the database is to be trusted, and runs the keeper. */
#include <errno.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/state_files.h"
#include "program/messages.h"
#include "program/service.h"
#include "store/keeper.h"
#include "store/text_formats.h"

#define OPEN_FLAGS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

static noreturn void refuse_second_keeper(const char *name)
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

static void check_store(const struct keeper *keeper, int err)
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

static bool has_keeper(const struct timewheel_status *status)
{
	return status->counters.keeper != TIMEWHEEL_KEEPER_NONE &&
	       status->counters.keeper != TIMEWHEEL_KEEPER_GONE &&
	       status->counters.keeper != TIMEWHEEL_KEEPER_HALF_RESTORED;
}

/* NULL if it is missing. */
static struct timewheel *open_if_present(const struct invocation *call)
{
	struct timewheel *wheel;
	int err = timewheel_open_named(&wheel, call->options[OPTION_WHEEL], OPEN_FLAGS);

	if (err == -ENOENT || err == -ENODEV)
		return NULL;
	return err ? open_wheel(call, OPEN_FLAGS) : wheel;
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
	}
	if (now->stored.copying)
		copy_want(&now->copy);
}

static void trust_wheel(struct keeper *keeper, const struct timewheel_status *status)
{
	struct keeper_progress *now = &keeper->now;

	now->stored.change = follow(keeper, 0).done;
	now->stored.plan.settings = status->settings;
	now->stored.restored = true;
	now->stored.copying = true;
	now->is_epoch_over = true;
	copy_want(&now->copy);
}

static void trust_file(struct keeper *keeper, const struct timewheel_status *status)
{
	struct timewheel_follow feed = follow(keeper, TIMEWHEEL_FEED_RESTORING);
	struct stored_wheel *stored = &keeper->now.stored;

	if (!(feed.flags & TIMEWHEEL_FEED_UNCLAIMED) && stored->instance != status->instance &&
	    timers_held(&status->counters))
		refuse_other_wheel(keeper);
	if (stored->instance == status->instance &&
	    status->counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED) {
		resume(&keeper->now, &feed);
		return;
	}
	if (stored->paused)
		check(timewheel_pause(keeper->wheel), "pause the wheel");
	stored->plan.settings = status->settings;
	stored->restored = false;
	stored->copying = false;
	stored->change = feed.done;
	keeper->now.is_epoch_over = true;
}

static void attach(struct keeper *keeper, bool is_new)
{
	struct timewheel_status status = status_of(keeper->wheel);
	struct stored_wheel *stored = &keeper->now.stored;

	if (is_new) {
		trust_wheel(keeper, &status);
	} else if (stored->instance == status.instance && stored->restored) {
		struct timewheel_follow feed = follow(keeper, 0);

		resume(&keeper->now, &feed);
	} else {
		trust_file(keeper, &status);
	}
	stored->instance = status.instance;
}

/* Whether the wheel is there, and has all that the file should have. */
static bool can_renew_file(const struct keeper *keeper)
{
	const struct store *store = &keeper->store;
	struct timewheel_status status;

	if (!keeper->wheel)
		return false;
	status = status_of(keeper->wheel);
	return status.counters.keeper != TIMEWHEEL_KEEPER_HALF_RESTORED &&
	       (!store->has_wheel ||
		(store->found.instance == status.instance && store->found.restored));
}

static void claim_file(struct keeper *keeper, const char *path)
{
	struct stored_wheel *stored = &keeper->now.stored;
	struct store *store = &keeper->store;
	const char *name = stored->name;

	check_store(keeper, store_claim(store, path));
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

static int run_keep(const struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL];
	struct keeper keeper = { .now.stored.name = name };
	struct timewheel_create plan;
	bool is_new, is_ours = false;
	int status, err;

	if (!name)
		fail(EXIT_BAD_INPUT, "only a named wheel can be kept; add -w NAME");
	check_name(name);
	keeper.wheel = open_if_present(call);
	if (keeper.wheel) {
		struct timewheel_status present = status_of(keeper.wheel);

		if (has_keeper(&present))
			refuse_second_keeper(name);
		check_options_hold(call, name, "destroy the wheel with --unload first");
	}
	if (call->options[OPTION_TAKE_OVER])
		take_over(call->options[OPTION_TAKE_OVER], call->operands[0], name);

	service_will_read(call->operands[0]);
	claim_file(&keeper, call->operands[0]);
	is_new = !keeper.store.has_wheel;
	plan = keeper.now.stored.plan;
	plan.flags = TIMEWHEEL_FEED_RESTORING;
	if (!keeper.wheel && is_new)
		plan = plan_new_wheel(call);
	else if (!keeper.wheel)
		apply_options(&plan, call);
	if (!keeper.wheel) {
		is_ours = create_wheel(name, &plan) && is_new;
		keeper.wheel = open_wheel(call, OPEN_FLAGS);
	}
	attach(&keeper, is_new);
	/* Only now: this may replace a file that was yet to be refused. */
	err = store_open_to_write(&keeper.store, &keeper.now.stored);
	if (err && is_ours) {
		/* With no force, so that it stays if somebody has used it already. */
		timewheel_close(keeper.wheel);
		timewheel_destroy_named(name, 0);
	}
	check_store(&keeper, err);

	status = keeper_run(&keeper);
	restore_free(keeper.restore);
	rewind_free(&keeper.rewind);
	store_close(&keeper.store);
	tw_feed_client_free(&keeper.feed);
	timewheel_close(keeper.wheel);
	return status;
}

const struct command keep_command = {
	.name = "keep",
	.usage = "FILE [--take-over SAVED] [create's options]",
	.purpose = "Keep a named wheel in a SQLite database, restoring it first if need be.",
	.example = "-w orders keep orders.db",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_TAKE_OVER] = true, TAKES_SETTINGS },
	.run = run_keep,
};
