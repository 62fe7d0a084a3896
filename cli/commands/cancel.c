// SPDX-License-Identifier: MIT
/* cancel and clear: take timers out. */
#include <errno.h>
#include <glib.h>
#include <limits.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/selecting.h"
#include "cli/sending.h"
#include "program/messages.h"

static int cancel_all(const struct invocation *call)
{
	static const struct bulk_change cancelling = {
		"cancel", "cancelled", TIMEWHEEL_OPEN_WRITE, timewheel_cancel_jobs
	};
	struct timewheel_selection selection = selection_from(call);

	if (call->options[OPTION_EXISTING])
		fail(EXIT_BAD_INPUT, "--existing is for keys; with --all, choose by --state");
	report_all(call, &cancelling, change_all(call, &cancelling, &selection));
	return 0;
}

static int run_cancel(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_CANCEL };

	if (is_for_all(call, "cancel"))
		return cancel_all(call);
	return send_for_keys(call, g_strv_length(call->operands), request, "cancel the timer");
}

static int run_clear(const struct invocation *call)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	int err = timewheel_clear(wheel);

	if (err == -EBUSY)
		fail(EXIT_REFUSED, "cannot clear the wheel while it is being restored; try again "
		     "when its keeper has finished, or see 'timewheel doctor'");
	check(err, "clear the wheel");
	finish_changes(call, wheel);
	return 0;
}

const struct command cancel_command = {
	.name = "cancel",
	.usage = "KEY... [--existing] | --all [--prefix P] [--state S] [--dry-run]",
	.purpose = "Remove timers. With --existing, fail if it is too late.",
	.example = "cancel order:1001 order:1002",
	.most_operands = INT_MAX,
	.takes = { TAKES_A_KEY, TAKES_ALL },
	.run = run_cancel,
};

const struct command clear_command = {
	.name = "clear",
	.purpose = "Cancel every timer.",
	.example = "clear",
	.takes = { [OPTION_WHEEL] = true, TAKES_SYNC },
	.run = run_clear,
};
