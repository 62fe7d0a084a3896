/* SPDX-License-Identifier: MIT */
/* What load takes: rows of timers under an optional title and header. */
#ifndef CLI_FORMATS_TABLE_H
#define CLI_FORMATS_TABLE_H

#include <stdio.h>

#include "cli/formats/batch.h"
#include "cli/formats/columns.h"
#include "cli/formats/times.h"

/* What may have been misread, apart from the columns. */
enum doubt {
	DOUBT_TITLE,
	DOUBT_ZEROS,
	DOUBT_KEY_AMONG_NUMBERS,
	DOUBT_BACKSLASH,
	DOUBT_TIME_AND_RULE,
	NR_DOUBTS
};

struct table {
	/* How to read it. */
	struct column_choices choices;
	struct time_rules times;
	bool text_keys;			/* ids are taken as they stand */

	/* What was found, as far as reading got. */
	struct batch batch;
	struct columns columns;
	unsigned int heading_rows;	/* taken for a title or header */
	uint32_t skipped_line;		/* the first such row under the header, or 0 */
	struct fault doubts[NR_DOUBTS];	/* the first of each kind; its line is 0 if none */
};

bool table_read(FILE *file, struct table *table, struct fault *fault);

#endif
