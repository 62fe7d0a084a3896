/* SPDX-License-Identifier: MIT */
/* What 'timewheel --complete WORD...' tells the scripts in packaging/completion.*. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "cli/command.h"

/*
 * @words is the command line after the program's name, up to and including the word at the
 * cursor, and ends in NULL. The first line printed says what may stand there: files, users,
 * groups, programs, or words. Those follow, one a line, with any description after a colon.
 */
void print_completions(const struct command *const *commands, char *const *words);

#endif
