// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "key.h"

/* The bytes of the character at @at; or 0 if that is bad UTF-8, or a control character. */
static size_t character_size(const u8 *at, size_t left)
{
	static const u32 least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t size = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2, i;
	u32 code = *at & 0xff >> size;

	if (*at < 0x80)
		return *at >= ' ' && *at != 0x7f;
	if (*at < 0xc0 || left < size)
		return 0;
	for (i = 1; i < size; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return size;
}

bool tw_key_has_valid_characters(struct tw_key key)
{
	const char *at = key.text, *end = at + key.size;

	while ((at = tw_skip_plain(at, end)) < end) {
		size_t size = character_size((const u8 *)at, end - at);

		if (!size)
			return false;
		at += size;
	}
	return true;
}
