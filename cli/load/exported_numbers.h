/* SPDX-License-Identifier: MIT */
/* Whole numbers that have been through a spreadsheet or floating point. */
#ifndef CLI_LOAD_EXPORTED_NUMBERS_H
#define CLI_LOAD_EXPORTED_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>

/* As parse_number(), but it also takes one that came through unharmed: 7.0 or 1.001E+03. */
const char *parse_exported_number(const char *text, uint64_t *value);
/* 1.2E+17, 1001.50, 1,001, 1 001 or -5; or what is left where a spreadsheet had no number. */
bool looks_mangled(const char *text);

#endif
