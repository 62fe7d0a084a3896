// SPDX-License-Identifier: MIT
/* set-max: change a named wheel's limit. */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/wheel.h"

static int run_set_max(const struct invocation *call)
{
	uint64_t max = count_from("the maximum", call->operands[1], TIMEWHEEL_TIMERS_MAX);
	const char *name = call->operands[0];

	check_name(name);
	check_admin(timewheel_change_max(name, max), "change", name);
	return 0;
}

const struct command set_max_command = {
	.name = "set-max",
	.usage = "NAME N",
	.purpose = "Change how many timers a named wheel may hold.",
	.example = "set-max orders 50000000",
	.least_operands = 2,
	.most_operands = 2,
	.run = run_set_max,
};
