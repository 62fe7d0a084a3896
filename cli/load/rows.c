// SPDX-License-Identifier: MIT
#include "cli/load/rows.h"
#include "cli/load/text.h"

#define BLANKS		" \t\r\n"
#define NO_BREAK_SPACE	"\xc2\xa0"
#define SAMPLE_BYTES	4096

/* A last line that is cut short need not have it. */
static bool every_line_has(const char *start, const char *end, char separator)
{
	bool found = true;

	for (const char *at = start; at < end; at++) {
		bool begins_line = at == start || at[-1] == '\n';

		if (*at != '\n')
			found = *at == separator || (found && !begins_line);
		else if (!found)
			return false;
	}
	return true;
}

/*
 * Titles have bars too, so a bar separates only if it is the first separator in
 * most lines at the start of the file, and in the last of them. So do keys,
 * as "auth0|5f7c", and then the first line shows what the separator is.
 */
static bool is_separated_by_bars(const char *text)
{
	g_autofree char *start = g_strdelimit(g_strndup(text, SAMPLE_BYTES), "\r", '\n');
	const char *end = start + strlen(start);
	bool line_is_counted = false, last_has_bar = false;
	char first = 0;
	int lead = 0;

	for (const char *at = start; at < end; at++) {
		if (*at == '\n') {
			line_is_counted = false;
		} else if (!line_is_counted && strchr(",;\t|", *at)) {
			line_is_counted = true;
			if (!first)
				first = *at;
			last_has_bar = *at == '|';
			lead += last_has_bar ? 1 : -1;
		}
	}
	return last_has_bar && lead >= 0 && (first == '|' || !every_line_has(start, end, first));
}

/* Spaces are left to trim(). */
static int is_never_space(unsigned char byte)
{
	return false;
}

void rows_open(struct rows *rows, const char *text, const char *null_word)
{
	*rows = (struct rows){
		.null_word = null_word,
		.next = text,
		.line = 1,
		.separator = '|',
		.separator_is_known = is_separated_by_bars(text),
		.cell = g_string_new(NULL),
		.texts = g_string_chunk_new(512),
	};
	csv_init(&rows->parser, 0);
	csv_set_space_func(&rows->parser, is_never_space);
	csv_set_blk_size(&rows->parser, ROW_MAX_CHARACTERS);
	csv_set_realloc_func(&rows->parser, g_realloc);
	csv_set_free_func(&rows->parser, g_free);
}

void rows_close(struct rows *rows)
{
	csv_free(&rows->parser);
	g_string_free(rows->cell, true);
	g_string_chunk_free(rows->texts);
}

/* In place. No-break spaces come along when cells are pasted. */
static const char *trim(char *start)
{
	char *end = start + strlen(start);

	while (end > start && (strchr(BLANKS, end[-1]) ||
			       (end - start > 1 && !memcmp(end - 2, NO_BREAK_SPACE, 2))))
		end -= strchr(BLANKS, end[-1]) ? 1 : 2;
	*end = '\0';
	start += strspn(start, BLANKS);
	while (strncmp(start, NO_BREAK_SPACE, 2) == 0)
		start += 2 + strspn(start + 2, BLANKS);
	return start;
}

static void take_cell(void *bytes, size_t size, void *context)
{
	struct rows *rows = context;

	g_string_append_len(rows->cell, bytes, (gssize)size);
	rows->cell_has_ended = true;
}

static void take_blank_line(int byte, void *context)
{
	((struct rows *)context)->cell_has_ended = true;
}

/* Titles such as '"Unpaid" orders' have text after a closing quote, where libcsv stops. */
static void take_overrun(struct rows *rows, struct cell *cell, const char *rest, size_t size)
{
	g_autofree char *copy = g_strndup(rest, size);

	csv_fini(&rows->parser, take_cell, NULL, rows);
	cell->overruns = *trim(copy);
	if (cell->overruns)
		g_string_append_len(rows->cell, rest, (gssize)size);
}

