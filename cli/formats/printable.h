/* SPDX-License-Identifier: MIT */
/* Strangers' bytes, made safe to show. */
#ifndef CLI_FORMATS_PRINTABLE_H
#define CLI_FORMATS_PRINTABLE_H

#include <stddef.h>

/*
 * One word, for g_free(). Spaces, '%', bytes that are not UTF-8, and characters
 * that are invisible or steer the terminal are percent-encoded.
 */
char *printable(const void *bytes, size_t size);
char *printable_key(const char *key);
/* The same, but spaces stay. After @most bytes it is cut at a character, and ends in "...". */
char *printable_text(const char *text, size_t most);

#endif
