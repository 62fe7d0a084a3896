/* SPDX-License-Identifier: MIT */
/*
 * What load takes: rows of timers under an optional title and header. Its way is
 * text.c, rows.c, reading.c and cells.c into a schedule, which submit.c sets.
 */
#ifndef CLI_LOAD_SHEET_H
#define CLI_LOAD_SHEET_H

#include "cli/formats/times.h"
#include "cli/load/columns.h"
#include "cli/load/schedule.h"

/* What the user said of something that files use in two ways. */
enum treatment { UNSETTLED, KEEP, CONVERT };

struct sheet {
	/* How to read it. */
	const char *skipped_lines;	/* a list such as 1-3,5; or NULL */
	struct column_choices choices;
	struct time_rules times;
	const char *zone_name;		/* for a rule that has none; NULL for the caller's own */
	bool text_keys;			/* what looks like a damaged number is a key */
	enum treatment backslashes;	/* between tabs; converted as escapes */

	/* What was found, as far as reading got. */
	struct schedule schedule;
	size_t words;			/* how many of its keys are not all digits */
	uint32_t first_word_line;
	struct columns columns;
	unsigned int heading_rows;	/* taken for a title or header */
};

#endif
