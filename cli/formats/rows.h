/* SPDX-License-Identifier: MIT */
/* Rows and fields from a CSV file, as a database or a spreadsheet exports it. */
#ifndef CLI_FORMATS_ROWS_H
#define CLI_FORMATS_ROWS_H

#include <string.h>
#include <strings.h>
#include <timewheel.h>

#include "cli/formats/text.h"

#define ROW_MAX_FIELDS		64
#define ROW_MAX_CHARACTERS	(TIMEWHEEL_PAYLOAD_MAX + 4096)

struct rows {
	struct text text;
	bool ended;
	int separator;			/* of the last row */
	bool separator_is_known;	/* else each row's first comma, semicolon or tab is it */
	unsigned int exact_column;	/* is not trimmed if quoted; none at first */
};

/* Fields are unquoted and trimmed. Empty ones at the end do not count. */
struct row {
	uint32_t line;
	unsigned int count;
	const char *fields[ROW_MAX_FIELDS];
	uint64_t quoted;	/* a bit for each field that began with a quote */
	uint64_t overrun;	/* and for those that went on after the closing one */
	char text[4 * ROW_MAX_CHARACTERS];
};

bool rows_open(struct rows *rows, FILE *file, struct fault *fault);
/* Skips blank rows. At the end it succeeds with a row of no fields. */
bool rows_next(struct rows *rows, struct row *row, struct fault *fault);
void rows_close(struct rows *rows);

/* Empty for NULL and \N, and past the row's end. */
static inline const char *row_cell(const struct row *row, unsigned int column)
{
	const char *text = column < row->count ? row->fields[column] : "";

	if (*text == 'n' || *text == 'N')
		return strcasecmp(text, "null") == 0 ? "" : text;
	return *text == '\\' && strcmp(text, "\\N") == 0 ? "" : text;
}

/* The first that is not empty. */
unsigned int row_first_column(const struct row *row);

#endif
