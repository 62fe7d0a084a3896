/* SPDX-License-Identifier: MIT */
/* NAME.conf, whose lines packaging/timewheel-unit gives to a wheel as it starts. */
#ifndef CLI_UNIT_SETTINGS_H
#define CLI_UNIT_SETTINGS_H

#include "cli/options.h"

#define UNIT_FILES	"/etc/timewheel/"

/* For each option that the file has a line for, these end the program, or say so. */
void refuse_lines_of_unit(const struct invocation *call, const char *name);
void note_lines_of_unit(const struct invocation *call, const char *name);
/* The unit gives a wheel each line only once. This is for when that wheel is gone. */
void forget_lines_of_unit(const char *name);

#endif
