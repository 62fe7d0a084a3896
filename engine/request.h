/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The one form in which the engine sees a request. Each edge makes it once: from a line
 * of text, or from struct timewheel_keyed_request. Its first member alone is a plain request.
 */
#ifndef TIMEWHEEL_REQUEST_H
#define TIMEWHEEL_REQUEST_H

#include "key.h"

/* Most bytes of key and payload that the engine holds itself, and copies in a hold. */
#define TW_INLINE_MAX	436
#define TW_SERIES_MAX	(sizeof(struct timewheel_series) + TIMEWHEEL_RULE_MAX)
/* A series is held too, however long the key, and one more time after it. */
#define TW_BODY_MAX	(TIMEWHEEL_KEY_MAX + sizeof(u64) + TW_SERIES_MAX + sizeof(s64))

struct tw_request {
	struct timewheel_request plain;	/* as tw_key_resolve() leaves it and the key */
	struct tw_key key;
	u32 payload_size;
	const void *payload;
	/* In place of @payload. If the engine takes it, it leaves NULL. */
	struct tw_piece *blob;
	const struct timewheel_series *series;	/* with its rule; or NULL */
	bool from_keeper;
	const void *mere_reader;	/* tells who sent it, if that one may not write; or NULL */
	/* See struct timewheel_keyed_request. */
	u32 attempt, state;
	u64 due_ns, count;
};

/* A body holds the id where there is no key. */
static inline u32 tw_name_size(u32 key_size)
{
	return key_size ?: sizeof(u64);
}

static inline u32 tw_request_series_size(const struct tw_request *request)
{
	return request->series ? sizeof(*request->series) + request->series->rule_size : 0;
}

static inline bool tw_request_needs_blob(const struct tw_request *request)
{
	return request->payload_size > sizeof(u64) &&
	       tw_name_size(request->key.size) + request->payload_size +
	       tw_request_series_size(request) > TW_INLINE_MAX;
}

int tw_request_from(struct tw_request *request, const struct timewheel_keyed_request *keyed);
int tw_request_add_series(struct tw_request *request, const struct timewheel_series *series);

#endif
