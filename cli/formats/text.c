// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "cli/formats/text.h"

static size_t read_bytes(struct text *text)
{
	size_t count = fread(text->bytes + text->undecoded, 1, TEXT_PIECE - text->undecoded,
			     text->file);

	if (ferror(text->file) && !text->error)
		text->error = errno;
	return text->undecoded + count;
}

/* Half of a surrogate pair becomes '?'. Half of a code unit becomes NUL, which is no text. */
static void decode(struct text *text, char *from, size_t count)
{
	size_t room = TEXT_MOST_LEFT;
	bool is_last = feof(text->file) || text->error;

	text->next = text->decoded;
	text->end = text->decoded;
	while (iconv(text->from_utf16, &from, &count, &text->end, &room) == (size_t)-1 &&
	       (errno == EILSEQ || is_last)) {
		size_t broken = count == 1 ? 1 : 2;

		*text->end++ = broken == 1 ? '\0' : '?';
		room--;
		from += broken;
		count -= broken;
	}
	memmove(text->bytes, from, count);
	text->undecoded = count;
}

/* Makes text of what was read, from offset @start to @end. False if that gives none. */
static bool take_bytes(struct text *text, size_t start, size_t end)
{
	if (text->from_utf16) {
		decode(text, text->bytes + start, end - start);
	} else {
		text->next = text->bytes + start;
		text->end = text->bytes + end;
	}
	*text->end = '\0';
	return text->next < text->end;
}

bool text_open(struct text *text, FILE *file, struct fault *fault)
{
	const char *encoding = NULL;
	size_t count, mark = 0;

	*text = (struct text){ .file = file, .line = 1 };
	count = read_bytes(text);
	if (memcmp(text->bytes, "\xef\xbb\xbf", 3) == 0)
		mark = 3;
	else if (memcmp(text->bytes, "\xff\xfe", 2) == 0)
		encoding = "UTF-16LE";
	else if (memcmp(text->bytes, "\xfe\xff", 2) == 0)
		encoding = "UTF-16BE";
	if (encoding) {
		mark = 2;
		text->from_utf16 = iconv_open("UTF-8", encoding);
		if ((intptr_t)text->from_utf16 == -1)
			return fault_at(fault, 0, "cannot decode %s: %s; export it as UTF-8",
					encoding, strerror(errno));
	}
	take_bytes(text, mark, count);
	return true;
}

bool text_refill(struct text *text)
{
	return !text->error && take_bytes(text, 0, read_bytes(text));
}

void text_close(struct text *text)
{
	if (text->from_utf16)
		iconv_close(text->from_utf16);
}
