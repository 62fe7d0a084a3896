/* SPDX-License-Identifier: MIT */
/* Rows and cells of CSV, as a database or a spreadsheet exports it. */
#ifndef CLI_LOAD_ROWS_H
#define CLI_LOAD_ROWS_H

#include <csv.h>
#include <glib.h>
#include <timewheel.h>

#include "cli/load/fault.h"

#define ROW_MAX_CELLS		64
#define ROW_MAX_CHARACTERS	(TIMEWHEEL_PAYLOAD_MAX + 4096)

enum cell_kind {
	CELL_PLAIN,
	CELL_QUOTED,
	CELL_STRING,	/* this and the next two are of JSON */
	CELL_NUMBER,
	CELL_OTHER,
};

struct cell {
	const char *text;	/* without quotes, and without spaces around it */
	const char *written;	/* the same with its spaces */
	uint32_t size;		/* of .written, which in JSON may hold a NUL */
	uint8_t kind;
	bool is_padded;		/* with spaces that are not in quotes */
	bool overruns;		/* text follows the closing quote, which is not CSV */
};

/* It lasts until the next is read. */
struct row {
	uint32_t line;
	unsigned int count;	/* empty cells at the end do not count */
	char separator;		/* 0 if it has none, and none is known */
	/* All zero past the row's end. The last stands for a column that the sheet lacks. */
	struct cell cells[ROW_MAX_CELLS + 1];
};

struct rows {
	const char *null_word;		/* a plain cell of just this is empty; or NULL */
	const char *next;
	uint32_t line;			/* that @next is on */
	char separator;			/* of the latest row */
	bool separator_is_known;	/* else each row's first comma, semicolon or tab is it */

	struct csv_parser parser;
	GString *cell;			/* the one being read */
	bool cell_has_ended;
	GStringChunk *texts;		/* of the latest row */
};

/* @text is as text_read() gives it, and outlasts @rows. */
void rows_open(struct rows *rows, const char *text, const char *null_word);
/* Skips blank rows. At the end it succeeds with a row of no cells. */
bool rows_next(struct rows *rows, struct row *row, struct fault *fault);
void rows_close(struct rows *rows);

/* A cell's text; but empty for NULL and \N, and past the row's end. */
const char *row_value(const struct row *row, unsigned int column);
/* The first that is not empty. */
unsigned int row_first_column(const struct row *row);

#endif
