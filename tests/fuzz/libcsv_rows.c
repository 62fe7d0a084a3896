// SPDX-License-Identifier: MIT
/*
 * libcsv is given one byte at a time: each row of a heading may have another separator,
 * and only libcsv knows whether a comma stands inside quotes.
 */
#include <csv.h>
#include <string.h>

#include "tests/fuzz/libcsv_rows.h"

/* The row being read, and the field that is being added to it. */
struct progress {
	struct row *row;
	char *start, *end;
	char *first_end;	/* of the part that was CSV */
	unsigned int index;
	bool begun, quoted, complete;
};

static struct csv_parser parser;

static int is_never_space(unsigned char byte)
{
	return false;
}

static void take_field(void *bytes, size_t length, void *context)
{
	struct progress *progress = context;

	progress->end = mempcpy(progress->end, bytes, length);
	progress->first_end = progress->first_end ?: progress->end;
	progress->complete = true;
}

/*
 * Text after a closing quote, as in '"Unpaid" orders', or a quote in the midst of
 * text, as in '5" disks', is not CSV. The rest of such a field is taken as it stands.
 */
static bool parse_byte(char byte, struct progress *progress)
{
	if (csv_parse(&parser, &byte, 1, take_field, NULL, progress) == 1)
		return true;
	if (csv_error(&parser) != CSV_EPARSE)
		return false;
	csv_fini(&parser, take_field, NULL, progress);
	progress->complete = false;
	csv_set_quote(&parser, '\0');
	return csv_parse(&parser, &byte, 1, take_field, NULL, progress) == 1;
}

static bool add_byte(struct rows *rows, char byte, struct progress *progress)
{
	bool may_separate = !rows->separator && strchr(",;\t", byte);

	/* So that a quote may follow spaces. */
	if (byte == ' ' && !progress->begun)
		return true;
	progress->quoted |= byte == '"' && !progress->begun;
	progress->begun = true;
	if (may_separate)
		csv_set_delim(&parser, byte);
	if (!parse_byte(byte, progress))
		return false;
	if (may_separate && progress->complete)
		rows->separator = (unsigned char)byte;
	return true;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n';
}

static const char *trim(char *start, char *end, bool no_break_spaces)
{
	for (;;) {
		if (end > start && is_blank(end[-1]))
			end--;
		else if (no_break_spaces && end - start >= 2 && memcmp(end - 2, "\xc2\xa0", 2) == 0)
			end -= 2;
		else
			break;
	}
	*end = '\0';
	for (;;) {
		while (is_blank(*start))
			start++;
		if (!no_break_spaces || start[0] != '\xc2' || start[1] != '\xa0')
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
	bool no_break_spaces = !rows->text.from_utf16, quoted = progress->quoted;
	bool overrun = quoted && progress->first_end < progress->end &&
		       *trim(progress->first_end, progress->end, no_break_spaces);
	unsigned int index = progress->index++;
	const char *field = progress->start;

	if (quoted && !overrun)
		progress->end = progress->first_end;
	if (quoted && index == rows->exact_column)
		*progress->end = '\0';
	else
		field = trim(progress->start, progress->end, no_break_spaces);

	progress->start = ++progress->end;
	progress->first_end = NULL;
	progress->begun = false;
	progress->quoted = false;
	progress->complete = false;
	if (index >= ROW_MAX_FIELDS)
		return !*field;
	progress->row->fields[index] = field;
	progress->row->quoted |= (uint64_t)quoted << index;
	progress->row->overrun |= (uint64_t)overrun << index;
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
	row->quoted = 0;
	row->overrun = 0;
	if (!rows->separator_is_known)
		rows->separator = 0;
	for (size_t bytes = 0; bytes < sizeof(row->text) && characters < ROW_MAX_CHARACTERS;
	     bytes++) {
		int byte = text_next(&rows->text);
		bool is_empty = !progress.index && !progress.begun;

		rows->ended = byte == EOF;
		if (rows->ended)
			byte = '\n';
		if (byte == '\n' && is_empty)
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

		csv_set_quote(&parser, CSV_QUOTE);
		if (!end_field(rows, &progress))
			return fault_at(fault, row->line, "over %d columns", ROW_MAX_FIELDS);
		if (byte == '\n')
			return true;
	}
	return fault_at(fault, row->line, "the row is over %d bytes long%s", ROW_MAX_CHARACTERS,
			rows->text.line > row->line ? "; is a quote open?" : "");
}

bool libcsv_rows_next(struct rows *rows, struct row *row, struct fault *fault)
{
	bool sound = true;

	csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
	csv_set_space_func(&parser, is_never_space);
	csv_set_delim(&parser, rows->separator ?: ',');
	for (row->count = 0; sound && !row->count && !rows->ended;)
		sound = read_row(rows, row, fault);
	csv_free(&parser);
	return sound;
}
