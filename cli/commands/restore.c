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
#include "cli/formats/times.h"
#include "cli/loading.h"
#include "cli/messages.h"
#include "cli/wheel.h"
#include "engine/words.h"

/* A file may hold more timers than its max, if that was lowered. So the max is set last. */
static struct {
	const char *name;	/* NULL if no wheel's max is to be set */
	uint64_t max;
	sigset_t original_mask;
} pending;

static void set_max_after_failure(void)
{
	if (pending.name)
		timewheel_change_max(pending.name, pending.max);
}

static void promise_max(const char *name, uint64_t max)
{
	pending.name = name;
	pending.max = max;
	if (atexit(set_max_after_failure))
		check(-ENOMEM, "restore the wheel");
}

/* So that only SIGKILL can leave the max raised. */
static void hold_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &pending.original_mask);
}

static void settle_max(void)
{
	const char *name = pending.name;

	pending.name = NULL;
	if (name)
		check_admin(timewheel_change_max(name, pending.max), "change", name);
	sigprocmask(SIG_SETMASK, &pending.original_mask, NULL);
}

/* Returns whether it was made. One who may not create wheels can still fill one. */
static bool create_if_missing(const char *name, struct wheel_plan plan, size_t timers)
{
	struct timewheel *wheel;
	int err;

	check_name(name);
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (!err || err == -EACCES || err == -EPERM)
		return false;
	plan.settings.max = MAX(plan.settings.max, timers);
	return create_wheel(name, &plan);
}

static void make_room(const struct invocation *call, uint64_t max, const struct batch *batch)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct timewheel_counters held = status_of(wheel).counters;
	uint64_t needed = held.pending + held.due + held.leased + batch->count;
	struct timewheel_timer timer;

	for (size_t i = 0; i < batch->count && needed > max; i++)
		needed -= !timewheel_get_timer(wheel, batch->timers[i].id, &timer);
	timewheel_close(wheel);
	check_admin(timewheel_change_max(name, MIN(MAX(needed, max), TIMEWHEEL_TIMERS_MAX)),
		    "change", name);
}

/* Returns whether the wheel was made. */
static bool fill_wheel(const struct invocation *call, const struct wheel_plan *plan,
		       const struct batch *batch)
{
	const char *name = call->options[OPTION_WHEEL];
	bool created, force = call->options[OPTION_FORCE];

	sigprocmask(SIG_BLOCK, NULL, &pending.original_mask);
	if (force || (name && batch->count > plan->settings.max))
		hold_signals();
	created = name && create_if_missing(name, *plan, batch->count);
	if (force && !created)
		make_room(call, plan->settings.max, batch);
	if (force || created)
		promise_max(name, plan->settings.max);
	set_all(call, batch);
	settle_max();
	return created;
}

static void note_other_settings(const struct invocation *call,
				const struct timewheel_settings *saved)
{
	struct timewheel *wheel = open_wheel_if_readable(call);
	struct timewheel_settings settings;

	if (!wheel)
		return;
	settings = status_of(wheel).settings;
	timewheel_close(wheel);
	if (settings.tick_ns != saved->tick_ns || settings.lease_ns != saved->lease_ns ||
	    settings.clock != saved->clock)
		note("the wheel keeps its own settings; %s tick %s, lease %s, clock %s",
		     names_a_setting(call) ? "the file and options give" : "the file has",
		     format_duration(saved->tick_ns).text, format_duration(saved->lease_ns).text,
		     tw_clock_name(saved->clock));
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
	if (call->options[OPTION_NO_TIMERS])
		batch->count = 0;
	batch_sort_by_deadline(batch);
	if (batch->count &&
	    batch->timers[batch->count - 1].when_ns > wall_clock_now() + TIMEWHEEL_HORIZON_NS)
		fail(EXIT_REFUSED, "%s: cannot set its last timer: %s. Nothing was set.", path,
		     explain(-ERANGE));

	created = fill_wheel(call, &plan, batch);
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
		[OPTION_FORCE] = true, TAKES_SETTINGS,
	},
	.run = run_restore,
};
