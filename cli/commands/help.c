// SPDX-License-Identifier: MIT
/* help: the same as --help. */
#include "cli/command.h"
#include "cli/help.h"

static int run_help(const struct invocation *call)
{
	if (call->operands[0])
		print_command_help(find_command(call->operands[0]));
	else
		print_general_help();
	return 0;
}

const struct command help_command = {
	.name = "help",
	.usage = "[COMMAND]",
	.purpose = "Show all commands and options, or those of one command.",
	.example = "help set",
	.most_operands = 1,
	.run = run_help,
};
