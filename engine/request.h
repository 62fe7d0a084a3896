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
/* Room for them in each request of a batch, at a guess. */
#define TW_USUAL_PARTS	160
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
	u32 error_size;		/* as it was sent */
	const void *payload;
	/* In place of @payload. If the engine takes it, it leaves NULL. */
	struct tw_piece *blob;
	const struct timewheel_series *series;	/* with its rule; or NULL */
	/* NULL if the host had no memory for it. If the engine takes it, it leaves NULL. */
	struct tw_error *error;
	const void *mere_reader;	/* tells who sent it, if that one may not write; or NULL */
	/* See struct timewheel_keyed_request. */
	u64 due_ns, count;
	u32 attempt, state, marks;
	bool from_keeper;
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

/* As most jobs are: a key, and any payload that the engine holds itself. */
static inline bool tw_request_is_bare(const struct tw_request *request)
{
	return request->key.size && !request->blob && !request->series;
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

/* With no other part. Field by field, since gcc would first clear it with a slow "rep stos". */
static __always_inline void tw_request_init(struct tw_request *request,
					    const struct timewheel_request *plain, u32 key_size,
					    u32 payload_size)
{
	request->plain = *plain;
	request->key = (struct tw_key){ NULL, key_size };
	request->payload_size = payload_size;
	request->payload = NULL;
	request->blob = NULL;
	request->series = NULL;
	request->error = NULL;
	request->error_size = 0;
	request->mere_reader = NULL;
	request->due_ns = 0;
	request->count = 0;
	request->attempt = 0;
	request->state = 0;
	request->marks = 0;
	request->from_keeper = false;
}

bool tw_is_sound_restore(const struct timewheel_keyed_request *keyed);

/* Whether any other request has only the parts that its op uses. */
static __always_inline bool tw_has_right_parts(const struct timewheel_keyed_request *keyed)
{
	u16 op = keyed->request.op;

	if (keyed->due_ns | keyed->count | keyed->attempt | keyed->state | keyed->marks ||
	    (keyed->error | keyed->error_size &&
	     op != TIMEWHEEL_OP_RETRY && op != TIMEWHEEL_OP_BURY))
		return false;
	return op == TIMEWHEEL_OP_SET ||
	       (!keyed->payload_size && (!keyed->series || op == TIMEWHEEL_OP_PLAN));
}

/* Checks and copies all but the key, payload, series and error, which the host fetches. */
static __always_inline int tw_request_from(struct tw_request *request,
					   const struct timewheel_keyed_request *keyed)
{
	bool is_sound;

	tw_request_init(request, &keyed->request, keyed->key_size, keyed->payload_size);
	request->error_size = keyed->error_size;
	if (unlikely(keyed->request.op == TIMEWHEEL_OP_RESTORE)) {
		request->due_ns = keyed->due_ns;
		request->count = keyed->count;
		request->attempt = keyed->attempt;
		request->state = keyed->state;
		request->marks = keyed->marks;
		is_sound = tw_is_sound_restore(keyed);
	} else {
		is_sound = tw_has_right_parts(keyed);
	}
	if (!is_sound)
		return -EINVAL;
	if (keyed->key_size > TIMEWHEEL_KEY_MAX || keyed->payload_size > TIMEWHEEL_PAYLOAD_MAX)
		return -EMSGSIZE;
	return 0;
}

int tw_request_add_series(struct tw_request *request, const struct timewheel_series *series);

#endif
