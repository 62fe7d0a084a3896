// SPDX-License-Identifier: MIT
/* revive: give one dead timer, or all of them, a new start. */
#include "cli/command.h"
#include "cli/selecting.h"
#include "cli/sending.h"
#include "program/messages.h"

static int revive_all(const struct invocation *call)
{
	static const struct bulk_change reviving = {
		"revive", "revived", TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE,
		timewheel_revive_jobs,
	};
	const uint32_t dead = TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD);
	struct timewheel_selection selection = selection_from(call);
	uint64_t count;

	if (selection.states & ~dead)
		fail(EXIT_BAD_INPUT, "only dead timers can be revived; 'timewheel run-now' makes "
		     "one that waits due");
	selection.states = dead;
	count = change_all(call, &reviving, &selection);
	if (!count && call->options[OPTION_EXISTING])
		fail(EXIT_NOT_FOUND, "there is no dead timer; without --existing that is no error");
	report_all(call, &reviving, count);
	return 0;
}

static int run_revive(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_REVIVE };

	if (is_for_all(call, "revive"))
		return revive_all(call);
	return send_for_keys(call, 1, request, "revive the timer");
}

const struct command revive_command = {
	.name = "revive",
	.usage = "KEY [--existing] | --all [--prefix P] [--dry-run]",
	.purpose = "Make a dead timer due again, from attempt 1; or all, oldest first.",
	.example = "-w orders revive --all --prefix order:",
	.most_operands = 1,
	.takes = { TAKES_A_KEY, TAKES_ALL },
	.run = run_revive,
};
