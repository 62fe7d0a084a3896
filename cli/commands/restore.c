// SPDX-License-Identifier: MIT
/* restore: set the timers of a saved wheel again. */
#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/figures.h"
#include "cli/formats/report.h"
#include "cli/formats/times.h"
#include "cli/relayed.h"
#include "cli/sending.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "lib/launch.h"
#include "lib/served.h"
#include "lib/vocabulary.h"
#include "program/messages.h"
#include "store/input.h"
#include "store/restore.h"

#define PROGRESS_STEP	16384

/* What is to be restored. */
struct source {
	struct store store;
	struct stored_wheel stored;
	struct restore_needs needs;	/* all 0 with --no-timers */
};

/* Returns the status of the wheel as it is; zeros if it is missing or cannot be read. */
static struct timewheel_status check_source(const struct invocation *call, struct source *source)
{
	int err = store_open_input(&source->store, call->operands[0],
				   call->options[OPTION_SALVAGE]);
	struct timewheel *wheel = err ? NULL : open_wheel_if_readable(call);
	struct timewheel_status status = wheel ? status_of(wheel) : (struct timewheel_status){};
	bool may_fill_up = tw_timers_held(&status.counters) &&
			   !(status.flags & TIMEWHEEL_STATUS_RELAYED);

	source->stored = source->store.found;
	if (!err && *source->store.doubt)
		note("%s: %s. Only what is sound is taken", call->operands[0], source->store.doubt);
	if (call->options[OPTION_NO_TIMERS])
		source->stored.paused = false;
	else if (!err)
		err = restore_rehearse(&source->store, &source->stored, may_fill_up ? wheel : NULL,
				       &source->needs);
	if (err)
		fail(err == -EUCLEAN ? EXIT_BAD_INPUT : EXIT_REFUSED, "%s: %s. Nothing was set.",
		     call->operands[0], source->store.reason);
	timewheel_close(wheel);
	return status;
}

static bool create_served(const struct invocation *call, const char *name,
			  struct timewheel_create plan)
{
	struct tw_options options;
	int status;

	check(lock_state_folder(), "use TIMEWHEEL_DIR");
	if (is_stored(name))
		fail(EXIT_REFUSED, "'%s' is stored in %s; bring it back with 'timewheel create', "
		     "or destroy it. Nothing was set.", name, state_folder());
	settle_owner(call, &plan);
	check(tw_options_for(&options, &plan), "create the wheel");
	status = start_server(name, options.words);
	if (status)
		exit(status);
	return true;
}

/* Returns whether it was made. One who may not create wheels can still fill one. */
static bool create_if_missing(const struct invocation *call, const char *name,
			      const struct timewheel_create *plan)
{
	struct timewheel *wheel;
	int err;

	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (tw_served_folder())
		return err == -ENOENT && create_served(call, name, *plan);
	return err && err != -EACCES && err != -EPERM && create_wheel(name, plan);
}

static void check_room(const struct timewheel_status *wheel, const struct restore_needs *needs)
{
	__u64 timers = tw_timers_held(&wheel->counters) + needs->more_timers;
	__u64 bytes = wheel->counters.stored_bytes + needs->more_bytes;

	if (needs->more_timers && timers > wheel->settings.max)
		fail(EXIT_REFUSED, "the wheel would hold %llu timers, and its max is %llu; raise "
		     "that with 'timewheel set-max'. Nothing was set.",
		     timers, wheel->settings.max);
	if (needs->more_bytes && bytes > wheel->settings.max_bytes)
		fail(EXIT_REFUSED, "the wheel would hold %llu bytes of keys and payloads, and its "
		     "max_bytes is %llu; raise that with 'timewheel set-max'. Nothing was set.",
		     bytes, wheel->settings.max_bytes);
}

/* Returns 0 or -errno, and leaves in *@set how many it set. */
static int set_timers(const struct invocation *call, struct source *source,
		      struct timewheel *wheel, size_t *set)
{
	struct restore *restore;
	size_t shown = 0;
	int result = 0;

	if (call->options[OPTION_WHEEL] && source->stored.paused)
		result = timewheel_pause(wheel);
	if (result || !source->needs.timers)
		return result;
	restore = restore_new(&source->store, &source->stored, wheel, NULL);
	do {
		result = restore_some(restore);
		*set = restore_count(restore);
		if (*set - shown >= PROGRESS_STEP) {
			show_progress("set", *set, "timers");
			shown = *set;
		}
	} while (result > 0);
	end_progress();
	restore_free(restore);
	return result;
}

/* Saved format 1 has no max_bytes, and then the wheel's stays. */
static void change_limits(const char *name, uint64_t max, uint64_t max_bytes)
{
	check_admin(timewheel_change_max(name, MIN(max, TIMEWHEEL_TIMERS_MAX)), "change", name);
	if (max_bytes)
		check_admin(timewheel_change_max_bytes(name, MIN(max_bytes, TIMEWHEEL_BYTES_MAX)),
			    "change", name);
}

