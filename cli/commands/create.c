// SPDX-License-Identifier: MIT
/* create: make a named wheel. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/creating.h"
#include "program/messages.h"

static int run_create(const struct invocation *call)
{
	const char *name = call->operands[0];
	struct timewheel_create plan = {
		.settings.tick_ns = TIMEWHEEL_MILLISECOND,
		.uid = geteuid(),
		.gid = getegid(),
	};

	apply_options(&plan, call);
	if (!create_wheel(name, &plan))
		fail(EXIT_REFUSED, "the wheel '%s' exists already; use it, or destroy it first",
		     name);
	return 0;
}

const struct command create_command = {
	.name = "create",
	.usage = "NAME [--tick D] [--slots N] [--clock C] [--max N] [--max-bytes N]\n"
		 "         [--lease D] [--attempts N] [--backoff D] [--backoff-max D]\n"
		 "         [--owner U] [--group G] [--mode M] [--transient]",
	.purpose = "Make /dev/timewheels/NAME.",
	.example = "create orders --lease 30s --group shop --mode 660",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { TAKES_SETTINGS, [OPTION_TRANSIENT] = true },
	.run = run_create,
};
