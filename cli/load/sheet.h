/* SPDX-License-Identifier: MIT */
/*
 * What load takes: rows of timers, as CSV or JSON. Their way is text.c; then rows.c and
 * table.c, or objects.c; then cells.c into a schedule, which submit.c sets.
 */
#ifndef CLI_LOAD_SHEET_H
#define CLI_LOAD_SHEET_H

#include "cli/formats/times.h"
#include "cli/load/columns.h"
#include "cli/load/schedule.h"

/* What the user said of something that files use in two ways. */
enum treatment { UNSETTLED, KEEP, CONVERT };

enum payload_format { PAYLOAD_UNSETTLED, PAYLOAD_TEXT, PAYLOAD_HEX, PAYLOAD_BASE64 };

struct sheet {
	/* How to read it. */
	const char *skipped_lines;	/* a list such as 1-3,5; or NULL */
	struct column_choices choices;
	struct time_rules times;
	const char *zone_name;		/* for a rule that has none; NULL for the caller's own */
	bool text_keys;			/* what looks like a damaged number is a key */
	enum treatment backslashes;	/* between tabs; converted as escapes */
	enum treatment spaces;		/* around a plain key or payload; converted to none */
	const char *null_word;		/* NULL if the user named none */
	enum payload_format payload_format;
	bool may_be_empty;

	/* A later date may show the order of an ambiguous one, so the first reading passes it. */
	bool may_pass_dates, passed_a_date;

	/* What was found, as far as reading got. */
	struct findings {
		struct schedule schedule;
		size_t words;			/* how many of its keys are not all digits */
		uint32_t first_word_line;
		struct columns columns;		/* in JSON, of the latest object */
		bool has_role[NR_ROLES];	/* some row had a column for it */
		char ignored[512];		/* a list of columns, for messages */
		unsigned int heading_rows;	/* taken for a title or header */
		bool is_json;
	} found;
};

static inline size_t timers_in(const struct sheet *sheet)
{
	return schedule_count(&sheet->found.schedule);
}

#endif
