/* SPDX-License-Identifier: MIT */
/* What load takes: rows of id,when[,every[,data]] under an optional title and header. */
#ifndef CLI_FORMATS_TABLE_H
#define CLI_FORMATS_TABLE_H

#include <stdio.h>

#include "cli/formats/batch.h"

/* *@heading_rows gets how many rows were taken for a title or header. */
bool table_read(FILE *file, struct batch *batch, unsigned int *heading_rows, struct fault *fault);

#endif
