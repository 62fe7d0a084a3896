// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "cli/formats/numbers.h"
#include "cli/formats/scan.h"
#include "lib/vocabulary.h"

/* A double holds every whole number of so many digits. */
#define EXACT_DIGITS	15

const char *parse_number(const char *text, uint64_t *value)
{
	size_t digits = strspn(text, DIGITS);

	if (!*text)
		return "is empty";
	if (!text[digits])
		return tw_read_number(text, value) ? NULL : "does not fit in 64 bits";
	if (digits && strpbrk(text, "eE") && !text[strspn(text, DIGITS ".,eE+")])
		return "may have lost digits to rounding; export the column as text";
	return "is not a whole number from 0 up, in plain digits";
}

/* Every digit must be written out: 1E+05 may be any number that rounds to it. */
const char *parse_exported_number(const char *text, uint64_t *value)
{
	size_t whole = count_digits(text), decimals;
	const char *fraction = text + whole, *rest;
	char digits[EXACT_DIGITS + 1] = "";
	int exponent = 0;
	bool has_exponent;

	skip_any(&fraction, ".,");
	decimals = count_digits(fraction);
	rest = fraction + decimals;
	has_exponent = skip(&rest, "e");
	if (has_exponent)
		skip(&rest, "+");
	if (!whole || (has_exponent ? !take_field(&rest, 1, 3, &exponent) :
				      text[whole] != '.' || !decimals) ||
	    *rest || exponent > decimals || whole + exponent > EXACT_DIGITS ||
	    strspn(fraction + exponent, "0") != decimals - exponent)
		return parse_number(text, value);
	/* 1.000 is a thousand in much of the world. */
	if (!has_exponent && decimals == 3 && whole <= 3 && *text != '0')
		return "is ambiguous, as the point may group thousands; write plain digits";
	memcpy(mempcpy(digits, text, whole), fraction, exponent);
	return parse_number(digits, value);
}

struct words format_number(uint64_t number)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%" PRIu64, number);
	return words;
}
