// SPDX-License-Identifier: MIT
/* restore: set the timers of a saved wheel again. */
#include <errno.h>

#include "cli/arguments.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/saved.h"
#include "cli/formats/times.h"
#include "cli/loading.h"
#include "cli/messages.h"
#include "cli/wheel.h"
#include "engine/words.h"

/* Its max may be below what it held, if that was lowered. Returns whether it was made. */
static bool create_if_missing(const char *name, const struct saved *saved)
{
	struct timewheel_settings settings = saved->settings;
	struct timewheel *wheel;
	int err;

	check_name(name);
	err = timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE);
	timewheel_close(wheel);
	if (err != -ENOENT)
		return false;
	if (settings.max < saved->batch.count)
		settings.max = saved->batch.count;
	check_admin(timewheel_create_named(name, &settings, saved->uid, saved->gid, saved->mode),
		    "create", name);
	return true;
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
		note("the wheel keeps its own settings; the file has tick %s, lease %s, clock %s",
		     format_duration(saved->tick_ns).text, format_duration(saved->lease_ns).text,
		     tw_clock_name(saved->clock));
}

static int run_restore(const struct invocation *call)
{
	const char *path = call->operands[0], *name = call->options[OPTION_WHEEL];
	struct saved saved = {};
	struct batch *batch = &saved.batch;
	struct fault fault;
	struct input input;
	bool created;

	input_open(&input, path);
	input_close(&input, saved_read(input.file, &saved, &fault), &fault);
	batch_sort_by_deadline(batch);
	if (batch->count &&
	    batch->timers[batch->count - 1].when_ns > wall_clock_now() + TIMEWHEEL_HORIZON_NS)
		fail(EXIT_REFUSED, "%s: cannot set its last timer: %s. Nothing was set.", path,
		     explain(-ERANGE));

	created = name && create_if_missing(name, &saved);
	set_all(call, batch);
	if (created)
		check_admin(timewheel_change_max(name, saved.settings.max), "change", name);
	else
		note_other_settings(call, &saved.settings);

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
	.usage = "FILE",
	.purpose = "Set the saved timers again, creating the named wheel if need be.",
	.example = "-w orders restore orders.wheel",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_restore,
};
