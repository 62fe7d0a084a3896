// SPDX-License-Identifier: MIT
/* serve: host a named wheel in this process, with no module. */
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "lib/served.h"
#include "program/messages.h"

static int run_serve(const struct invocation *call)
{
	const char *name = call->operands[0];
	g_autofree char *database = NULL;

	check_name(name);
	if (!tw_served_folder())
		fail(EXIT_BAD_INPUT, "serve needs a folder for the socket and the database; give "
		     "it and its clients the same one, as in 'export TIMEWHEEL_DIR=~/wheels'");
	if (call->options[OPTION_TRANSIENT])
		return serve_transient(call, name);
	database = database_of(name);
	return serve_kept(call, name, database);
}

const struct command serve_command = {
	.name = "serve",
	.usage = "NAME [create's options]",
	.purpose = "Host a wheel in $TIMEWHEEL_DIR, with no module, until stopped.",
	.example = "serve orders",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { TAKES_SETTINGS, [OPTION_TRANSIENT] = true },
	.run = run_serve,
};
