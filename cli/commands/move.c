// SPDX-License-Identifier: MIT
/* move and run-now: change when a job runs, and nothing else about it. */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/sending.h"
#include "program/messages.h"

#define TAKES_A_JOB \
	[OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_TEXT_KEY] = true, TAKES_SYNC

static int run_move(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_MOVE };
	struct time_rules rules = time_rules_from(call);
	const char *when = call->operands[1];
	const char *fault = parse_when(when, &rules, &request.when_ns, &request.flags);

	tw_zone_put(rules.zone);
	if (fault)
		fail(EXIT_BAD_INPUT, "'%s' %s", when, fault);
	request.flags |= TIMEWHEEL_EXISTING;
	return send_for_keys(call, 1, request, "move the timer");
}

static int run_run_now(const struct invocation *call)
{
	struct timewheel_job_request request = { TIMEWHEEL_OP_RUN_NOW, TIMEWHEEL_EXISTING };

	return send_for_keys(call, 1, request, "run the timer now");
}

const struct command move_command = {
	.name = "move",
	.usage = "KEY WHEN [--zone ZONE]",
	.purpose = "Change the time of a timer that does not repeat, and nothing else.",
	.example = "-w orders move order:1001 2h",
	.least_operands = 2,
	.most_operands = 2,
	.takes = {
		TAKES_A_JOB, [OPTION_ZONE] = true, [OPTION_TIME_UNIT] = true,
		[OPTION_DATE_ORDER] = true,
	},
	.run = run_move,
};

const struct command run_now_command = {
	.name = "run-now",
	.usage = "KEY",
	.purpose = "Make a timer due. One that repeats gets an extra run.",
	.example = "-w orders run-now order:1001",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { TAKES_A_JOB },
	.run = run_run_now,
};
