/* SPDX-License-Identifier: MIT */
/*
 * Numbers and keys as a table's cells have them. The first two return NULL, or
 * what is wrong, in words that follow the value.
 */
#ifndef CLI_FORMATS_CELLS_H
#define CLI_FORMATS_CELLS_H

#include "cli/formats/batch.h"

const char *parse_cell_number(const char *text, __u64 *value);
/* Sets the timer's id, or points its job's key at @text. */
const char *parse_cell_key(const char *text, bool as_text, struct batch_timer *timer);

/*
 * Makes @timer a new series, in @room, that is due at its first occurrence. A @zone
 * of NULL is the caller's own. Returns NULL, or what is wrong, with the field's name.
 */
const char *parse_cell_rule(const char *cron, const char *zone, struct tw_stored_series *room,
			    struct batch_timer *timer);
/* Likewise, for a zone alone. */
const char *check_cell_zone(const char *zone);

#endif
