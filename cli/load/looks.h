/* SPDX-License-Identifier: MIT */
/* What a row looks like: a ruled line, a footer, a title or data. It has a cell at least. */
#ifndef CLI_LOAD_LOOKS_H
#define CLI_LOAD_LOOKS_H

#include "cli/load/columns.h"

/* The "----+----" of psql, sqlite3 and mysql. */
bool is_ruled_line(const struct row *row);
/* The "(2 rows)" of psql. */
bool is_footer(const struct row *row, int *count);

bool has_digits(const struct row *row);
bool begins_like_a_value(const char *text);
/* Errs towards data: a mistyped first row must be a fault, not a title that is skipped. */
bool looks_like_data(const struct columns *columns, const struct row *row);
/* What looks_like_data() misses: "1000 30m" or "ORD-7,NULL". */
bool looks_like_bad_data(const struct row *row);

#endif
