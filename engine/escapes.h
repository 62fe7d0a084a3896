/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Percent-encoding. Keys and payloads are mostly plain and can be long, so they
 * are searched eight bytes at a time.
 */
#ifndef TIMEWHEEL_ESCAPES_H
#define TIMEWHEEL_ESCAPES_H

#include "base.h"

#define TW_EACH_BYTE(byte)	(0x0101010101010101ULL * (byte))

/* These two mark bytes by their top bit. Only the lowest mark is sure to be right. */
static inline u64 tw_bytes_below(u64 word, u8 limit)
{
	return (word - TW_EACH_BYTE(limit)) & ~word;
}

static inline u64 tw_bytes_equal(u64 word, u8 byte)
{
	return tw_bytes_below(word ^ TW_EACH_BYTE(byte), 1);
}

/* Eight bytes, of which the first is the lowest. */
static __always_inline u64 tw_word_at(const char *at)
{
	__le64 word;

	memcpy(&word, at, sizeof(word));
	return le64_to_cpu(word);
}

static __always_inline u64 tw_marks_at(const char *at, u64 (*mark)(u64 word))
{
	return mark(tw_word_at(at)) & TW_EACH_BYTE(0x80);
}

/* Whether @mark marks one of @size bytes, which are at least eight. */
static __always_inline bool tw_any_marked(const char *at, size_t size, u64 (*mark)(u64 word))
{
	const char *last = at + size - 8;
	u64 marks = mark(tw_word_at(last));

	for (; at < last; at += 8)
		marks |= mark(tw_word_at(at));
	return marks & TW_EACH_BYTE(0x80);
}

/* The first byte that @mark marks, or @end. */
static __always_inline const char *tw_find_marked(const char *at, const char *end,
						  u64 (*mark)(u64 word))
{
	const char *last;
	u64 marks;

	if (unlikely(end - at < 8)) {
		while (at < end && !(mark((u8)*at) & 0x80))
			at++;
		return at;
	}
	for (last = end - 8; at < last; at += 8) {
		marks = tw_marks_at(at, mark);
		if (marks)
			return at + __ffs64(marks) / 8;
	}
	/* The last eight may overlap bytes that had no mark. */
	marks = tw_marks_at(last, mark);
	return marks ? last + __ffs64(marks) / 8 : end;
}

/*
 * All that is special, and also ! $ & and ', for half the work. The rest of ASCII
 * up to ' is special but for the common ", which the 5 swaps with that last one.
 */
static __always_inline u64 tw_mark_suspects(u64 word)
{
	return ((word ^ TW_EACH_BYTE(5)) - TW_EACH_BYTE('\'')) | (word + TW_EACH_BYTE(1));
}

/* To the first byte that an event would encode: a space, a control, #, % or one beyond ASCII. */
static __always_inline const char *tw_skip_plain(const char *at, const char *end)
{
	while ((at = tw_find_marked(at, end, tw_mark_suspects)) < end &&
	       (u8)*at > ' ' && (u8)*at <= '\'' && *at != '#' && *at != '%')
		at++;
	return at;
}

const char *tw_find_word_end(const char *at, const char *end, size_t *decoded_size);
const char *tw_decode(const char *from, char *to, size_t size);

#endif
