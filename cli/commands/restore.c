// SPDX-License-Identifier: MIT
/* restore: set the timers of a saved wheel again. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/arguments.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/formats/report.h"
#include "cli/formats/saved.h"
#include "cli/formats/sorting.h"
#include "cli/formats/times.h"
#include "cli/loading.h"
#include "program/messages.h"
#include "cli/syncing.h"
#include "cli/wheel.h"
#include "engine/words.h"

/* A file may hold more than its limits, if those were lowered. So the limits are set last. */
static struct {
	const char *name;	/* NULL if no wheel's limits are to be set */
	struct room limit;
	sigset_t original_mask;
} pending;

/* Format 1 has no max_bytes, and then the wheel's stays. */
static int change_limits(const char *name, struct room limit)
{
	int err = timewheel_change_max(name, limit.timers);

	return err || !limit.bytes ? err : timewheel_change_max_bytes(name, limit.bytes);
}

static void set_limits_after_failure(void)
{
	if (pending.name)
		change_limits(pending.name, pending.limit);
}

static void promise_limits(const char *name, struct room limit)
{
	pending.name = name;
	pending.limit = limit;
	if (atexit(set_limits_after_failure))
		check(-ENOMEM, "restore the wheel");
}

/* So that only SIGKILL can leave the limits raised. */
static void hold_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &pending.original_mask);
}

static void settle_limits(void)
{
	const char *name = pending.name;

	pending.name = NULL;
	if (name)
		check_admin(change_limits(name, pending.limit), "change", name);
	sigprocmask(SIG_SETMASK, &pending.original_mask, NULL);
}

static struct room raised(struct room limit, struct room needed)
{
	return (struct room){
		MIN(MAX(limit.timers, needed.timers), TIMEWHEEL_TIMERS_MAX),
		limit.bytes ? MIN(MAX(limit.bytes, needed.bytes), TIMEWHEEL_BYTES_MAX) : 0,
	};
}

/* Returns whether it was made. One who may not create wheels can still fill one. */
static bool create_if_missing(const char *name, struct wheel_plan plan, struct room limit)
{
	struct timewheel *wheel;
	int err;

	check_name(name);
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (!err || err == -EACCES || err == -EPERM)
		return false;
	plan.settings.max = limit.timers;
	plan.settings.max_bytes = limit.bytes;
	return create_wheel(name, &plan);
}

static void make_room(const struct invocation *call, struct room limit, const struct batch *batch)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct room needed = room_needed(wheel, batch,
					 (struct room){ limit.timers, limit.bytes ?: UINT64_MAX });

	if (limit.bytes && timewheel_get_version(wheel) == 1)
		check(-EOPNOTSUPP, "restore the wheel");
	timewheel_close(wheel);
	check_admin(change_limits(name, raised(limit, needed)), "change", name);
}

/* Returns whether the wheel was made. */
static bool fill_wheel(const struct invocation *call, const struct wheel_plan *plan,
		       const struct saved *saved)
{
	struct room limit = { plan->settings.max, plan->settings.max_bytes };
	struct room first = raised(limit, room_of_batch(&saved->batch));
	const char *name = call->options[OPTION_WHEEL];
	bool created, force = call->options[OPTION_FORCE];
	struct timewheel *wheel;

	sigprocmask(SIG_BLOCK, NULL, &pending.original_mask);
	if (force || (name && (first.timers > limit.timers || first.bytes > limit.bytes)))
		hold_signals();
	created = name && create_if_missing(name, *plan, first);
	if (force && !created)
		make_room(call, limit, &saved->batch);
	if (force || created)
		promise_limits(name, limit);
	wheel = set_all(call, &saved->batch, name && saved->paused);
	settle_limits();
	finish_changes(call, wheel);
	return created;
}

static void note_other_settings(const struct invocation *call,
				const struct timewheel_settings *saved)
{
	const char *source = names_a_setting(call) ? "the file and options give" : "the file has";
	struct timewheel *wheel = open_wheel_if_readable(call);
	struct timewheel_settings settings;

	if (!wheel)
		return;
	settings = status_of(wheel).settings;
	timewheel_close(wheel);
	if (settings.tick_ns != saved->tick_ns || settings.lease_ns != saved->lease_ns ||
	    settings.clock != saved->clock)
		note("the wheel keeps its own settings; %s tick %s, lease %s, clock %s", source,
		     format_duration(saved->tick_ns).text, format_duration(saved->lease_ns).text,
		     tw_clock_name(saved->clock));
	else if (settings.attempts != saved->attempts || settings.backoff_ns != saved->backoff_ns)
		note("the wheel keeps its own settings; %s attempts %u, back-off %s", source,
		     saved->attempts, format_duration(saved->backoff_ns).text);
	else if (names_a_setting(call) && !call->options[OPTION_FORCE])
		note("the wheel keeps its own settings; the options are for a new wheel");
}

static int run_restore(const struct invocation *call)
{
	const char *path = call->operands[0], *name = call->options[OPTION_WHEEL];
	struct saved saved = {};
	struct batch *batch = &saved.batch;
	struct fault fault;
	struct input input;
	struct wheel_plan plan;
	bool created;

	if (!name && (names_a_setting(call) || call->options[OPTION_FORCE] ||
		      call->options[OPTION_NO_TIMERS]))
		fail(EXIT_BAD_INPUT, "those options are for a named wheel; add -w NAME");
	input_open(&input, path);
	input_close(&input, saved_read(input.file, &saved, &fault), &fault);
	plan = (struct wheel_plan){ saved.settings, saved.uid, saved.gid, saved.mode };
	apply_options(&plan, call);
	if (call->options[OPTION_NO_TIMERS]) {
		batch_free(batch);
		saved.paused = false;
	}
	check(sort_by_due_time(batch), "sort the timers");
	if (batch->count &&
	    batch_due_time(&batch->timers[batch->count - 1]) >
	    wall_clock_now() + TIMEWHEEL_HORIZON_NS)
		fail(EXIT_REFUSED, "%s: cannot set its last timer: %s. Nothing was set.", path,
		     explain(-ERANGE));

	created = fill_wheel(call, &plan, &saved);
	if (saved.paused)
		note(name ? "the wheel is paused, as when saved; 'timewheel resume' ends that" :
			    "the saved wheel was paused, which a user wheel cannot be");
	if (!created)
		note_other_settings(call, &plan.settings);

	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", batch->count);
		report_flag(report, "created", created);
		report_print(report);
	} else {
		printf("restored %zu timer%s\n", batch->count, plural(batch->count));
	}
	batch_free(batch);
	return 0;
}

const struct command restore_command = {
	.name = "restore",
	.usage = "FILE [--no-timers] [--force] [create's options]",
	.purpose = "Set the saved timers again, creating the named wheel if need be.",
	.example = "-w orders restore orders.wheel",
	.least_operands = 1,
	.most_operands = 1,
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_NO_TIMERS] = true,
		[OPTION_FORCE] = true, [OPTION_SYNC] = true, TAKES_SETTINGS,
	},
	.run = run_restore,
};
