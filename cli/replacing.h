/* SPDX-License-Identifier: MIT */
/* Replacing a file whole or not at all. */
#ifndef CLI_REPLACING_H
#define CLI_REPLACING_H

#include <stdio.h>

typedef void write_fn(FILE *file, const void *content);

/* A new file is private, and an old one keeps its permissions. A failure ends the program. */
void replace_file(const char *path, write_fn *write_content, const void *content);

#endif
