/* SPDX-License-Identifier: MIT */
/* A file's bytes as text: UTF-16 becomes UTF-8, and every line ends in one '\n'. */
#ifndef CLI_FORMATS_TEXT_H
#define CLI_FORMATS_TEXT_H

#include <iconv.h>
#include <stdio.h>

#include "cli/formats/fault.h"

#define TEXT_PIECE	4096
#define TEXT_MOST_LEFT	(3 * TEXT_PIECE / 2)

struct text {
	FILE *file;
	iconv_t from_utf16;	/* NULL without a byte-order mark that says so */
	int error;		/* from reading, which then ends as if at the end of the file */
	bool after_return;
	uint32_t line;		/* that the next byte is on */
	char *next, *end;	/* what is left of @bytes or @decoded, with a NUL after it */
	size_t undecoded;	/* at the start of @bytes */
	char bytes[TEXT_PIECE + 1], decoded[TEXT_MOST_LEFT + 1];
};

bool text_open(struct text *text, FILE *file, struct fault *fault);
void text_close(struct text *text);
/* For when nothing is left. False at the end. */
bool text_refill(struct text *text);

static inline int text_next_raw(struct text *text)
{
	return text->next < text->end || text_refill(text) ? (unsigned char)*text->next++ : EOF;
}

/* Returns a byte, or EOF. */
static inline int text_next(struct text *text)
{
	int byte = text_next_raw(text);

	if (byte == '\n' && text->after_return)
		byte = text_next_raw(text);
	text->after_return = byte == '\r';
	if (byte != '\r' && byte != '\n')
		return byte;
	text->line++;
	return '\n';
}

#endif