/* @spaces came before what libcsv has read. */
static void keep_cell(struct rows *rows, struct cell *cell, const char *start, size_t spaces)
{
	GString *read = rows->cell;

	if (cell->kind == CELL_PLAIN && spaces)
		g_string_prepend_len(read, start, (gssize)spaces);
	cell->size = read->len;
	cell->written = g_string_chunk_insert(rows->texts, read->str);
	cell->text = trim(g_string_chunk_insert(rows->texts, read->str));
	cell->is_padded = spaces || (cell->kind == CELL_PLAIN && strlen(cell->text) < cell->size);
	if (cell->kind == CELL_PLAIN && rows->null_word && strcmp(cell->text, rows->null_word) == 0)
		*cell = (struct cell){ "", "", .is_padded = cell->is_padded };
}

/*
 * libcsv tells neither which cells had quotes nor what line it is on, and takes one
 * separator. So it gets the text in pieces, each up to a byte that may end the cell.
 * Returns the separator that did, '\n' for any end of a line, or 0 if the text ended first.
 */
static char read_cell(struct rows *rows, struct cell *cell)
{
	const char known[] = { rows->separator, '\r', '\n', '\0' }, *start = rows->next;
	size_t spaces = strspn(start, " ");
	char last = 0;

	rows->next += spaces;
	cell->kind = *rows->next == '"' ? CELL_QUOTED : CELL_PLAIN;
	/* A quote amid an unquoted cell, as in JSON, is just text. */
	csv_set_opts(&rows->parser, CSV_REPALL_NL | (cell->kind == CELL_QUOTED ? CSV_STRICT : 0));
	g_string_truncate(rows->cell, 0);
	for (rows->cell_has_ended = false; !rows->cell_has_ended;) {
		size_t size = strcspn(rows->next, rows->separator ? known : ",;\t\r\n"), taken;

		last = rows->next[size];
		if (!last)
			return 0;
		if (last == '\r')
			last = '\n';
		csv_set_delim(&rows->parser, last == '\n' ? '\0' : last);
		taken = csv_parse(&rows->parser, rows->next, size + 1, take_cell, take_blank_line,
				  rows);
		if (taken < size)
			take_overrun(rows, cell, rows->next + taken, size - taken);
		rows->line += ends_line(rows->next + size);
		rows->next += size + 1;
	}
	keep_cell(rows, cell, start, spaces);
	return last;
}

static bool read_row(struct rows *rows, struct row *row, struct fault *fault)
{
	size_t characters = 0;
	char last = 0;

	*row = (struct row){ rows->line };
	g_string_chunk_clear(rows->texts);
	if (!rows->separator_is_known)
		rows->separator = 0;
	for (size_t column = 0; last != '\n'; column++) {
		struct cell cell = {};

		last = read_cell(rows, &cell);
		if (!last)
			return fault_at(fault, row->line, "a quote is never closed");
		if (last != '\n')
			rows->separator = last;
		characters += g_utf8_strlen(rows->cell->str, (gssize)rows->cell->len) + 1;
		if (characters > ROW_MAX_CHARACTERS)
			return fault_at(fault, row->line, "the row is over %d bytes long%s",
					ROW_MAX_CHARACTERS,
					rows->line > row->line + 1 ? "; is a quote open?" : "");
		if (column < ROW_MAX_CELLS)
			row->cells[column] = cell;
		else if (*cell.text)
			return fault_at(fault, row->line, "over %d columns", ROW_MAX_CELLS);
		if (*cell.text)
			row->count = column + 1;
	}
	row->separator = rows->separator;
	return true;
}

bool rows_next(struct rows *rows, struct row *row, struct fault *fault)
{
	for (row->count = 0; !row->count && *rows->next;) {
		if (*rows->next == '\r' || *rows->next == '\n')
			rows->line += ends_line(rows->next++);
		else if (!read_row(rows, row, fault))
			return false;
	}
	return true;
}

const char *row_value(const struct row *row, unsigned int column)
{
	const char *text = column < row->count ? row->cells[column].text : "";

	return g_ascii_strcasecmp(text, "null") == 0 || strcmp(text, "\\N") == 0 ? "" : text;
}

unsigned int row_first_column(const struct row *row)
{
	unsigned int column = 0;

	while (!*row->cells[column].text)
		column++;
	return column;
}
