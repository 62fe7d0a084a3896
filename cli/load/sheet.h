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

/* What may have been misread, apart from the columns. */
enum doubt {
	DOUBT_TITLE,
	DOUBT_ZEROS,
	DOUBT_KEY_AMONG_NUMBERS,
	DOUBT_BACKSLASH,
	DOUBT_TIME_AND_RULE,
	NR_DOUBTS
};

struct sheet {
	/* How to read it. */
	struct column_choices choices;
	struct time_rules times;
	const char *zone_name;		/* for a rule that has none; NULL for the caller's own */
	bool text_keys;			/* ids are taken as they stand */

	/* What was found, as far as reading got. */
	struct schedule schedule;
	size_t keys;			/* how many of its ids are not numbers */
	uint32_t first_key_line;
	struct columns columns;
	unsigned int heading_rows;	/* taken for a title or header */
	uint32_t skipped_line;		/* the first such row under the header, or 0 */
	struct fault doubts[NR_DOUBTS];	/* the first of each kind; its line is 0 if none */
};

static inline void doubt(struct sheet *sheet, enum doubt kind, uint32_t line, const char *cause)
{
	if (!sheet->doubts[kind].line)
		fault_at(&sheet->doubts[kind], line, "%s", cause);
}

#endif
