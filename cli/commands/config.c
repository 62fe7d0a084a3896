// SPDX-License-Identifier: MIT
/* config: show a wheel's settings, and change them while it holds jobs. */
#include <errno.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/formats/settings.h"
#include "cli/relayed.h"
#include "cli/sending.h"
#include "cli/unit_settings.h"
#include "lib/served.h"
#include "program/messages.h"

static void refuse_fixed_settings(const struct invocation *call)
{
	static const enum option_name fixed[] = { OPTION_TICK, OPTION_SLOTS, OPTION_CLOCK };

	for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
		if (call->options[fixed[i]])
			fail(EXIT_BAD_INPUT, "--%s cannot change while the wheel runs; to keep "
			     "its jobs, use 'timewheel destroy NAME --unload', and give the option "
			     "to 'timewheel create'", option_specs[fixed[i]].name);
}

/* What the options would make of a wheel that has @present, by the rules of create. */
static struct timewheel_settings settings_from(const struct invocation *call,
					       const struct timewheel_settings *present)
{
	struct timewheel_create plan = { .settings = *present };

	if (!present->lease_ns && call->options[OPTION_LEASE]) {
		plan.settings.attempts = TIMEWHEEL_DEFAULT_ATTEMPTS;
		plan.settings.backoff_ns = TIMEWHEEL_DEFAULT_BACKOFF_NS;
	}
	apply_options(&plan, call);
	return plan.settings;
}

/* It names no other setting, so that it undoes nobody else's change. */
static struct timewheel_tuning change_from(const struct invocation *call,
					   const struct timewheel_settings *present)
{
	struct timewheel_settings wanted = settings_from(call, present);
	const char *const *options = call->options;
	struct timewheel_tuning tuning = {
		.change = (options[OPTION_LEASE] ? TIMEWHEEL_TUNE_LEASE : 0) |
			  (options[OPTION_ATTEMPTS] ? TIMEWHEEL_TUNE_ATTEMPTS : 0) |
			  (options[OPTION_BACKOFF] ? TIMEWHEEL_TUNE_BACKOFF : 0) |
			  (options[OPTION_MAX] ? TIMEWHEEL_TUNE_MAX : 0) |
			  (options[OPTION_MAX_BYTES] ? TIMEWHEEL_TUNE_MAX_BYTES : 0),
		.attempts = wanted.attempts,
		.lease_ns = wanted.lease_ns,
		.backoff_ns = wanted.backoff_ns,
		.backoff_max_ns = wanted.backoff_max_ns,
		.max = wanted.max,
		.max_bytes = wanted.max_bytes,
	};

	/* A long back-off raises it too. */
	if (wanted.backoff_max_ns != present->backoff_max_ns)
		tuning.change |= TIMEWHEEL_TUNE_BACKOFF_MAX;
	read_tuning_options(&tuning, call);
	return tuning;
}

static void change_settings(const struct invocation *call, struct timewheel *wheel)
{
	const char *name = call->options[OPTION_WHEEL];
	struct timewheel_status status;
	struct timewheel_tuning tuning;
	int err;

	if (call->options[OPTION_MAX] || call->options[OPTION_MAX_BYTES])
		refuse_limits_if_relayed(name);
	look_at_settings(wheel, &status);
	tuning = change_from(call, &status.settings);
	if (status.flags & TIMEWHEEL_STATUS_RELAYED && !tuning.lease_ns)
		fail(EXIT_BAD_INPUT, "'%s' is relayed, and without a lease nothing would say that "
		     "a job is done; leave out --lease 0", name);
	if (status.counters.keeper == TIMEWHEEL_KEEPER_NONE)
		refuse_history(call, "the wheel has no database");
	err = timewheel_tune(wheel, &tuning);
	if (err == -EPERM)
		check_admin(err, "change --max or --max-bytes of", name);
	check(err, "change the settings");
	if (!tw_served_folder() && !(status.flags & TIMEWHEEL_STATUS_RELAYED))
		note_lines_of_unit(call, name);
}

static int run_config(const struct invocation *call)
{
	bool changes = names_a_setting(call);
	struct timewheel_status status;
	struct timewheel_tuning tuning;
	struct json_object *report;
	struct timewheel *wheel;

	refuse_fixed_settings(call);
	if (changes && !call->options[OPTION_WHEEL])
		fail(EXIT_BAD_INPUT, "only a named wheel's settings can change; add -w NAME");
	wheel = open_wheel(call, TIMEWHEEL_OPEN_READ | (changes ? TIMEWHEEL_OPEN_WRITE : 0));
	if (changes)
		change_settings(call, wheel);
	tuning = look_at_settings(wheel, &status);
	if (changes)
		finish_changes(call, wheel);
	else
		timewheel_close(wheel);

	report = call->options[OPTION_JSON] ? report_new() : NULL;
	show_settings(report, &status, &tuning);
	if (report)
		report_print(report);
	return 0;
}

const struct command config_command = {
	.name = "config",
	.usage = "[--lease D] [--attempts N] [--backoff D] [--backoff-max D]\n"
		 "         [--max N] [--max-bytes N] [--rate R] [--max-running N]\n"
		 "         [--history D] [--history-rows N]",
	.purpose = "Show the settings, and change those that are given. The rest stay.",
	.example = "-w orders config --rate 10/s --lease 1m",
	.takes = {
		[OPTION_WHEEL] = true, [OPTION_JSON] = true, TAKES_SYNC, TAKES_LIVE_SETTINGS,
	},
	.refuses = { [OPTION_TICK] = true, [OPTION_SLOTS] = true, [OPTION_CLOCK] = true },
	.run = run_config,
};
