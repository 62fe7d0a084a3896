// SPDX-License-Identifier: MIT
/* set-max: change a named wheel's limits. */
#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/relayed.h"
#include "cli/sending.h"
#include "program/messages.h"

static int run_set_max(const struct invocation *call)
{
	const char *name = call->operands[0], *timers = call->operands[1];
	const char *bytes = call->options[OPTION_MAX_BYTES];
	uint64_t max = timers ? count_from("the maximum", timers, TIMEWHEEL_TIMERS_MAX) : 0;
	uint64_t max_bytes = bytes ? count_from("--max-bytes", bytes, TIMEWHEEL_BYTES_MAX) : 0;
	struct invocation on_wheel = *call;

	if (!max && !max_bytes)
		fail(EXIT_BAD_INPUT, "too few arguments for set-max; give a number of timers, "
		     "--max-bytes, or both");
	check_name(name);
	refuse_limits_if_relayed(name);
	if (max_bytes)
		check_admin(timewheel_change_max_bytes(name, max_bytes), "change", name);
	if (max)
		check_admin(timewheel_change_max(name, max), "change", name);
	on_wheel.options[OPTION_WHEEL] = name;
	finish_changes(&on_wheel, open_wheel(&on_wheel, TIMEWHEEL_OPEN_WRITE));
	return 0;
}

const struct command set_max_command = {
	.name = "set-max",
	.usage = "NAME [N] [--max-bytes N]",
	.purpose = "Change how many timers or bytes a named wheel may hold. The other stays.",
	.example = "set-max orders 50000000",
	.least_operands = 1,
	.most_operands = 2,
	.takes = { [OPTION_MAX_BYTES] = true, TAKES_SYNC },
	.run = run_set_max,
};
