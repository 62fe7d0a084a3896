// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "csv.h"

/* Nothing outside ASCII has a meaning here, so UTF-16 needs no real decoding. */
static int read_character(struct csv *csv)
{
	int first = getc_unlocked(csv->file), second, unit;

	if (csv->encoding == CSV_BYTES || first == EOF)
		return first;
	second = getc_unlocked(csv->file);
	if (second == EOF)
		return '\0';
	unit = csv->encoding == CSV_UTF16_LITTLE ? second << 8 | first : first << 8 | second;
	return unit < 0x80 ? unit : '?';
}

/* Gives any line ending as one '\n'. */
static int advance(struct csv *csv)
{
	int character = csv->ahead;

	csv->ahead = read_character(csv);
	if (character == '\r' && csv->ahead == '\n')
		csv->ahead = read_character(csv);
	if (character != '\r' && character != '\n')
		return character;
	csv->line++;
	return '\n';
}

/* Bytes that begin like a byte-order mark but are none can only be a title's. */
void csv_start(struct csv *csv, FILE *file)
{
	int first;

	*csv = (struct csv){ .file = file, .line = 1 };
	csv->ahead = read_character(csv);
	if (csv->ahead != 0xef && csv->ahead != 0xff && csv->ahead != 0xfe)
		return;

	first = advance(csv);
	if (first == 0xff && csv->ahead == 0xfe) {
		csv->encoding = CSV_UTF16_LITTLE;
	} else if (first == 0xfe && csv->ahead == 0xff) {
		csv->encoding = CSV_UTF16_BIG;
	} else if (first != 0xef || csv->ahead != 0xbb || (advance(csv), csv->ahead != 0xbf)) {
		ungetc(csv->ahead, file);
		csv->ahead = '?';
		return;
	}
	advance(csv);
}

static bool is_separator(struct csv *csv, int character)
{
	if (!csv->separator && (character == ',' || character == ';' || character == '\t'))
		csv->separator = character;
	return character && character == csv->separator;
}

/* With the no-break space of UTF-8, which comes along when cells are pasted. */
static const char *trim(char *start, char *end)
{
	for (;;) {
		if (end > start && strchr(" \t\n", end[-1]))
			end--;
		else if (end - start >= 2 && memcmp(end - 2, "\xc2\xa0", 2) == 0)
			end -= 2;
		else
			break;
	}
	*end = '\0';
	for (;;) {
		start += strspn(start, " \t\n");
		if (strncmp(start, "\xc2\xa0", 2) != 0)
			return start;
		start += 2;
	}
}

static bool end_field(struct csv_row *row, unsigned int index, char *start, char *end)
{
	const char *field = trim(start, end);

	if (index >= CSV_MAX_FIELDS)
		return !*field;
	row->fields[index] = field;
	if (*field)
		row->count = index + 1;
	return true;
}

static bool read_line(struct csv *csv, struct csv_row *row, struct fault *fault)
{
	char *start = row->text, *end = start;
	bool quoted = false, blank = true;
	unsigned int index = 0;

	row->line = csv->line;
	if (!csv->separator_is_known)
		csv->separator = 0;
	for (;;) {
		int character = advance(csv);
		bool ends_row = character == '\n' || character == EOF;

		if (end == row->text + sizeof(row->text))
			return fault_at(fault, row->line, "the row is over %zu bytes long%s",
					sizeof(row->text), quoted ? "; is a quote open?" : "");
		if (!character)
			return fault_at(fault, row->line, "a NUL byte; export the sheet as CSV");
		if (quoted && character == EOF)
			return fault_at(fault, row->line, "a quote is never closed");

		if (character == '"' && quoted && csv->ahead == '"') {
			*end++ = (char)advance(csv);
		} else if (character == '"' && (quoted || blank)) {
			quoted = !quoted;
			blank = false;
		} else if (quoted || !(ends_row || is_separator(csv, character))) {
			*end++ = (char)character;
			blank &= character == ' ';
		} else if (!end_field(row, index++, start, end)) {
			return fault_at(fault, row->line, "over %d columns", CSV_MAX_FIELDS);
		} else if (!ends_row) {
			start = ++end;
			blank = true;
		} else {
			return true;
		}
	}
}

bool csv_read_row(struct csv *csv, struct csv_row *row, struct fault *fault)
{
	for (row->count = 0; !row->count && csv->ahead != EOF;)
		if (!read_line(csv, row, fault))
			return false;
	return !ferror(csv->file) || fault_at(fault, 0, "cannot read it: %s", strerror(errno));
}