/* With @limits, those are raised for as long as the timers need it, and are then the wheel's. */
static void fill_wheel(const struct invocation *call, struct source *source,
		       const struct timewheel_counters *held,
		       const struct timewheel_settings *limits)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	uint64_t timers = tw_timers_held(held) + source->needs.more_timers;
	uint64_t bytes = held->stored_bytes + source->needs.more_bytes;
	const char *name = call->options[OPTION_WHEEL];
	sigset_t all, before;
	size_t set = 0;
	int err;

	if (limits) {
		/* So that only SIGKILL can leave the limits raised. */
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, &before);
		change_limits(name, MAX(limits->max, timers),
			      limits->max_bytes ? MAX(limits->max_bytes, bytes) : 0);
	}
	err = set_timers(call, source, wheel, &set);
	if (limits && err != -ENODEV) {
		change_limits(name, limits->max, limits->max_bytes);
		sigprocmask(SIG_SETMASK, &before, NULL);
	}
	if (err)
		fail(err == -ENODEV ? EXIT_REFUSED : exit_status_for(err),
		     "set only %zu of %zu timers: %s. Then run this again.",
		     set, source->needs.timers,
		     source->store.error ? source->store.reason : explain(err));
	finish_changes(call, wheel);
}

static void note_other_settings(struct timewheel_settings settings,
				const struct timewheel_settings *saved)
{
	if (settings.tick_ns != saved->tick_ns || settings.lease_ns != saved->lease_ns ||
	    settings.clock != saved->clock)
		note("the wheel keeps its own settings; the file has tick %s, lease %s, clock %s",
		     format_duration(saved->tick_ns).text, format_duration(saved->lease_ns).text,
		     tw_name_of_clock(saved->clock));
	else if (settings.attempts != saved->attempts || settings.backoff_ns != saved->backoff_ns)
		note("the wheel keeps its own settings; the file has attempts %u, back-off %s",
		     saved->attempts, format_duration(saved->backoff_ns).text);
}

/* Jobs that were held to a rate must not run freely without a word. */
static void note_other_limits(const struct invocation *call, const struct timewheel_tuning *saved)
{
	struct timewheel_tuning own;
	struct timewheel *wheel;

	wheel = saved->rate || saved->max_running ? open_wheel_if_readable(call) : NULL;
	if (!wheel)
		return;
	own = tuning_of(wheel);
	timewheel_close(wheel);
	if (own.rate != saved->rate || own.rate_ns != saved->rate_ns ||
	    own.max_running != saved->max_running)
		note("the wheel keeps its own limits; the file has rate %s, max_running %u",
		     format_rate(saved).text, saved->max_running);
}

/* Of a wheel that exists, only the limits can change, and those only by force. */
static void check_options(struct invocation call, const char *name)
{
	check_name(name);
	if (call.options[OPTION_MAX] || call.options[OPTION_MAX_BYTES] ||
	    (call.options[OPTION_FORCE] && call.options[OPTION_NO_TIMERS]))
		refuse_limits_if_relayed(name);
	if (call.options[OPTION_FORCE]) {
		call.options[OPTION_MAX] = NULL;
		call.options[OPTION_MAX_BYTES] = NULL;
	} else if (call.options[OPTION_NO_TIMERS] && wheel_exists(name)) {
		fail(EXIT_BAD_INPUT, "--no-timers cannot take effect, since '%s' exists and keeps "
		     "its settings; destroy it first, or add --force for the two limits", name);
	}
	check_options_hold(&call, name, "destroy the wheel first");
}

static int run_restore(const struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL];
	bool created, force = call->options[OPTION_FORCE], is_too_small, has_limits;
	struct timewheel_status before;
	struct timewheel_create plan;
	struct source source = {};
	size_t count;

	if (!name && (names_a_setting(call) || force || call->options[OPTION_NO_TIMERS]))
		fail(EXIT_BAD_INPUT, "those options are for a named wheel; add -w NAME");
	if (name)
		check_options(*call, name);
	before = check_source(call, &source);
	count = source.needs.timers;
	plan = source.stored.plan;
	apply_options(&plan, call);
	tune_stored_wheel(&source.stored, call);

	created = name && create_if_missing(call, name, &plan);
	if (created)
		tune_new_wheel(name, stored_tuning(&source.stored));
	has_limits = !is_relayed(name);
	if (has_limits && before.instance && !force)
		check_room(&before, &source.needs);
	/* A file holds more than its own limits, if those were lowered. */
	is_too_small = created && (count > plan.settings.max ||
				   source.needs.more_bytes > plan.settings.max_bytes);
	fill_wheel(call, &source, &before.counters,
		   has_limits && (force || is_too_small) ? &plan.settings : NULL);
	store_close(&source.store);

	if (source.stored.paused)
		note(name ? "the wheel is paused, as when saved; 'timewheel resume' ends that" :
			    "the saved wheel was paused, which a user wheel cannot be");
	if (before.instance)
		note_other_settings(before.settings, &plan.settings);
	if (!created)
		note_other_limits(call, &source.stored.tuning);

	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", count);
		report_flag(report, "created", created);
		report_print(report);
	} else {
		printf("restored %zu timer%s\n", count, plural(count));
	}
	return source.store.timers_left_out && !call->options[OPTION_SALVAGE] ? EXIT_REFUSED : 0;
}

const struct command restore_command = {
	.name = "restore",
	.usage = "FILE [--no-timers] [--force] [--salvage] [create's options]",
	.purpose = "Set the saved timers again, creating the named wheel if need be.",
	.example = "-w orders restore backup.db",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_SALVAGE] = true,
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_NO_TIMERS] = true,
		[OPTION_FORCE] = true, TAKES_SYNC, TAKES_SETTINGS,
	},
	.run = run_restore,
};
