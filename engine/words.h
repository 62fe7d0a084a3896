/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Numbers, durations and names, as the device, the library and the command all read them. */
#ifndef TIMEWHEEL_WORDS_H
#define TIMEWHEEL_WORDS_H

#include "escapes.h"

#define TW_NR_CLOCKS	3
#define TW_DIGITS_MAX	20

/* Of the protocol. A control character ends one too. */
static inline bool tw_word_ends_at(const char *text, const char *end)
{
	return text == end || (u8)*text <= ' ';
}

/* Appends to *@number the digits that the eight bytes at @text begin with. Returns how many. */
static __always_inline size_t tw_take_eight_digits(const char *text, u64 *number)
{
	static const u32 scales[] = {
		1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000
	};
	u64 digits = tw_word_at(text) ^ TW_EACH_BYTE('0');
	u64 others = (digits | (digits + TW_EACH_BYTE(0x80 - 10))) & TW_EACH_BYTE(0x80);
	size_t count = 8;

	if (others) {
		count = __ffs64(others) / 8;
		if (!count)
			return 0;
		digits <<= 64 - 8 * count;
	}
	/* Each step joins neighbours: into pairs, fours, and the whole. */
	digits = (10 * digits + (digits >> 8)) & 0x00ff00ff00ff00ffULL;
	digits = (100 * digits + (digits >> 16)) & 0x0000ffff0000ffffULL;
	*number = scales[count] * *number + (u32)(10000 * digits + (digits >> 32));
	return count;
}

/* Takes digits for as long as the number fits. Returns their end. */
static __always_inline const char *tw_take_digits(const char *text, const char *end, u64 *value)
{
	/* No 19 digits overflow. */
	const char *safe = end - text < TW_DIGITS_MAX ? end : text + TW_DIGITS_MAX - 1;
	u64 number = 0, digit;

	while (safe - text >= 8) {
		size_t count = tw_take_eight_digits(text, &number);

		text += count;
		if (count < 8)
			goto out;
	}
	for (; text < safe; text++) {
		digit = (u64)(u8)*text - '0';
		if (digit > 9)
			goto out;
		number = 10 * number + digit;
	}
	for (; text < end; text++) {
		digit = (u64)(u8)*text - '0';
		if (digit > 9 || number > U64_MAX / 10 - (digit > U64_MAX % 10))
			break;
		number = 10 * number + digit;
	}
out:
	*value = number;
	return text;
}

/* A verb or a unit, in lower case and padded with zeros, so that one comparison knows it. */
union tw_keyword {
	char text[8];
	__le64 bytes;
};

/* Takes up to eight bytes that are above the digits. *@name has the first of them lowest. */
static __always_inline const char *tw_take_keyword(const char *text, const char *end, u64 *name)
{
	unsigned int shift;

	/* Most are in lower case, and have more of the line after them. */
	if (end - text >= 8) {
		u64 word = tw_word_at(text);
		u64 others = ((word - TW_EACH_BYTE('a')) | word) & TW_EACH_BYTE(0x80);

		if (likely(others && (u8)text[__ffs64(others) / 8] <= '9')) {
			*name = word & ((others & -others) / 0x80 - 1);
			return text + __ffs64(others) / 8;
		}
	}
	*name = 0;
	for (shift = 0; text < end && (u8)*text > '9' && shift < 64; shift += 8, text++) {
		u64 byte = (u8)*text;

		*name |= (unlikely(byte <= 'Z' && byte >= 'A') ? byte - 'A' + 'a' : byte) << shift;
	}
	return text;
}

/* Plain digits that fit 64 bits. If not, *@value stays as it is. */
bool tw_parse_number(const char *text, size_t length, u64 *value);

/* The same, with no needless zero in front. */
static inline bool tw_key_is_number(const char *key, size_t length, u64 *id)
{
	return length <= TW_DIGITS_MAX && (length < 2 || *key != '0') &&
	       tw_parse_number(key, length, id);
}

/* Returns the end of the digits. It may overwrite all of TW_DIGITS_MAX bytes. */
char *tw_put_number(char *to, u64 value);

/*
 * Both round up, so as never to be early, and saturate, to be refused as too
 * far. A decimal is DIGITS[.DIGITS] of @unit. A duration is 0, or decimals with
 * units in any letter case, but for a lone M.
 */
bool tw_parse_decimal(const char *text, size_t length, u64 unit, u64 *ns);
bool tw_parse_duration(const char *text, size_t length, u64 *ns);
/* The same for the word at @text. Returns its end, or NULL. */
const char *tw_take_duration(const char *text, const char *end, u64 *ns);

/* The most of @text, which is longer than @most, that cuts no UTF-8 character in two. */
static inline size_t tw_whole_characters(const char *text, size_t most)
{
	size_t size = most;

	while (size && most - size < 3 && (text[size] & 0xc0) == 0x80)
		size--;
	return size;
}

/* Whether it is one of the requests that have a receipt. */
static inline bool tw_op_is_answer(u16 op)
{
	return op == TIMEWHEEL_OP_ACK || (op >= TIMEWHEEL_OP_EXTEND && op <= TIMEWHEEL_OP_BURY);
}

const char *tw_clock_name(u32 clock);
const char *tw_keeper_name(u32 state);
bool tw_name_is_valid(const char *name);

#endif
