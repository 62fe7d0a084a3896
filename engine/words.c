// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "words.h"

#define SECOND	((u64)NSEC_PER_SEC)

struct decimal {
	u64 whole;	/* saturated */
	const char *point, *end;
};

static const struct {
	union tw_keyword name;
	u64 ns;
} units[] = {
	{ { "s" }, SECOND }, { { "m" }, 60 * SECOND }, { { "ms" }, 1000000 },
	{ { "h" }, 3600 * SECOND }, { { "d" }, 86400 * SECOND }, { { "us" }, 1000 },
	{ { "ns" }, 1 },
	{ { "\xc2\xb5s" }, 1000 }, { { "\xce\xbcs" }, 1000 },	/* the micro sign, and mu */
};

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

bool tw_parse_number(const char *text, size_t length, u64 *value)
{
	u64 number;

	if (!length || !is_digit(*text) ||
	    tw_take_digits(text, text + length, &number) != text + length)
		return false;
	*value = number;
	return true;
}

#define EIGHT_DIGITS	100000000

/* One in each byte, the first lowest. Each step splits all parts at once: fours, pairs, digits. */
static __always_inline u64 eight_digits_of(u32 value)
{
	u64 parts = value / 10000 | (u64)(value % 10000) << 32;
	u64 high = (parts * 10486 >> 20) & 0x0000007f0000007fULL;

	parts = high | (parts - 100 * high) << 16;
	high = (parts * 103 >> 10) & 0x000f000f000f000fULL;
	return high | (parts - 10 * high) << 8;
}

static __always_inline char *put_last_digits(char *to, u64 digits, unsigned int count)
{
	__le64 text = cpu_to_le64((digits | TW_EACH_BYTE('0')) >> (64 - 8 * count));

	memcpy(to, &text, sizeof(text));
	return to + count;
}

/* For a @value above 0. */
static char *put_digits(char *to, u64 value)
{
	u32 groups[2], count = 0;
	u64 first;

	while (value >= EIGHT_DIGITS) {
		u64 higher = div_u64(value, EIGHT_DIGITS);

		groups[count++] = value - higher * EIGHT_DIGITS;
		value = higher;
	}
	first = eight_digits_of(value);
	to = put_last_digits(to, first, 8 - __ffs64(first) / 8);
	while (count)
		to = put_last_digits(to, eight_digits_of(groups[--count]), 8);
	return to;
}

char *tw_put_number(char *to, u64 value)
{
	if (value > 9)
		return put_digits(to, value);
	*to = '0' + value;
	return to + 1;
}

static const char *skip_digits(const char *text, const char *end)
{
	while (text < end && is_digit(*text))
		text++;
	return text;
}

static __always_inline bool find_decimal(const char *text, const char *end, struct decimal *decimal)
{
	const char *point = tw_take_digits(text, end, &decimal->whole);

	if (unlikely(point < end && is_digit(*point))) {
		decimal->whole = U64_MAX;
		point = skip_digits(point, end);
	}
	decimal->point = point;
	decimal->end = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
	return point > text && decimal->end != point + 1;
}

static __always_inline u64 add_scaled(u64 total, const struct decimal *decimal, u64 unit)
{
	const char *digit;
	u64 whole, part = 0;

	for (digit = decimal->end - 1; digit > decimal->point; digit--)
		part = div_u64((*digit - '0') * unit + part + 9, 10);
	if (check_mul_overflow(decimal->whole, unit, &whole) ||
	    check_add_overflow(total, whole, &total) || check_add_overflow(total, part, &total))
		return U64_MAX;
	return total;
}

bool tw_parse_decimal(const char *text, size_t length, u64 unit, u64 *ns)
{
	struct decimal decimal;

	if (!find_decimal(text, text + length, &decimal) || decimal.end != text + length)
		return false;
	*ns = add_scaled(0, &decimal, unit);
	return true;
}

/* Its nanoseconds, or 0 if it is none. */
static u64 unit_named(u64 name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(units); i++)
		if (name == le64_to_cpu(units[i].name.bytes))
			return units[i].ns;
	return 0;
}

const char *tw_take_duration(const char *text, const char *end, u64 *ns)
{
	const char *start = text;
	struct decimal decimal;
	u64 name, unit;

	*ns = 0;
	do {
		if (!find_decimal(text, end, &decimal))
			return NULL;
		/* Only a plain 0 needs no unit. */
		if (tw_word_ends_at(decimal.point, end))
			return text == start && !decimal.whole ? decimal.point : NULL;
		/* Alone, 3M may mean months. */
		if (unlikely(text == start && decimal.end < end && *decimal.end == 'M') &&
		    tw_word_ends_at(decimal.end + 1, end))
			return NULL;
		text = tw_take_keyword(decimal.end, end, &name);
		unit = unit_named(name);
		if (!unit)
			return NULL;
		*ns = add_scaled(*ns, &decimal, unit);
	} while (!tw_word_ends_at(text, end));
	return text;
}

bool tw_parse_duration(const char *text, size_t length, u64 *ns)
{
	const char *end = tw_take_duration(text, text + length, ns);

	return end && end == text + length;
}

const char *tw_clock_name(u32 clock)
{
	if (clock == TIMEWHEEL_CLOCK_REALTIME)
		return "realtime";
	return clock == TIMEWHEEL_CLOCK_BOOTTIME ? "boottime" : "monotonic";
}

const char *tw_keeper_name(u32 state)
{
	static const char *const names[] = {
		[TIMEWHEEL_KEEPER_NONE] = "none",
		[TIMEWHEEL_KEEPER_CURRENT] = "current",
		[TIMEWHEEL_KEEPER_CATCHING_UP] = "catching_up",
		[TIMEWHEEL_KEEPER_RESTORING] = "restoring",
		[TIMEWHEEL_KEEPER_FAILING] = "failing",
		[TIMEWHEEL_KEEPER_GONE] = "gone",
		[TIMEWHEEL_KEEPER_HALF_RESTORED] = "half_restored",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

bool tw_name_is_valid(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return length && length <= TIMEWHEEL_NAME_MAX && !name[length];
}
