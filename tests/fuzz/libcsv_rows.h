/* SPDX-License-Identifier: MIT */
/* What rows_next() must give, with libcsv to find the fields. */
#ifndef TESTS_FUZZ_LIBCSV_ROWS_H
#define TESTS_FUZZ_LIBCSV_ROWS_H

#include "cli/formats/rows.h"

bool libcsv_rows_next(struct rows *rows, struct row *row, struct fault *fault);

#endif
