/* SPDX-License-Identifier: MIT */
/* Keys as people write them. */
#ifndef CLI_FORMATS_KEYS_H
#define CLI_FORMATS_KEYS_H

#include <stdbool.h>

/*
 * Points *@key into @text, at the key to give the library. Digits that fit 64
 * bits are a number, so 007 is 7, unless they are taken @as_text.
 *
 * Returns NULL, or what is wrong, in words that follow the value: "'' is empty".
 */
const char *parse_key(const char *text, bool as_text, const char **key);

/* A GHashFunc under which strangers cannot make keys collide. */
unsigned int hash_key(const void *key);

#endif
