/* SPDX-License-Identifier: MIT */
/* A file's bytes as text. */
#ifndef CLI_LOAD_TEXT_H
#define CLI_LOAD_TEXT_H

#include <stdio.h>

#include "cli/load/fault.h"

/*
 * All of @file, with UTF-16 made UTF-8, no byte-order mark, and an LF at the end.
 * For g_free(); NULL with a @fault.
 */
char *text_read(FILE *file, struct fault *fault);

/* A line ends with LF, CR LF or CR. */
static inline bool ends_line(const char *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* Whether @list is of lines and ranges in rising order, as 1-3,5 is. */
bool is_list_of_lines(const char *list);
/* Empties those lines, so that the others keep their numbers. */
void text_skip_lines(char *text, const char *list);

#endif
