/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The text protocol: bytes to lines, lines to requests, events to lines. */
#ifndef TIMEWHEEL_TEXT_H
#define TIMEWHEEL_TEXT_H

#include "base.h"

#define TW_TEXT_REQUEST_MAX	256
#define TW_TEXT_EVENT_SIZE		128

/* Bytes are only ever appended, so restoring a copy of this undoes them. */
struct tw_text_progress {
	u16 length;
	bool in_comment;
};

/* A line so far, in lower case and without its comment. */
struct tw_text_line {
	struct tw_text_progress progress;
	/* A byte-order mark, a request, a CR, and one byte that proves it too long. */
	char bytes[3 + TW_TEXT_REQUEST_MAX + 2];
};

enum tw_text_verb {
	TW_TEXT_BLANK,
	TW_TEXT_REQUEST,
	TW_TEXT_CONFIG,
	TW_TEXT_CLEAR,
};

struct tw_text_command {
	enum tw_text_verb verb;
	struct timewheel_request request;
	struct timewheel_settings settings;
	unsigned int given;	/* which options the line had */
};

int tw_text_append(struct tw_text_line *line, const char *bytes, size_t length);
int tw_text_parse(const struct tw_text_line *line, struct tw_text_command *command);
void tw_text_merge_settings(const struct tw_text_command *command,
			    struct timewheel_settings *settings);
size_t tw_text_format_event(char buffer[TW_TEXT_EVENT_SIZE], const struct timewheel_event *event);

#endif
