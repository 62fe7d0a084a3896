/* SPDX-License-Identifier: MIT */
/* A key or a payload. Any text passes for one, so nothing later would catch a misreading. */
#ifndef CLI_LOAD_FREE_TEXT_H
#define CLI_LOAD_FREE_TEXT_H

#include "cli/load/sheet.h"

/*
 * Gives the text that the cell stands for, for g_free(). Or returns why that is in doubt,
 * in words that follow the value.
 */
const char *read_free_text(const struct sheet *sheet, const struct row *row, unsigned int column,
			   char **text);

#endif
