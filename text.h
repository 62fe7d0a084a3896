/* SPDX-License-Identifier: GPL-2.0 */
/* The text protocol: bytes to lines, lines to requests, events to lines. */
#ifndef TIMEWHEEL_TEXT_H
#define TIMEWHEEL_TEXT_H

#include <linux/timewheel.h>
#include <linux/types.h>

#define TEXT_REQUEST_MAX	256
#define TEXT_EVENT_SIZE		128

/* Bytes are only ever appended, so restoring a copy of this undoes them. */
struct text_progress {
	u16 length;
	bool in_comment;
};

/* A line so far, in lower case and without its comment. */
struct text_line {
	struct text_progress progress;
	/* A byte-order mark, a request, a CR, and one byte that proves it too long. */
	char bytes[3 + TEXT_REQUEST_MAX + 2];
};

enum text_verb {
	TEXT_BLANK,
	TEXT_REQUEST,
	TEXT_CONFIG,
	TEXT_CLEAR,
};

struct text_command {
	enum text_verb verb;
	struct timewheel_request request;
	struct timewheel_settings settings;
	unsigned int given;	/* which options the line had */
};

int text_append(struct text_line *line, const char *bytes, size_t length);
int text_parse(const struct text_line *line, struct text_command *command);
void text_merge_settings(const struct text_command *command, struct timewheel_settings *settings);
size_t text_format_event(char buffer[TEXT_EVENT_SIZE], const struct timewheel_event *event);

#endif
