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

char *printable(const void *bytes, size_t size)
{
	const char *at = bytes, *end = at + size;
	GString *word = g_string_sized_new(size);

	while (at < end) {
		gunichar character = g_utf8_get_char_validated(at, end - at);

		if (stands_for_itself(character)) {
			g_string_append_unichar(word, character);
			at = g_utf8_next_char(at);
		} else {
			g_string_append_printf(word, "%%%02X", (unsigned char)*at++);
		}
	}
	return g_string_free(word, false);
}

char *printable_key(const char *key)
{
	return printable(key, strlen(key));
}
