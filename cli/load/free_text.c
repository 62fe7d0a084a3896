// SPDX-License-Identifier: MIT
#include "cli/load/exported_numbers.h"
#include "cli/load/free_text.h"
#include "lib/vocabulary.h"

#define HEX_DIGITS	DIGITS "abcdefABCDEF"

static bool has_only_known_escapes(const char *text)
{
	for (text = strchr(text, '\\'); text; text = strchr(text + 2, '\\'))
		if (!text[1] || !strchr("\\bfnrtv", text[1]))
			return false;
	return true;
}

/* As in "a, 1h, hello" and in aligned tables. No program pads a time for its own sake. */
static bool is_laid_out(const struct columns *columns, const struct row *row)
{
	return row->cells[columns->of[ROLE_WHEN]].is_padded ||
	       row->cells[columns->of[ROLE_CRON]].is_padded;
}

/* Of a cell with no quotes. */
static const char *read_plain(const struct sheet *sheet, const struct row *row, enum role role,
			      char **text)
{
	unsigned int column = sheet->found.columns.of[role];
	const struct cell *cell = &row->cells[column];
	const char *meant = sheet->spaces == KEEP ? cell->written : cell->text;
	bool is_number = role == ROLE_ID && !cell->text[strspn(cell->text, DIGITS)];

	if (row->separator == '\t' && strcmp(cell->text, "\\N") == 0)
		meant = "";
	else if (*cell->text && !*row_value(row, column) && !sheet->null_word)
		return "may be that word or no value; use --null '' for the word, or give it to "
		       "--null for no value";
	if (cell->is_padded && sheet->spaces == UNSETTLED && !is_number &&
	    !is_laid_out(&sheet->found.columns, row))
		return "has spaces around it and no quotes; use --spaces keep or --spaces drop";
	if (row->separator == '\t' && sheet->backslashes == UNSETTLED && strchr(meant, '\\'))
		return "has a backslash, which databases write as an escape between tabs; use "
		       "--backslash escape or --backslash keep";
	if (sheet->backslashes == CONVERT && !has_only_known_escapes(meant))
		return "has an escape other than \\\\, \\b, \\f, \\n, \\r, \\t and \\v; export CSV";
	*text = sheet->backslashes == CONVERT ? g_strcompress(meant) : g_strdup(meant);
	return NULL;
}

static const char *read_text(const struct sheet *sheet, const struct row *row, enum role role,
			     char **text, size_t *size)
{
	const struct cell *cell = &row->cells[sheet->found.columns.of[role]];
	const char *fault = NULL;

	if (cell->overruns)
		return "goes on after its closing quote; quote all of it, and double the quotes "
		       "inside";
	if (cell->written && cell->kind == CELL_PLAIN) {
		fault = read_plain(sheet, row, role, text);
		*size = fault ? 0 : strlen(*text);
	} else {
		*size = cell->size;
		*text = memcpy(g_malloc(*size + 1), cell->written ?: "", *size + 1);
	}
	return fault;
}

static const char *recover_number(char **key)
{
	static char advice[160];
	const char *fault = "is not a number in plain digits";
	uint64_t id;

	if (**key != '0' || !g_ascii_isdigit((*key)[1]))
		fault = parse_exported_number(*key, &id);
	if (fault) {
		g_snprintf(advice, sizeof(advice), "%s; or if it is a key, use --text-key", fault);
		return advice;
	}
	g_free(*key);
	*key = g_strdup(format_number(id).text);
	return NULL;
}

const char *read_key(const struct sheet *sheet, const struct row *row,
		     struct timewheel_job_request *request, char **held)
{
	enum cell_kind kind = row->cells[sheet->found.columns.of[ROLE_ID]].kind;
	size_t size;
	const char *fault = read_text(sheet, row, ROLE_ID, held, &size);

	if (fault || !size)
		return fault ?: "is missing";
	if (kind == CELL_OTHER)
		return "is neither a string nor a number";
	fault = strlen(*held) < size ? "has a control character" : tw_fault_of_key(*held);
	if (!fault && !sheet->text_keys &&
	    (kind == CELL_NUMBER || (kind != CELL_STRING && looks_mangled(*held))))
		fault = recover_number(held);
	request->key = *held;
	return fault;
}

static bool is_hex(const char *text, size_t size)
{
	return strspn(text, HEX_DIGITS) == size && size % 2 == 0;
}

/* In place. */
static const char *decode_hex(char *text, size_t *size)
{
	size_t prefix = g_str_has_prefix(text, "\\x") || g_str_has_prefix(text, "0x") ? 2 : 0;
	const char *digits = text + prefix;

	if (!is_hex(digits, *size - prefix))
		return "is not pairs of hexadecimal digits";
	*size = (*size - prefix) / 2;
	for (size_t i = 0; i < *size; i++)
		text[i] = (char)(g_ascii_xdigit_value(digits[2 * i]) << 4 |
				 g_ascii_xdigit_value(digits[2 * i + 1]));
	return NULL;
}

/* In place. GLib would pass over what does not belong; only line breaks may be. */
static const char *decode_base64(char *text, size_t *size)
{
	size_t body = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z DIGITS "+/\r\n"), symbols = 0;
	gsize decoded;

	for (size_t i = 0; i < *size; i++)
		symbols += !g_ascii_isspace(text[i]);
	if (body + strspn(text + body, "=\r\n") != *size || symbols % 4 || !symbols ||
	    strstr(text, "==="))
		return "is not base64";
	g_base64_decode_inplace(text, &decoded);
	*size = decoded;
	return NULL;
}

static const char *check_payload_text(const char *text, size_t size, bool is_settled)
{
	for (const char *at = text; at < text + size; at += strlen(at) + 1)
		if (!g_utf8_validate(at, -1, NULL))
			return "is not UTF-8; convert the file, as with 'iconv -f WINDOWS-1252 -t "
			       "UTF-8', or export bytes for --payload-format hex";
	if (!is_settled && g_str_has_prefix(text, "\\x") && is_hex(text + 2, size - 2))
		return "looks like PostgreSQL's bytea; use --payload-format hex for those bytes, "
		       "or --payload-format text";
	return NULL;
}

const char *read_payload(const struct sheet *sheet, const struct row *row,
			 struct timewheel_job_request *request, char **held)
{
	enum payload_format format = sheet->payload_format;
	size_t size;
	const char *fault;

	if (sheet->found.columns.of[ROLE_PAYLOAD] == NO_COLUMN)
		return NULL;
	fault = read_text(sheet, row, ROLE_PAYLOAD, held, &size);
	if (fault || !size)
		return fault;
	if (format == PAYLOAD_BASE64 ||
	    role_has_name(&sheet->found.columns, ROLE_PAYLOAD, "payload_base64"))
		fault = decode_base64(*held, &size);
	else if (format == PAYLOAD_HEX)
		fault = decode_hex(*held, &size);
	else
		fault = check_payload_text(*held, size, format == PAYLOAD_TEXT);
	request->payload = size ? *held : NULL;
	request->payload_size = size;
	return fault ?: size > TIMEWHEEL_PAYLOAD_MAX ? "is longer than 65536 bytes" : NULL;
}
