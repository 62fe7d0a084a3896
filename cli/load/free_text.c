// SPDX-License-Identifier: MIT
#include "cli/load/free_text.h"

static bool has_only_known_escapes(const char *text)
{
	for (text = strchr(text, '\\'); text; text = strchr(text + 2, '\\'))
		if (!text[1] || !strchr("\\bfnrtv", text[1]))
			return false;
	return true;
}

const char *read_free_text(const struct sheet *sheet, const struct row *row, unsigned int column,
			   char **text)
{
	const struct cell *cell = &row->cells[column];
	const char *written = cell->quoted ?: row_value(row, column);
	bool may_be_escaped = !cell->quoted && strchr(written, '\\');

	if (cell->overruns)
		return "goes on after its closing quote; quote all of it, and double the quotes "
		       "inside";
	if (may_be_escaped && row->separator == '\t' && sheet->backslashes == UNSETTLED)
		return "has a backslash, which databases write as an escape between tabs; use "
		       "--backslash escape or --backslash keep";
	if (!may_be_escaped || sheet->backslashes != CONVERT)
		*text = g_strdup(written);
	else if (has_only_known_escapes(written))
		*text = g_strcompress(written);
	else
		return "has an escape other than \\\\, \\b, \\f, \\n, \\r, \\t and \\v; export CSV";
	return NULL;
}
