// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>

#include "cli/formats/scan.h"
#include "cli/load/text.h"

#define UTF8_MARK	"\xef\xbb\xbf"

static bool is_utf16(const GString *bytes)
{
	return !strncmp(bytes->str, "\xff\xfe", 2) || !strncmp(bytes->str, "\xfe\xff", 2);
}

static bool read_bytes(FILE *file, GString *bytes, struct fault *fault)
{
	char piece[BUFSIZ];

	while (!feof(file)) {
		size_t size = fread(piece, 1, sizeof(piece), file);

		if (ferror(file))
			return fault_at(fault, 0, "cannot read it: %s", strerror(errno));
		g_string_append_len(bytes, piece, (gssize)size);
		/* A file that is no text will be refused, and may be huge. */
		if (!is_utf16(bytes) && memchr(piece, '\0', size))
			break;
	}
	return true;
}

/* Keeps what comes before any damage, and returns whether that was all. */
static bool decode_utf16(GString *text)
{
	g_autofree char *decoded = NULL;
	gsize sound_bytes = 0, size = 0, all = text->len;

	decoded = g_convert(text->str, (gssize)all, "UTF-8", "UTF-16", &sound_bytes, &size, NULL);
	if (!decoded)
		decoded = g_convert(text->str, (gssize)sound_bytes, "UTF-8", "UTF-16", NULL, &size,
				    NULL);
	g_string_truncate(text, 0);
	if (decoded)
		g_string_append_len(text, decoded, (gssize)size);
	return sound_bytes == all;
}

/* Up to its first NUL. */
static uint32_t last_line_of(const char *text)
{
	uint32_t line = 1;

	for (; *text; text++)
		line += ends_line(text);
	return line;
}

static bool read_text(FILE *file, GString *text, struct fault *fault)
{
	bool is_whole, has_nul;

	if (!read_bytes(file, text, fault))
		return false;
	is_whole = !is_utf16(text) || decode_utf16(text);
	if (g_str_has_prefix(text->str, UTF8_MARK))
		g_string_erase(text, 0, strlen(UTF8_MARK));
	has_nul = strlen(text->str) < text->len;
	if (has_nul || !is_whole) {
		fault_at(fault, last_line_of(text->str),
			 has_nul ? "a NUL byte; export the sheet as CSV" :
			 "it is not valid UTF-16; export the sheet as UTF-8");
		return false;
	}
	g_string_append_c(text, '\n');
	return true;
}

char *text_read(FILE *file, struct fault *fault)
{
	GString *text = g_string_new(NULL);

	return g_string_free(text, !read_text(file, text, fault));
}

static bool take_lines(const char **list, int *first, int *last)
{
	if (!take_field(list, 1, 9, first))
		return false;
	*last = *first;
	return (!skip(list, "-") || take_field(list, 1, 9, last)) && *first <= *last &&
	       (!**list || skip(list, ","));
}

bool is_list_of_lines(const char *list)
{
	int first, last = 0;

	do {
		int before = last;

		if (!take_lines(&list, &first, &last) || first <= before)
			return false;
	} while (*list);
	return true;
}

void text_skip_lines(char *text, const char *list)
{
	int line = 1, first = 0, last = 0;
	char *to = text;

	for (const char *from = text; *from; from++) {
		bool is_kept;

		if (line > last && *list)
			take_lines(&list, &first, &last);
		is_kept = ends_line(from) || line < first || line > last;
		line += ends_line(from);
		if (is_kept)
			*to++ = *from;
	}
	*to = '\0';
}
