/* SPDX-License-Identifier: MIT */
/* Whole numbers as people write them. */
#ifndef CLI_FORMATS_NUMBERS_H
#define CLI_FORMATS_NUMBERS_H

#include <stdint.h>

#define DIGITS	"0123456789"

/* Returns NULL, or what is wrong, in words that follow the value: "'' is empty". */
const char *parse_number(const char *text, uint64_t *value);

#endif
