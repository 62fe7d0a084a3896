// SPDX-License-Identifier: MIT
#include "cli/formats/scan.h"
#include "cli/load/exported_numbers.h"

/* A double holds every whole number of so many digits. */
#define EXACT_DIGITS	15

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

bool looks_mangled(const char *text)
{
	static const char pattern[] =
		"^(?:[-+]?[0-9]+(?:(?:[.,' ]|\xc2\xa0|\xe2\x80[\xaf\x99])[0-9]{3})*+"
		"(?:[0-9]*[.,]?[0-9]+)?(?:[eE][-+][0-9]+)?|[0-9][.,][0-9]+[eE][0-9]+|"
		"##+|#N/A|#[A-Z/0]+[!?]|NaN|nan)$";
	static GRegex *regex;

	regex = regex ?: g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	/* The first character spares most keys the search. */
	return strchr(DIGITS "+-#Nn", *text) && text[strspn(text, DIGITS)] &&
	       g_regex_match(regex, text, 0, NULL);
}
