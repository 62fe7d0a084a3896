/* SPDX-License-Identifier: MIT */
/* One row's cells as a request. */
#ifndef CLI_LOAD_CELLS_H
#define CLI_LOAD_CELLS_H

#include "cli/load/sheet.h"

/* Adds it to the sheet's schedule, by the sheet's columns. */
bool add_row(struct sheet *sheet, const struct row *row, struct fault *fault);

#endif
