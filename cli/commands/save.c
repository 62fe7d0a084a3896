// SPDX-License-Identifier: MIT
/* save: a wheel into a file that is replaced whole or not at all. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/figures.h"
#include "cli/formats/report.h"
#include "cli/tuning.h"
#include "lib/served.h"
#include "program/messages.h"
#include "store/save.h"

static struct save look_at_wheel(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ);
	struct stat node = { .st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0600 };
	struct timewheel_status status;
	struct timewheel_tuning tuning = look_at_settings(wheel, &status);
	const char *name = call->options[OPTION_WHEEL];
	g_autofree char *path = name ? node_of(name) : NULL;

	if (status.counters.keeper == TIMEWHEEL_KEEPER_RESTORING ||
	    status.counters.keeper == TIMEWHEEL_KEEPER_HALF_RESTORED)
		fail(EXIT_REFUSED, "'%s' has only some of its timers; let a keeper finish "
		     "restoring it first", name);
	if (path && stat(path, &node))
		check(-errno, "look at the wheel's node");
	return (struct save){
		.wheel = wheel,
		.stored = {
			.name = name ?: "",
			.plan = {
				.settings = status.settings,
				.uid = node.st_uid, .gid = node.st_gid, .mode = node.st_mode & 0777,
			},
			.tuning = tuning,
			.paused = status.counters.paused,
			.instance = status.instance,
		},
		.wall_offset_ns = wall_clock_offset(status.settings.clock),
	};
}

static int run_save(const struct invocation *call)
{
	const char *path = call->operands[0];
	bool to_output = strcmp(path, "-") == 0;
	struct store scratch;
	struct save save;
	int err;

	if (to_output && (isatty(STDOUT_FILENO) || call->options[OPTION_JSON]))
		fail(EXIT_BAD_INPUT, "'save -' writes a database; redirect it, without --json");
	save = look_at_wheel(call);
	err = save_to_scratch(&scratch, &save);
	if (tw_explain_served(err))
		fail(exit_status_for(err), "cannot list the timers: %s. Any earlier file is "
		     "untouched.", explain(err));
	if (err)
		fail(err == -ENODEV ? EXIT_NOT_FOUND : EXIT_REFUSED, "cannot copy the wheel to the "
		     "temporary folder: %s. Any earlier file is untouched.", scratch.reason);
	timewheel_close(save.wheel);
	err = to_output ? save_scratch_to_stream(&scratch, stdout) :
			  save_scratch_as(&scratch, path);
	if (err)
		fail(err == -EUCLEAN ? EXIT_BAD_INPUT : EXIT_REFUSED,
		     "cannot write '%s': %s. Any earlier file is untouched.", path, scratch.reason);
	store_close(&scratch);

	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", save.timers);
		report_print(report);
	} else if (!to_output) {
		printf("saved %zu timer%s\n", save.timers, plural(save.timers));
	}
	return 0;
}

const struct command save_command = {
	.name = "save",
	.usage = "FILE",
	.purpose = "Write the settings and timers to a SQLite file, or with - to the output.",
	.example = "-w orders save backup.db",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true },
	.run = run_save,
};
