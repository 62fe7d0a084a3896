// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "escapes.h"

static __always_inline u64 mark_special(u64 word)
{
	return tw_bytes_below(word, ' ' + 1) | tw_bytes_equal(word, '#') |
	       tw_bytes_equal(word, '%') | (word + TW_EACH_BYTE(1)) | word;
}

/* To the first byte that an event would encode: a space, a control, #, % or one beyond ASCII. */
const char *tw_skip_plain(const char *at, const char *end)
{
	return tw_find_marked(at, end, mark_special);
}

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* Finds the blank after an encoded word, or @end. NULL if an escape is broken or missing. */
const char *tw_find_word_end(const char *at, const char *end, size_t *decoded_size)
{
	const char *start = at;
	size_t escapes = 0;

	while ((at = tw_skip_plain(at, end)) < end && *at != ' ' && *at != '\t') {
		if (*at & 0x80) {
			at++;
			continue;
		}
		if (*at != '%' || end - at < 3 || hex_value(at[1]) < 0 || hex_value(at[2]) < 0)
			return NULL;
		escapes++;
		at += 3;
	}
	*decoded_size = at - start - 2 * escapes;
	return at;
}

/* Decodes the next @size bytes of a word that was found sound. Returns where they ended. */
const char *tw_decode(const char *from, char *to, size_t size)
{
	while (size) {
		size_t plain = tw_skip_plain(from, from + size) - from;

		if (plain) {
			memcpy(to, from, plain);
			from += plain;
			to += plain;
			size -= plain;
			continue;
		}
		*to++ = *from == '%' ? hex_value(from[1]) * 16 + hex_value(from[2]) : *from;
		from += *from == '%' ? 3 : 1;
		size--;
	}
	return from;
}
