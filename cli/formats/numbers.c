// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "cli/formats/numbers.h"
#include "lib/vocabulary.h"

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

struct words format_number(uint64_t number)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%" PRIu64, number);
	return words;
}
