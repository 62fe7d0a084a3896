// SPDX-License-Identifier: MIT
#include <glib.h>
#include <string.h>
#include <timewheel.h>

#include "cli/formats/keys.h"
#include "engine/escapes.h"
#include "engine/words.h"

const char *parse_key(const char *text, bool as_text, const char **key)
{
	const char *unusual;
	u64 id;

	if (!as_text && tw_parse_number(text, strlen(text), &id))
		while (text[0] == '0' && text[1])
			text++;
	if (!*text)
		return "is empty";
	if (strlen(text) > TIMEWHEEL_KEY_MAX)
		return "is longer than 255 bytes";
	unusual = tw_skip_plain(text, text + strlen(text));
	if (!g_utf8_validate(unusual, -1, NULL))
		return "is not UTF-8";
	for (const char *at = unusual; *at; at = g_utf8_next_char(at))
		if (g_unichar_iscntrl(g_utf8_get_char(at)))
			return "has a control character";
	*key = text;
	return NULL;
}

unsigned int hash_key(const void *key)
{
	static siphash_key_t secret;

	if (!secret.key[0])
		for (size_t i = 0; i < G_N_ELEMENTS(secret.key); i++)
			secret.key[i] = (u64)g_random_int() << 32 | g_random_int();
	return siphash(key, strlen(key), &secret);
}
