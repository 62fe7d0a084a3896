// SPDX-License-Identifier: MIT
/*
 * libcsv is given quotes and separators one at a time: each row of a heading may have
 * another separator, and only libcsv knows whether a comma stands inside quotes.
 */
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "cli/formats/rows.h"

/* The row being read, and the field that is being added to it. */
struct progress {
	struct row *row;
	char *start, *end;
	char *first_end;	/* of the part that was CSV */
	unsigned int index;
	bool begun, quoted, complete;
};

static int is_never_space(unsigned char byte)
{
	return false;
}

/* Whether each whole line at the start of the file has @separator, as under "key,when". */
static bool every_line_has(const struct text *text, char separator)
{
	bool found = true;

	for (const char *at = text->next; at < text->end; at++) {
		bool begins_line = at == text->next || at[-1] == '\n' || at[-1] == '\r';

		if (*at != '\n' && *at != '\r')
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
static bool is_separated_by_bars(const struct text *text)
{
	bool line_is_counted = false, last_has_bar = false;
	char first = 0;
	int lead = 0;

	for (const char *at = text->next; at < text->end; at++) {
		if (*at == '\n' || *at == '\r') {
			line_is_counted = false;
		} else if (!line_is_counted && *at && strchr(",;\t|", *at)) {
			line_is_counted = true;
			if (!first)
				first = *at;
			last_has_bar = *at == '|';
			lead += last_has_bar ? 1 : -1;
		}
	}
	return last_has_bar && lead >= 0 && (first == '|' || !every_line_has(text, first));
}

bool rows_open(struct rows *rows, FILE *file, struct fault *fault)
{
	*rows = (struct rows){ .exact_column = ROW_MAX_FIELDS };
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
	progress->first_end = progress->first_end ?: progress->end;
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
	progress->quoted |= byte == '"' && !progress->begun;
	progress->begun = true;
	if (may_separate)
		csv_set_delim(&rows->parser, byte);
	if (!parse_byte(&rows->parser, byte, progress))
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

/*
 * Hands libcsv, in one call, what follows up to the next byte that needs a look.
 * Returns how many bytes that was, at most @most.
 */
static size_t add_ordinary_bytes(struct rows *rows, size_t most)
{
	struct text *text = &rows->text;
	const char *at = text->next, *end = at + MIN(most, text->end - at);
	size_t count;

	while (at < end && (signed char)*at > '\r' && *at != '"' && *at != rows->separator)
		at++;
	count = csv_parse(&rows->parser, text->next, at - text->next, NULL, NULL, NULL);
	text->next += count;
	return count;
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
		/* After a quote, the next byte decides whether the field is still CSV. */
		if (!progress.complete && progress.begun && rows->separator && byte != '"' &&
		    byte != '\n') {
			size_t room = MIN(sizeof(row->text) - bytes - 1,
					  ROW_MAX_CHARACTERS - characters);
			size_t count = add_ordinary_bytes(rows, room);

			bytes += count;
			characters += count;
		}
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

	if (*text == 'n' || *text == 'N')
		return strcasecmp(text, "null") == 0 ? "" : text;
	return *text == '\\' && strcmp(text, "\\N") == 0 ? "" : text;
}

unsigned int row_first_column(const struct row *row)
{
	unsigned int column = 0;

	while (!*row->fields[column])
		column++;
	return column;
}
