/* SPDX-License-Identifier: MIT */
/* Reads a whole file, whichever its format. */
#ifndef CLI_LOAD_READING_H
#define CLI_LOAD_READING_H

#include <stdio.h>

#include "cli/load/sheet.h"

/* Free the sheet's schedule even if this fails. */
bool read_sheet(FILE *file, struct sheet *sheet, struct fault *fault);

#endif
