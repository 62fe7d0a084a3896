/* SPDX-License-Identifier: MIT */
/* Why a calendar is refused, in words for the user. */
#ifndef LIB_REASON_H
#define LIB_REASON_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <timewheel.h>

/* Gives -EINVAL. */
#define tw_refuse(reason, ...)	(snprintf(reason, TIMEWHEEL_REASON_SIZE, __VA_ARGS__), -EINVAL)

struct tw_excerpt {
	char text[44];
};

/* The user's words, short enough for a reason and safe for a terminal. */
static inline struct tw_excerpt tw_excerpt(const char *text, size_t size)
{
	struct tw_excerpt excerpt = {};
	size_t room = sizeof(excerpt.text) - sizeof("...");

	for (size_t i = 0; i < size && i < room; i++)
		excerpt.text[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
	if (size > room)
		memcpy(excerpt.text + room, "...", sizeof("..."));
	return excerpt;
}

#endif
