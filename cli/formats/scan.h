/* SPDX-License-Identifier: MIT */
/* Steps through a string. Each moves *@text past what it finds. */
#ifndef CLI_FORMATS_SCAN_H
#define CLI_FORMATS_SCAN_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* These are asked of each row, about a byte or two, where a call would be most of the cost. */
static inline bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static inline size_t count_digits(const char *text)
{
	size_t count = 0;

	while (is_digit(text[count]))
		count++;
	return count;
}

static inline bool is_only_digits_and_points(const char *text)
{
	while (is_digit(*text) || *text == '.')
		text++;
	return !*text;
}

static inline bool is_in_any_case(char byte, char wanted)
{
	int lower = wanted | 0x20;

	return lower >= 'a' && lower <= 'z' ? (byte | 0x20) == lower : byte == wanted;
}

static inline bool begins_with(const char *text, const char *prefix, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!is_in_any_case(text[i], prefix[i]))
			return false;
	return true;
}

static inline bool skip(const char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (!begins_with(*text, prefix, length))
		return false;
	*text += length;
	return true;
}

static inline bool skip_any(const char **text, const char *characters)
{
	size_t count = strlen(characters);

	for (size_t i = 0; i < count; i++) {
		if (**text == characters[i]) {
			++*text;
			return true;
		}
	}
	return false;
}

/* Only if no letter follows. */
static inline bool skip_word(const char **text, const char *word, size_t length)
{
	if (!begins_with(*text, word, length) || g_ascii_isalpha((*text)[length]))
		return false;
	*text += length;
	return true;
}

/* A number of @least to @most digits. */
static inline bool take_field(const char **text, int least, int most, int *value)
{
	const char *start = *text;
	int digits = 0, number = 0;

	for (; digits < most && is_digit(start[digits]); digits++)
		number = number * 10 + start[digits] - '0';
	*value = number;
	*text = start + digits;
	return digits >= least;
}

#endif
