// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "words.h"

#define SECOND	((u64)NSEC_PER_SEC)

struct decimal {
	const char *whole, *point, *end;
};

static const struct {
	char name[4];
	u64 ns;
} units[] = {
	{ "s", SECOND }, { "m", 60 * SECOND }, { "ms", 1000000 }, { "h", 3600 * SECOND },
	{ "d", 86400 * SECOND }, { "us", 1000 }, { "ns", 1 },
	{ "\xc2\xb5s", 1000 }, { "\xce\xbcs", 1000 },	/* the micro sign, and mu */
};

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

bool tw_parse_number(const char *text, size_t length, u64 *value)
{
	const char *end = text + length;
	u64 number = 0;

	if (!length)
		return false;
	for (; text < end; text++)
		if (!is_digit(*text) || check_mul_overflow(number, (u64)10, &number) ||
		    check_add_overflow(number, (u64)(*text - '0'), &number))
			return false;
	*value = number;
	return true;
}

char *tw_put_number(char *to, u64 value)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do {
		u64 tens = div_u64(value, 10);

		*--first = '0' + (value - 10 * tens);
		value = tens;
	} while (value);
	while (first < end)
		*to++ = *first++;
	return to;
}

static const char *skip_digits(const char *text, const char *end)
{
	while (text < end && is_digit(*text))
		text++;
	return text;
}

static bool find_decimal(const char *text, const char *end, struct decimal *decimal)
{
	const char *point = skip_digits(text, end);

	*decimal = (struct decimal){ text, point, point };
	if (point < end && *point == '.')
		decimal->end = skip_digits(point + 1, end);
	return point > text && decimal->end != point + 1;
}

static u64 add_scaled(u64 total, const struct decimal *decimal, u64 unit)
{
	const char *digit;
	u64 whole, part = 0;

	for (digit = decimal->end - 1; digit > decimal->point; digit--)
		part = div_u64((*digit - '0') * unit + part + 9, 10);
	if (!tw_parse_number(decimal->whole, decimal->point - decimal->whole, &whole) ||
	    check_mul_overflow(whole, unit, &whole) ||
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

/* Takes all up to the next digit. Returns that unit's nanoseconds, or 0 if it is none. */
static u64 take_unit(const char **text, const char *end)
{
	char name[sizeof(units->name)] = "";
	size_t i;

	for (i = 0; *text < end && !is_digit(**text); i++) {
		char byte = *(*text)++;

		if (i == sizeof(name) || !byte)
			return 0;
		name[i] = byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte;
	}
	for (i = 0; i < ARRAY_SIZE(units); i++)
		if (memcmp(name, units[i].name, sizeof(name)) == 0)
			return units[i].ns;
	return 0;
}

bool tw_parse_duration(const char *text, size_t length, u64 *ns)
{
	const char *end = text + length;
	struct decimal decimal;
	u64 unit;

	if (tw_parse_number(text, length, ns))
		return *ns == 0;

	*ns = 0;
	do {
		if (!find_decimal(text, end, &decimal))
			return false;
		text = decimal.end;
		unit = take_unit(&text, end);
		if (!unit)
			return false;
		*ns = add_scaled(*ns, &decimal, unit);
	} while (text < end);
	return true;
}

const char *tw_clock_name(u32 clock)
{
	return clock == TIMEWHEEL_CLOCK_BOOTTIME ? "boottime" : "monotonic";
}

bool tw_name_is_valid(const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-");

	return length && length <= TIMEWHEEL_NAME_MAX && !name[length];
}
