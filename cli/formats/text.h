/* SPDX-License-Identifier: MIT */
/* A file's bytes as text: UTF-16 becomes UTF-8, and every line ends in one '\n'. */
#ifndef CLI_FORMATS_TEXT_H
#define CLI_FORMATS_TEXT_H

#include <iconv.h>
#include <stdio.h>

#include "cli/formats/fault.h"

struct text {
	FILE *file;
	iconv_t from_utf16;	/* NULL without a byte-order mark that says so */
	int error;		/* from reading, which then ends as if at the end of the file */
	bool after_return;
	uint32_t line;		/* that the next byte is on */
	char *next, *end;	/* what is left of @bytes or @decoded */
	size_t undecoded;	/* at the start of @bytes */
	char bytes[4096], decoded[3 * 4096 / 2];
};

bool text_open(struct text *text, FILE *file, struct fault *fault);
/* Returns a byte, or EOF. */
int text_next(struct text *text);
void text_close(struct text *text);

#endif
