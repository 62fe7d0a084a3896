// SPDX-License-Identifier: MIT
/* cancel and clear: take timers out. */
#include <errno.h>
#include <glib.h>
#include <limits.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/sending.h"
#include "program/messages.h"

static int run_cancel(const struct invocation *call)
{
	struct timewheel_job_request request = { .op = TIMEWHEEL_OP_CANCEL };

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
	.usage = "KEY... [--existing]",
	.purpose = "Remove timers. With --existing, fail if it is too late.",
	.example = "cancel order:1001 order:1002",
	.least_operands = 1,
	.most_operands = INT_MAX,
	.takes = { TAKES_A_KEY },
	.run = run_cancel,
};

const struct command clear_command = {
	.name = "clear",
	.purpose = "Cancel every timer.",
	.example = "clear",
	.takes = { [OPTION_WHEEL] = true, TAKES_SYNC },
	.run = run_clear,
};
