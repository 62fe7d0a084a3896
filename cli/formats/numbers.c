// SPDX-License-Identifier: MIT
#include <string.h>

#include "cli/formats/numbers.h"
#include "engine/words.h"

const char *parse_number(const char *text, uint64_t *value)
{
	size_t digits = strspn(text, DIGITS);
	u64 number = 0;

	if (!*text)
		return "is empty";
	if (digits && !tw_parse_number(text, digits, &number))
		return "does not fit in 64 bits";
	*value = number;
	if (!text[digits])
		return NULL;
	if (digits && strpbrk(text, "eE") && !text[strspn(text, DIGITS ".,eE+")])
		return "may have lost digits to rounding; export the column as text";
	return "is not a whole number from 0 up, in plain digits";
}
