/* SPDX-License-Identifier: MIT */
/* A file's bytes as text. */
#ifndef CLI_LOAD_TEXT_H
#define CLI_LOAD_TEXT_H

#include <stdio.h>

#include "cli/load/fault.h"

/*
 * All of @file, with UTF-16 made UTF-8, no byte-order mark, and one LF at the end of
 * every line. For g_free(); NULL with a @fault.
 */
char *text_read(FILE *file, struct fault *fault);

#endif
