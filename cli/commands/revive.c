// SPDX-License-Identifier: MIT
/* revive: give one dead timer, or all of them, a new start. */
#include <errno.h>
#include <stdio.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/listing.h"
#include "cli/sending.h"
#include "program/messages.h"

/* The listing comes first, so that a timer that dies again meanwhile stays dead. */
static size_t revive_oldest_first(struct timewheel *wheel)
{
	GPtrArray *dead = make_listing(wheel, (struct selection){
		.state = TIMEWHEEL_STATE_DEAD,
		.most = SIZE_MAX,
	});
	size_t revived = 0;

	for (size_t i = 0; i < dead->len; i++) {
		const struct timewheel_job *job = dead->pdata[i];
		int err = timewheel_revive_job(wheel, job->key, TIMEWHEEL_EXISTING);

		if (err != -ENOENT)
			check(err, "revive the timers");
		revived += !err;
	}
	g_ptr_array_unref(dead);
	return revived;
}

static int revive_all(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE);
	size_t revived = revive_oldest_first(wheel);

	finish_changes(call, wheel);
	if (!revived && call->options[OPTION_EXISTING])
		fail(EXIT_NOT_FOUND, "there is no dead timer; without --existing that is no error");
	if (call->options[OPTION_JSON]) {
		struct json_object *report = report_new();

		report_number(report, "timers", revived);
		report_print(report);
	} else {
		printf("revived %zu timer%s\n", revived, plural(revived));
	}
	return 0;
}

static int run_revive(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_REVIVE };

	if (!call->options[OPTION_ALL] == !call->operands[0])
		fail(EXIT_BAD_INPUT, "revive takes either a key or --all; give one of them");
	if (call->options[OPTION_ALL])
		return revive_all(call);
	if (call->options[OPTION_JSON])
		fail(EXIT_BAD_INPUT, "revive reports only with --all; leave out --json");
	return send_for_keys(call, 1, request, "revive the timer");
}

const struct command revive_command = {
	.name = "revive",
	.usage = "KEY|--all [--existing]",
	.purpose = "Make a dead timer due again, from attempt 1; or all, oldest first.",
	.example = "-w orders revive --all",
	.most_operands = 1,
	.takes = { TAKES_A_KEY, [OPTION_ALL] = true, [OPTION_JSON] = true },
	.run = run_revive,
};
