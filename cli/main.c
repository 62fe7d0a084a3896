// SPDX-License-Identifier: MIT
/* The timewheel command: finds the command that was named, and runs it. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "program/messages.h"

/* In the order of the help. */
static const struct command *const commands[] = {
	&set_command,
	&cancel_command,
	&ack_command,
	&extend_command,
	&retry_command,
	&snooze_command,
	&bury_command,
	&revive_command,
	&move_command,
	&run_now_command,
	&pause_command,
	&resume_command,
	&clear_command,
	&get_command,
	&list_command,
	&history_command,
	&status_command,
	&config_command,
	&calendar_command,
	&watch_command,
	&load_command,
	&save_command,
	&restore_command,
	&keep_command,
	&serve_command,
	&create_command,
	&destroy_command,
	&set_max_command,
	&wheels_command,
	&metrics_command,
	&doctor_command,
	&help_command,
	NULL
};

static const struct command *find_command(const char *name)
{
	const struct command *command = command_named(commands, name);

	if (!command)
		fail(EXIT_BAD_INPUT, "there is no command '%s'; see 'timewheel --help'", name);
	return command;
}

static void show_help(const char *name)
{
	if (name)
		print_command_help(find_command(name));
	else
		print_general_help(commands);
}

static int run_help(const struct invocation *call)
{
	show_help(call->operands[0]);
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

/* From here on, NULL stands for the user wheel. */
static void choose_wheel(struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL] ?: getenv("TIMEWHEEL_WHEEL");

	call->options[OPTION_WHEEL] = name && *name ? name : NULL;
}

static void refuse_pair(const struct invocation *call, enum option_name a, enum option_name b)
{
	if (call->options[a] && call->options[b])
		fail(EXIT_BAD_INPUT, "--%s and --%s contradict each other; give one",
		     option_specs[a].name, option_specs[b].name);
}

static int run(const struct command *command, struct invocation *call)
{
	int count = 0;

	for (enum option_name option = 0; option < NR_OPTIONS; option++)
		if (call->options[option] && !command->takes[option] && !command->refuses[option])
			fail(EXIT_BAD_INPUT, "%s takes no --%s; see 'timewheel %s --help'",
			     command->name, option_specs[option].name, command->name);
	while (call->operands[count])
		count++;
	if (count < command->least_operands || count > command->most_operands)
		fail(EXIT_BAD_INPUT, "too %s arguments for %s; for example: timewheel %s",
		     count < command->least_operands ? "few" : "many", command->name,
		     command->example);
	refuse_pair(call, OPTION_NEW, OPTION_EXISTING);
	refuse_pair(call, OPTION_SYNC, OPTION_NO_SYNC);
	refuse_pair(call, OPTION_SYNC, OPTION_DRY_RUN);
	refuse_pair(call, OPTION_UNLOAD, OPTION_USER);
	if (command->takes[OPTION_WHEEL])
		choose_wheel(call);
	return command->run(call);
}

/* Fills each closed one with a descriptor that can be neither read nor written. */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			check(-errno, "reserve the standard descriptors");
}

int main(int argc, char **argv)
{
	struct invocation call = {};
	int status = 0;
	char **words;

	reserve_standard_descriptors();
	if (argc > 2 && strcmp(argv[1], "--complete") == 0) {
		print_completions(commands, argv + 2);
		return 0;
	}
	words = read_options(argc, argv, &call);
	if (call.options[OPTION_VERSION]) {
		puts("timewheel " VERSION);
	} else if (call.options[OPTION_HELP]) {
		show_help(*words);
	} else if (*words) {
		call.operands = words + 1;
		status = run(find_command(*words), &call);
	} else {
		fail(EXIT_BAD_INPUT, "no command given; see 'timewheel --help'");
	}
	g_free(call.handlers);
	if (fflush(stdout) || ferror(stdout))
		fail(EXIT_REFUSED, "cannot write the output: %s", strerror(errno));
	return status;
}
