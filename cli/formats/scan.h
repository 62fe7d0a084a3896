/* SPDX-License-Identifier: MIT */
/* Steps through a string. Each moves *@text past what it finds. */
#ifndef CLI_FORMATS_SCAN_H
#define CLI_FORMATS_SCAN_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "cli/formats/numbers.h"

static inline size_t count_digits(const char *text)
{
	return strspn(text, DIGITS);
}

static inline bool is_only_digits_and_points(const char *text)
{
	return !text[strspn(text, DIGITS ".")];
}

/* In any letter case. */
static inline bool skip(const char **text, const char *prefix)
{
	if (g_ascii_strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

/* One of @characters. */
static inline bool skip_any(const char **text, const char *characters)
{
	if (!**text || !strchr(characters, **text))
		return false;
	++*text;
	return true;
}

/* The first @length letters of @word, if no other letter follows. */
static inline bool skip_word(const char **text, const char *word, size_t length)
{
	if (g_ascii_strncasecmp(*text, word, length) != 0 || g_ascii_isalpha((*text)[length]))
		return false;
	*text += length;
	return true;
}

/* A number of @least to @most digits. */
static inline bool take_field(const char **text, int least, int most, int *value)
{
	const char *start = *text;
	int digits = 0, number = 0;

	for (; digits < most && g_ascii_isdigit(start[digits]); digits++)
		number = number * 10 + start[digits] - '0';
	*value = number;
	*text = start + digits;
	return digits >= least;
}

#endif
