/* SPDX-License-Identifier: MIT */
/* Finds where a table's title and header end, and reads the rows below. */
#ifndef CLI_LOAD_TABLE_H
#define CLI_LOAD_TABLE_H

#include "cli/load/sheet.h"

/* @text is as text_read() gives it. */
bool read_table(const char *text, struct sheet *sheet, struct fault *fault);

#endif
