/* SPDX-License-Identifier: MIT */
/* What --help prints. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

void print_general_help(const struct command *const *commands);
void print_command_help(const struct command *command);

#endif
