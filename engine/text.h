/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Requests in the text protocol. */
#ifndef TIMEWHEEL_TEXT_H
#define TIMEWHEEL_TEXT_H

#include "base.h"

/* Not counting a key that is text, a payload, an error, or a comment. */
#define TW_TEXT_REQUEST_MAX	256
/* With those encoded throughout, a byte-order mark and a CR. */
#define TW_TEXT_LINE_MAX \
	(3 + TW_TEXT_REQUEST_MAX + 3 * (TIMEWHEEL_KEY_MAX + TIMEWHEEL_PAYLOAD_MAX) + 1)

enum tw_text_verb {
	TW_TEXT_BLANK,
	TW_TEXT_REQUEST,
	TW_TEXT_CONFIG,
	TW_TEXT_CLEAR,
	TW_TEXT_SYNC,
};

/* A word in its line. It has no escape if the two sizes are the same. */
struct tw_encoded {
	const char *text;
	u32 size, decoded_size;
};

struct tw_text_command {
	u8 verb;		/* enum tw_text_verb */
	bool key_is_plain;	/* so it is valid as it stands; and it is no number */
	unsigned int given;	/* which options the line had */
	struct timewheel_request request;
	struct tw_encoded key;	/* empty for a number */
	struct tw_encoded payload;	/* or the error, of a retry or a bury */
	struct timewheel_settings settings;	/* only those given are filled in */
};

static inline bool tw_text_has_error(const struct tw_text_command *command)
{
	return command->request.op != TIMEWHEEL_OP_SET && command->payload.size;
}

/* The first newline, NUL or #, or @end. */
const char *tw_text_find_break(const char *at, const char *end);

long tw_text_parse_first(const char *line, const char *end, struct tw_text_command *command);
int tw_text_parse(const char *line, size_t length, struct tw_text_command *command);
void tw_text_merge_settings(const struct tw_text_command *command,
			    struct timewheel_settings *settings);

/*
 * A last line with no newline may be what a killed writer left of a longer one, so it runs
 * only if no line had one, as with printf. Even then a key or a payload that was cut short
 * could not be told from a whole one, and nobody could wait for a sync.
 */
static inline bool tw_text_may_run_unended(const struct tw_text_command *command, bool had_newline)
{
	return command->verb == TW_TEXT_BLANK ||
	       !(had_newline || command->key.text || command->payload.text ||
		 command->verb == TW_TEXT_SYNC);
}

#endif
