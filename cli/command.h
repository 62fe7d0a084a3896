/* SPDX-License-Identifier: MIT */
/* A command. Each but help is in commands/. It reports its own failures and exits on them. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>
#include <string.h>

#include "cli/options.h"

struct command {
	const char *name;
	const char *usage;	/* what follows the name, if anything */
	const char *purpose;
	const char *example;
	int least_operands, most_operands;
	bool takes[NR_OPTIONS];
	bool refuses[NR_OPTIONS];	/* itself, to say why */
	int (*run)(const struct invocation *call);	/* returns the exit status */
};

/* @commands ends in NULL, which is also the result if none has that name. */
static inline const struct command *command_named(const struct command *const *commands,
						  const char *name)
{
	while (*commands && strcmp((*commands)->name, name) != 0)
		commands++;
	return *commands;
}

extern const struct command set_command;
extern const struct command cancel_command;
extern const struct command ack_command;
extern const struct command extend_command;
extern const struct command retry_command;
extern const struct command snooze_command;
extern const struct command bury_command;
extern const struct command revive_command;
extern const struct command move_command;
extern const struct command run_now_command;
extern const struct command pause_command;
extern const struct command resume_command;
extern const struct command clear_command;
extern const struct command get_command;
extern const struct command list_command;
extern const struct command history_command;
extern const struct command status_command;
extern const struct command config_command;
extern const struct command calendar_command;
extern const struct command watch_command;
extern const struct command load_command;
extern const struct command save_command;
extern const struct command restore_command;
extern const struct command keep_command;
extern const struct command serve_command;
extern const struct command create_command;
extern const struct command destroy_command;
extern const struct command set_max_command;
extern const struct command wheels_command;
extern const struct command metrics_command;
extern const struct command doctor_command;
extern const struct command help_command;

#endif
