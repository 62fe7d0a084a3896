/* SPDX-License-Identifier: MIT */
/*
 * Numbers and keys as a table's cells have them. Both functions return NULL, or
 * what is wrong, in words that follow the value.
 */
#ifndef CLI_FORMATS_CELLS_H
#define CLI_FORMATS_CELLS_H

#include "cli/formats/batch.h"

const char *parse_cell_number(const char *text, __u64 *value);
/* Sets the timer's id, or points its job's key at @text. */
const char *parse_cell_key(const char *text, bool as_text, struct batch_timer *timer);

#endif
