// SPDX-License-Identifier: MIT
/* Not by libcsv, which would double the cost of a load. The fuzzer compares the two. */
#include <sys/param.h>

#include "cli/formats/rows.h"

/*
 * Text after a closing quote, as in '"Unpaid" orders', or a quote in the midst of
 * text, as in '5" disks', is not CSV. The rest of such a field is taken as it stands.
 */
enum place { BEFORE_FIELD, IN_QUOTES, AFTER_QUOTE, AS_IT_STANDS };

/* The one that is being added to a row's text. */
struct field {
	char *start, *end;
	char *closing_quote;	/* where it stood; NULL unless the field began with one */
	unsigned int index;
	enum place place;
};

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
	if (!text_open(&rows->text, file, fault))
		return false;
	if (is_separated_by_bars(&rows->text)) {
		rows->separator = '|';
		rows->separator_is_known = true;
	}
	return true;
}

void rows_close(struct rows *rows)
{
	text_close(&rows->text);
}

static bool separates(struct rows *rows, int byte)
{
	if (!rows->separator && (byte == ',' || byte == ';' || byte == '\t'))
		rows->separator = byte;
	return byte == rows->separator;
}

/* Returns whether it ends the field. */
static bool add_byte(struct rows *rows, int byte, struct field *field)
{
	enum place place = field->place;

	if (place != IN_QUOTES && (byte == '\n' || separates(rows, byte)))
		return true;
	if (place == IN_QUOTES && byte == '"') {
		field->place = AFTER_QUOTE;
		field->closing_quote = field->end;
	} else if (place == BEFORE_FIELD && byte == '"') {
		field->place = IN_QUOTES;
	} else if (place != BEFORE_FIELD || byte != ' ') {
		bool is_quoted = place == IN_QUOTES || (place == AFTER_QUOTE && byte == '"');

		field->place = is_quoted ? IN_QUOTES : AS_IT_STANDS;
		*field->end++ = (char)byte;
	}
	return false;
}

/* Adds at once what add_byte() would only copy. Returns how many bytes, each a character. */
static size_t add_ordinary_bytes(struct text *text, struct field *field)
{
	static const bool needs_a_look[256] = {
		[0 ... '\r'] = true, ['"'] = true, [','] = true, [';'] = true, ['|'] = true,
		[0x80 ... 0xbf] = true,
	};
	const unsigned char *from = (const unsigned char *)text->next;
	size_t count = 0;

	if (needs_a_look[*from] || (field->place == BEFORE_FIELD && *from == ' '))
		return 0;
	for (unsigned char byte = *from; !needs_a_look[byte]; byte = from[++count])
		field->end[count] = (char)byte;
	if (field->place != IN_QUOTES)
		field->place = AS_IT_STANDS;
	field->end += count;
	text->next += count;
	text->after_return = false;
	return count;
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\n';
}

static bool is_visible_ascii(char byte)
{
	return (signed char)byte > ' ';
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
static bool end_field(const struct rows *rows, struct row *row, struct field *field)
{
	bool no_break_spaces = !rows->text.from_utf16, is_exact = false;
	unsigned int index = field->index;
	const char *text = field->start;

	if (field->closing_quote) {
		uint64_t bit = index < ROW_MAX_FIELDS ? 1ULL << index : 0;

		row->quoted |= bit;
		if (field->closing_quote < field->end &&
		    *trim(field->closing_quote, field->end, no_break_spaces))
			row->overrun |= bit;
		else
			field->end = field->closing_quote;
		is_exact = index == rows->exact_column;
	}
	*field->end = '\0';
	if (!is_exact && !(is_visible_ascii(*text) && is_visible_ascii(field->end[-1])))
		text = trim(field->start, field->end, no_break_spaces);

	*field = (struct field){ field->end + 1, field->end + 1, .index = index + 1 };
	if (index >= ROW_MAX_FIELDS)
		return !*text;
	row->fields[index] = text;
	if (*text)
		row->count = index + 1;
	return true;
}

/* Neither a quote, nor a later byte of a character in UTF-8. */
static bool counts_towards_length(int byte)
{
	return byte != '"' && (byte & 0xc0) != 0x80;
}

static bool read_row(struct rows *rows, struct row *row, struct fault *fault)
{
	struct field field = { row->text, row->text };
	size_t bytes = 0, characters = 0;

	row->line = rows->text.line;
	row->quoted = 0;
	row->overrun = 0;
	if (!rows->separator_is_known)
		rows->separator = 0;
	for (;; bytes++) {
		int byte;

		/* Near the limit, each byte is counted as it comes. */
		if (bytes < ROW_MAX_CHARACTERS - TEXT_MOST_LEFT) {
			size_t count = add_ordinary_bytes(&rows->text, &field);

			bytes += count;
			characters += count;
		} else if (bytes == sizeof(row->text) || characters == ROW_MAX_CHARACTERS) {
			break;
		}
		byte = text_next(&rows->text);
		if (byte == EOF) {
			rows->ended = true;
			if (field.place == IN_QUOTES)
				return fault_at(fault, row->line, "a quote is never closed");
			byte = '\n';
		}
		if (!byte)
			return fault_at(fault, row->line, "a NUL byte; export the sheet as CSV");
		characters += counts_towards_length(byte);
		if (!add_byte(rows, byte, &field))
			continue;
		if (!end_field(rows, row, &field))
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

unsigned int row_first_column(const struct row *row)
{
	unsigned int column = 0;

	while (!*row->fields[column])
		column++;
	return column;
}
