/* SPDX-License-Identifier: MIT */
/* Steps through a string. Each moves *@text past what it finds. */
#ifndef CLI_FORMATS_SCAN_H
#define CLI_FORMATS_SCAN_H

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* Most tries fail at the first byte, whatever its case, and then need no call. */
static inline bool begins_with(const char *text, const char *prefix, size_t length)
{
	return !length || ((*text | 0x20) == (*prefix | 0x20) &&
			   g_ascii_strncasecmp(text, prefix, length) == 0);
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
	if (!**text || !strchr(characters, **text))
		return false;
	++*text;
	return true;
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
	int digits = 0;

	for (*value = 0; digits < most && g_ascii_isdigit(**text); digits++)
		*value = *value * 10 + *(*text)++ - '0';
	return digits >= least;
}

#endif
