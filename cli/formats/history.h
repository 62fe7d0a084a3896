/* SPDX-License-Identifier: MIT */
/* Entries of a history, printed as they come. */
#ifndef CLI_FORMATS_HISTORY_H
#define CLI_FORMATS_HISTORY_H

#include <timewheel.h>

#include "cli/formats/report.h"
#include "cli/formats/zones.h"

struct history_view {
	const struct tw_zone *zone;	/* for the times; NULL for UTC */
	bool is_json;
	bool is_endless;		/* then JSON is an object a line, and no list */

	bool has_begun;
	int key_width;
	struct report_stream stream;
};

/* The first call prints the heading, even with no entry. */
void print_history(struct history_view *view, const struct timewheel_history_entry *entries,
		   size_t count);
void end_history(struct history_view *view);

#endif
