/* SPDX-License-Identifier: MIT */
/* Finds where a sheet's title and header end, and reads the rows below. */
#ifndef CLI_LOAD_READING_H
#define CLI_LOAD_READING_H

#include <stdio.h>

#include "cli/load/sheet.h"

/* Free the sheet's schedule even if this fails. */
bool read_sheet(FILE *file, struct sheet *sheet, struct fault *fault);

#endif
