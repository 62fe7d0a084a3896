// SPDX-License-Identifier: MIT
/* pause and resume: hold a wheel's events back, and let them go. */
#include <errno.h>

#include "cli/access.h"
#include "cli/command.h"
#include "cli/sending.h"
#include "program/messages.h"

static int switch_events(const struct invocation *call, int (*request)(struct timewheel *wheel),
			 const char *action)
{
	struct timewheel *wheel = open_wheel(call, TIMEWHEEL_OPEN_WRITE);
	int err = request(wheel);

	if (err == -EPERM)
		fail(EXIT_REFUSED, "a user wheel cannot be paused or resumed; name a wheel with "
		     "-w");
	check(err, action);
	finish_changes(call, wheel);
	return 0;
}

static int run_pause(const struct invocation *call)
{
	return switch_events(call, timewheel_pause, "pause the wheel");
}

static int run_resume(const struct invocation *call)
{
	return switch_events(call, timewheel_resume, "resume the wheel");
}

const struct command pause_command = {
	.name = "pause",
	.purpose = "Hold back a named wheel's events. Requests work, and leases run.",
	.example = "-w orders pause",
	.takes = { [OPTION_WHEEL] = true, TAKES_SYNC },
	.run = run_pause,
};

const struct command resume_command = {
	.name = "resume",
	.purpose = "Deliver a paused wheel's events again.",
	.example = "-w orders resume",
	.takes = { [OPTION_WHEEL] = true, TAKES_SYNC },
	.run = run_resume,
};
