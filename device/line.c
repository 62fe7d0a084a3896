// SPDX-License-Identifier: GPL-2.0
#include "line.h"

static void free_grown(struct tw_line *line, struct tw_wheel *wheel)
{
	if (line->grown)
		tw_quota_free(wheel->quota, line->grown, line->capacity);
	line->grown = NULL;
}

static int make_room(struct tw_line *line, size_t length, struct tw_wheel *wheel, bool unlimited,
		     bool may_sleep)
{
	size_t capacity;
	char *grown;

	if (length <= (line->grown ? line->capacity : sizeof(line->small)))
		return 0;
	if (!may_sleep)
		return -EAGAIN;
	capacity = roundup_pow_of_two(length);
	grown = tw_quota_alloc(wheel->quota, capacity, unlimited);
	if (IS_ERR(grown))
		return PTR_ERR(grown);
	memcpy(grown, tw_line_bytes(line), line->progress.length);
	free_grown(line, wheel);
	line->grown = grown;
	line->capacity = capacity;
	return 0;
}

/* @bytes has no newline and no comment. A failure changes nothing. */
int tw_line_append(struct tw_line *line, const char *bytes, size_t length, struct tw_wheel *wheel,
		   bool unlimited, bool may_sleep)
{
	struct tw_line_progress *progress = &line->progress;
	int err;

	if (progress->in_comment || progress->too_long)
		return 0;
	if (length > TW_TEXT_LINE_MAX - progress->length) {
		progress->too_long = true;
		return 0;
	}
	err = make_room(line, progress->length + length, wheel, unlimited, may_sleep);
	if (err)
		return err;
	memcpy(tw_line_bytes(line) + progress->length, bytes, length);
	progress->length += length;
	return 0;
}

void tw_line_reset(struct tw_line *line, struct tw_wheel *wheel)
{
	line->progress = (struct tw_line_progress){};
	free_grown(line, wheel);
}
