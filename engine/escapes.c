// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "escapes.h"

static __always_inline int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 'a' - 'A';
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* Finds the space or control after an encoded word, or @end. NULL at a bad escape, # or DEL. */
const char *tw_find_word_end(const char *at, const char *end, size_t *decoded_size)
{
	const char *start = at;
	size_t escapes = 0;

	while ((at = tw_skip_plain(at, end)) < end && (u8)*at > ' ') {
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

static __always_inline u64 mark_escapes(u64 word)
{
	return tw_bytes_equal(word, '%');
}

/* Decodes the next @size bytes of a word that was found sound. Returns where they ended. */
const char *tw_decode(const char *from, char *to, size_t size)
{
	const char *end = to + size;

	while (to < end) {
		if (*from == '%') {
			*to++ = hex_value(from[1]) * 16 + hex_value(from[2]);
			from += 3;
		} else if (end - to < 8) {
			*to++ = *from++;
		} else {
			u64 marks = tw_marks_at(from, mark_escapes);
			size_t plain = marks ? __ffs64(marks) / 8 : 8;

			memcpy(to, from, 8);
			from += plain;
			to += plain;
		}
	}
	return from;
}
