/* SPDX-License-Identifier: MIT */
/* Whole numbers as people write them. */
#ifndef CLI_FORMATS_NUMBERS_H
#define CLI_FORMATS_NUMBERS_H

#include <stdint.h>

#define DIGITS	"0123456789"

/* Returned by value, so that several can go to one printf(). */
struct words {
	char text[48];
};

struct words format_number(uint64_t number);
/* Returns NULL, or what is wrong, in words that follow the value: "'' is empty". */
const char *parse_number(const char *text, uint64_t *value);

#endif
