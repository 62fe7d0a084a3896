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

/* The text of a failure, in one piece of the host's memory. */
struct tw_error {
	struct tw_error *below[2];	/* in the engine's tree */
	u64 id;
	u16 bytes;			/* of the whole piece */
	u16 size;
	char text[];
};

struct tw_request {
	struct timewheel_request plain;	/* as tw_key_resolve() leaves it and the key */
	struct tw_key key;
	u32 payload_size;
	const void *payload;
	/* In place of @payload. If the engine takes it, it leaves NULL. */
	struct tw_piece *blob;
	const struct timewheel_series *series;	/* with its rule; or NULL */
	/* NULL if the host had no memory for it. If the engine takes it, it leaves NULL. */
	struct tw_error *error;
	u32 error_size;		/* as it was sent */
	bool from_keeper;
	const void *mere_reader;	/* tells who sent it, if that one may not write; or NULL */
	/* See struct timewheel_keyed_request. */
	u32 attempt, state, marks;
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

/* What its body counts for against max_bytes. */
static inline u32 tw_request_stored_bytes(const struct tw_request *request)
{
	return request->key.size + request->payload_size +
	       (request->series ? request->series->rule_size : 0);
}

static inline bool tw_request_needs_blob(const struct tw_request *request)
{
	return request->payload_size > sizeof(u64) &&
	       tw_name_size(request->key.size) + request->payload_size +
	       tw_request_series_size(request) > TW_INLINE_MAX;
}

/* One byte more than is kept shows whether a character ends at the limit. */
static inline u32 tw_error_size_to_fetch(u32 size)
{
	return min_t(u32, size, TIMEWHEEL_ERROR_MAX + 1);
}

static inline size_t tw_request_error_bytes(const struct tw_request *request)
{
	return sizeof(struct tw_error) +
	       timewheel_error_room(tw_error_size_to_fetch(request->error_size));
}

/* @memory has that many bytes. The host then fills in the text, and calls tw_error_trim(). */
static inline struct tw_error *tw_request_add_error(struct tw_request *request, void *memory)
{
	request->error = memory;
	*request->error = (struct tw_error){
		.bytes = tw_request_error_bytes(request),
		.size = tw_error_size_to_fetch(request->error_size),
	};
	return request->error;
}

int tw_request_from(struct tw_request *request, const struct timewheel_keyed_request *keyed);
int tw_request_add_series(struct tw_request *request, const struct timewheel_series *series);

#endif
