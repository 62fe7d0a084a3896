/* SPDX-License-Identifier: GPL-2.0 */
/* The start of a line of text, which an open file keeps until the rest is written. */
#ifndef TIMEWHEEL_LINE_H
#define TIMEWHEEL_LINE_H

#include "engine/text.h"
#include "kernel_wheel.h"

/* Bytes are only ever appended, so restoring a copy of this undoes them. */
struct tw_line_progress {
	u32 length;
	bool in_comment;
	bool too_long;
};

struct tw_line {
	struct tw_line_progress progress;
	u32 capacity;	/* of @grown */
	char *grown;
	/* Enough for any request with an id and no payload, so that those need no memory. */
	char small[3 + TW_TEXT_REQUEST_MAX + 1];
};

int tw_line_append(struct tw_line *line, const char *bytes, size_t length, struct tw_wheel *wheel,
		   bool unlimited, bool may_sleep);
void tw_line_reset(struct tw_line *line, struct tw_wheel *wheel);

static inline char *tw_line_bytes(struct tw_line *line)
{
	return line->grown ?: line->small;
}

static inline bool tw_line_is_begun(const struct tw_line *line)
{
	return line->progress.length || line->progress.in_comment || line->progress.too_long;
}

#endif
