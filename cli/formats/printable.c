// SPDX-License-Identifier: MIT
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "cli/formats/printable.h"

static bool stands_for_itself(gunichar character)
{
	return character != '%' && g_unichar_validate(character) && g_unichar_isgraph(character) &&
	       !g_unichar_isspace(character);
}

static GString *encode(const void *bytes, size_t size, bool keeps_spaces)
{
	const char *at = bytes, *end = at + size;
	GString *word = g_string_sized_new(size);

	while (at < end) {
		gunichar character = g_utf8_get_char_validated(at, end - at);

		if (stands_for_itself(character) || (keeps_spaces && character == ' ')) {
			g_string_append_unichar(word, character);
			at = g_utf8_next_char(at);
		} else {
			g_string_append_printf(word, "%%%02X", (unsigned char)*at++);
		}
	}
	return word;
}

char *printable(const void *bytes, size_t size)
{
	return g_string_free(encode(bytes, size, false), false);
}

char *printable_text(const char *text, size_t most)
{
	size_t size = strnlen(text, most);
	GString *line;

	if (text[size])
		size = (g_utf8_find_prev_char(text, text + size + 1) ?: text + size) - text;
	line = encode(text, size, true);
	return g_string_free(g_string_append(line, text[size] ? "..." : ""), false);
}

char *printable_key(const char *key)
{
	return printable(key, strlen(key));
}
