// SPDX-License-Identifier: MIT
/*
 * libcsv is given a byte at a time: each row of a heading may have another
 * separator, and only libcsv knows whether a comma stands inside quotes.
 */
#include <string.h>
#include <strings.h>

#include "cli/formats/rows.h"

/* The row being read, and the field that is being added to it. */
struct progress {
	struct row *row;
	char *start, *end;
	unsigned int index;
	bool begun, complete;
};

static int is_never_space(unsigned char byte)
{
	return false;
}

/*
 * Titles have bars too, so a bar separates only if it is the first separator in
 * most lines at the start of the file, and in the last of them.
 */
static bool is_separated_by_bars(const struct text *text)
{
	bool line_is_counted = false, last_has_bar = false;
	int lead = 0;

	for (const char *at = text->next; at < text->end; at++) {
		if (*at == '\n' || *at == '\r') {
			line_is_counted = false;
		} else if (!line_is_counted && *at && strchr(",;\t|", *at)) {
			line_is_counted = true;
			last_has_bar = *at == '|';
			lead += last_has_bar ? 1 : -1;
		}
	}
	return last_has_bar && lead >= 0;
}

bool rows_open(struct rows *rows, FILE *file, struct fault *fault)
{
	*rows = (struct rows){};
	csv_init(&rows->parser, CSV_STRICT | CSV_STRICT_FINI);
	csv_set_space_func(&rows->parser, is_never_space);
	if (!text_open(&rows->text, file, fault))
		return false;
	if (is_separated_by_bars(&rows->text)) {
		rows->separator = '|';
		rows->separator_is_known = true;
		csv_set_delim(&rows->parser, '|');
	}
	return true;
}

void rows_close(struct rows *rows)
{
	csv_free(&rows->parser);
	text_close(&rows->text);
}

static void take_field(void *bytes, size_t length, void *context)
{
	struct progress *progress = context;

	progress->end = mempcpy(progress->end, bytes, length);
	progress->complete = true;
}

/*
 * Text after a closing quote, as in '"Unpaid" orders', or a quote in the midst of
 * text, as in '5" disks', is not CSV. The rest of such a field is taken as it stands.
 */
static bool parse_byte(struct csv_parser *parser, char byte, struct progress *progress)
{
	if (csv_parse(parser, &byte, 1, take_field, NULL, progress) == 1)
		return true;
	if (csv_error(parser) != CSV_EPARSE)
		return false;
	csv_fini(parser, take_field, NULL, progress);
	progress->complete = false;
	csv_set_quote(parser, '\0');
	return csv_parse(parser, &byte, 1, take_field, NULL, progress) == 1;
}

static bool add_byte(struct rows *rows, char byte, struct progress *progress)
{
	bool may_separate = !rows->separator && strchr(",;\t", byte);

	/* So that a quote may follow spaces. */
	if (byte == ' ' && !progress->begun)
		return true;
	progress->begun = true;
	if (may_separate)
		csv_set_delim(&rows->parser, byte);
	if (!parse_byte(&rows->parser, byte, progress))
		return false;
	if (may_separate && progress->complete)
		rows->separator = (unsigned char)byte;
	return true;
}

static const char *trim(char *start, char *end, bool no_break_spaces)
{
	for (;;) {
		if (end > start && strchr(" \t\n", end[-1]))
			end--;
		else if (no_break_spaces && end - start >= 2 && memcmp(end - 2, "\xc2\xa0", 2) == 0)
			end -= 2;
		else
			break;
	}
	*end = '\0';
	for (;;) {
		start += strspn(start, " \t\n");
		if (!no_break_spaces || strncmp(start, "\xc2\xa0", 2) != 0)
			return start;
		start += 2;
	}
}

/*
 * No-break spaces come along when cells are pasted. In UTF-16 they stay, since
 * without them some titles that have always been skipped would look like data.
 */
static bool end_field(const struct rows *rows, struct progress *progress)
{
	const char *field = trim(progress->start, progress->end, !rows->text.from_utf16);
	unsigned int index = progress->index++;

	progress->start = ++progress->end;
	progress->begun = false;
	progress->complete = false;
	if (index >= ROW_MAX_FIELDS)
		return !*field;
	progress->row->fields[index] = field;
	if (*field)
		progress->row->count = index + 1;
	return true;
}

/* Neither a quote, nor a later byte of a character in UTF-8. */
static bool counts_towards_length(int byte)
{
	return byte != '"' && (byte & 0xc0) != 0x80;
}

static bool read_row(struct rows *rows, struct row *row, struct fault *fault)
{
	struct progress progress = { .row = row, .start = row->text, .end = row->text };
	size_t characters = 0;

	row->line = rows->text.line;
	if (!rows->separator_is_known)
		rows->separator = 0;
	for (size_t bytes = 0; bytes < sizeof(row->text) && characters < ROW_MAX_CHARACTERS;
	     bytes++) {
		int byte = text_next(&rows->text);
		bool is_blank = !progress.index && !progress.begun;

		rows->ended = byte == EOF;
		if (rows->ended)
			byte = '\n';
		if (byte == '\n' && is_blank)
			return true;
		if (!byte)
			return fault_at(fault, row->line, "a NUL byte; export the sheet as CSV");
		if (!add_byte(rows, (char)byte, &progress))
			return fault_at(fault, row->line, "there is no memory for the row");
		characters += counts_towards_length(byte);
		if (!progress.complete && rows->ended)
			return fault_at(fault, row->line, "a quote is never closed");
		if (!progress.complete)
			continue;

		csv_set_quote(&rows->parser, CSV_QUOTE);
		if (!end_field(rows, &progress))
			return fault_at(fault, row->line, "over %d columns", ROW_MAX_FIELDS);
		if (byte == '\n')
			return true;
	}
	return fault_at(fault, row->line, "the row is over %d bytes long%s", ROW_MAX_CHARACTERS,
			rows->text.line > row->line ? "; is a quote open?" : "");
}

bool rows_next(struct rows *rows, struct row *row, struct fault *fault)
{
	for (row->count = 0; !row->count && !rows->ended;)
		if (!read_row(rows, row, fault))
			return false;
	return !rows->text.error ||
	       fault_at(fault, 0, "cannot read it: %s", strerror(rows->text.error));
}

const char *row_cell(const struct row *row, unsigned int column)
{
	const char *text = column < row->count ? row->fields[column] : "";

	return strcasecmp(text, "null") == 0 || strcmp(text, "\\N") == 0 ? "" : text;
}

unsigned int row_first_column(const struct row *row)
{
	unsigned int column = 0;

	while (!*row->fields[column])
		column++;
	return column;
}
