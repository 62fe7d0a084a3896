// SPDX-License-Identifier: MIT
/* The timewheel command: its commands, and the help for each. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "parse.h"

#define TAKES(option)	(1U << OPTION_##option)
#define ON_WHEEL	TAKES(WHEEL)
#define REPORTS		TAKES(JSON)
#define SETTINGS	(TAKES(TICK) | TAKES(SLOTS) | TAKES(CLOCK) | TAKES(MAX) | TAKES(LEASE) | \
			 TAKES(OWNER) | TAKES(GROUP) | TAKES(MODE))

static const struct command {
	const char *name;
	int (*run)(const struct invocation *call);
	int least, most;	/* operands */
	unsigned int options;
	const char *usage, *purpose, *example;
} commands[] = {
	{ "set", command_set, 2, 2,
	  ON_WHEEL | TAKES(EVERY) | TAKES(DATA) | TAKES(NEW) | TAKES(EXISTING),
	  "ID WHEN [--every D] [--data N] [--new|--existing]",
	  "Set a timer, replacing any of that id.", "set 7 2027-01-31T09:00Z --every 1d" },
	{ "cancel", command_cancel, 1, 1, ON_WHEEL | TAKES(EXISTING), "ID [--existing]",
	  "Remove a timer. With --existing, fail if it is too late.", "cancel 42" },
	{ "ack", command_ack, 2, 2, ON_WHEEL | TAKES(EXISTING), "ID RECEIPT [--existing]",
	  "Acknowledge an event from a leased wheel.", "-w orders ack 42 1864092375" },
	{ "clear", command_clear, 0, 0, ON_WHEEL, "", "Cancel every timer.", "clear" },
	{ "get", command_get, 1, 1, ON_WHEEL | REPORTS, "ID", "Show one timer.", "get 42 --json" },
	{ "list", command_list, 0, 0, ON_WHEEL | REPORTS, "", "Show all timers, soonest first.",
	  "-w orders list" },
	{ "status", command_status, 0, 0, ON_WHEEL | REPORTS, "",
	  "Show settings, counters and when timers fall due.", "status" },
	{ "watch", command_watch, 0, INT_MAX, ON_WHEEL | REPORTS | TAKES(COUNT),
	  "[-n COUNT] [-- COMMAND ARG...]",
	  "Print events, or run COMMAND for each and acknowledge if it succeeds.",
	  "watch -n 1 -- sh -c 'echo \"$TIMEWHEEL_ID is due\"'" },
	{ "load", command_load, 1, 1, ON_WHEEL | REPORTS, "FILE",
	  "Set timers from rows of id,when[,every[,data]]; - is standard input.",
	  "-w orders load unpaid.csv" },
	{ "save", command_save, 1, 1, ON_WHEEL | REPORTS, "FILE",
	  "Write the settings and timers to a file.", "-w orders save orders.wheel" },
	{ "restore", command_restore, 1, 1, ON_WHEEL | REPORTS, "FILE",
	  "Set the saved timers again, creating the named wheel if need be.",
	  "-w orders restore orders.wheel" },
	{ "create", command_create, 1, 1, SETTINGS,
	  "NAME [--tick D] [--slots N] [--clock C] [--max N] [--lease D]\n"
	  "         [--owner U] [--group G] [--mode M]", "Make /dev/timewheels/NAME.",
	  "create orders --lease 30s --group shop --mode 660" },
	{ "destroy", command_destroy, 1, 1, TAKES(FORCE) | TAKES(USER), "NAME [--force] [--user]",
	  "End a named wheel or, with --user, the wheel of user NAME.", "destroy orders --force" },
	{ "set-max", command_set_max, 2, 2, 0, "NAME N",
	  "Change how many timers a named wheel may hold.", "set-max orders 50000000" },
	{ "wheels", command_wheels, 0, 0, REPORTS, "",
	  "Show the named wheels, and to root the user wheels.", "wheels" },
	{ "doctor", command_doctor, 0, 0, REPORTS, "", "Explain why the device does not work.",
	  "doctor" },
};

static const char general_help[] =
	"\nOptions:\n"
	"  -w, --wheel NAME  use a named wheel instead of your own user wheel\n"
	"  --json            report as JSON\n"
	"  -h, --help        this text, or with a command its help and an example\n"
	"  --version\n"
	"\nD is a duration: 250ms, 1.5s, 30m, 1h30m, 2d. WHEN is a duration, an ISO 8601\n"
	"time (local unless it has a zone), or @SECONDS since 1970.\n"
	"\nExamples:\n"
	"  timewheel set 42 30m\n"
	"  timewheel watch -n 1\n"
	"  sudo timewheel create orders --lease 30s --owner shop\n"
	"  timewheel -w orders watch -- ./cancel-order\n"
	"\nExit status: 0 done, 1 refused or failed, 2 bad arguments or file,\n"
	"3 no such timer or wheel, 4 no device.\n";

static void print_usage(const char *lead, const struct command *command)
{
	printf("%s%s%s%s\n      %s\n", lead, command->name, *command->usage ? " " : "",
	       command->usage, command->purpose);
}

static int print_help(const struct command *command)
{
	if (command) {
		print_usage(command->options & ON_WHEEL ? "Usage: timewheel [-w NAME] " :
							  "Usage: timewheel ", command);
		printf("Example: timewheel %s\n", command->example);
		return 0;
	}
	puts("Usage: timewheel [-w NAME] COMMAND [ARGUMENT...]\n\nCommands:");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		print_usage("  ", &commands[i]);
	fputs(general_help, stdout);
	return 0;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	fail(EXIT_BAD_INPUT, "there is no command '%s'; see 'timewheel --help'", name);
}

static int run(const struct command *command, const struct invocation *call)
{
	int count = 0;

	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (call->options[option] && !(command->options & 1U << option))
			fail(EXIT_BAD_INPUT, "%s takes no --%s; see 'timewheel %s --help'",
			     command->name, option_name(option), command->name);
	while (call->operands[count])
		count++;
	if (count < command->least || count > command->most)
		fail(EXIT_BAD_INPUT, "too %s arguments for %s; for example: timewheel %s",
		     count < command->least ? "few" : "many", command->name, command->example);
	return command->run(call);
}

int main(int argc, char **argv)
{
	struct invocation call = {};
	char **words = read_options(argc, argv, &call);
	int status = 0;

	if (call.options[OPTION_VERSION]) {
		puts("timewheel " VERSION);
	} else if (call.options[OPTION_HELP]) {
		status = print_help(*words ? find_command(*words) : NULL);
	} else if (*words) {
		call.operands = words + 1;
		status = run(find_command(*words), &call);
	} else {
		fail(EXIT_BAD_INPUT, "no command given; see 'timewheel --help'");
	}
	if (fflush(stdout) || ferror(stdout))
		fail(EXIT_REFUSED, "cannot write the output: %s", strerror(errno));
	return status;
}
