/* SPDX-License-Identifier: MIT */
/* Rows and fields from a file as a database or a spreadsheet exports it. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include <stdio.h>

#include "batch.h"

#define CSV_MAX_FIELDS	64

struct csv {
	FILE *file;
	enum { CSV_BYTES, CSV_UTF16_LITTLE, CSV_UTF16_BIG } encoding;
	int ahead;		/* the next character, or EOF */
	uint32_t line;		/* that it is on */
	int separator;		/* of the last row */
	bool separator_is_known;	/* else each row's first comma, semicolon or tab is it */
};

/* Fields are unquoted and trimmed. Empty ones at the end do not count. */
struct csv_row {
	uint32_t line;
	unsigned int count;
	const char *fields[CSV_MAX_FIELDS];
	char text[4096];
};

void csv_start(struct csv *csv, FILE *file);

/* Skips blank rows. At the end it succeeds with a row of no fields. */
bool csv_read_row(struct csv *csv, struct csv_row *row, struct fault *fault);

#endif
