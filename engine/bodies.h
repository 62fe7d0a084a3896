/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The memory for keys and payloads. Bodies come from a pool for each size: kmalloc
 * would waste a quarter on powers of two, and cannot be called under the wheel's lock.
 */
#ifndef TIMEWHEEL_BODIES_H
#define TIMEWHEEL_BODIES_H

#include "request.h"
#include "timer.h"

/* @old is the timer whose body @request replaces, with its flags as they were; or NULL. */
int tw_body_check_room(const struct tw_engine *engine, const struct tw_timer *old,
		       const struct tw_request *request);
struct tw_body *tw_body_store(struct tw_engine *engine, const struct tw_timer *old,
			      struct tw_request *request);
void tw_body_free(struct tw_engine *engine, const struct tw_timer *timer);
u32 tw_body_stored_bytes(const struct tw_timer *timer);

static inline const char *tw_body_payload(const struct tw_body *body)
{
	return body->bytes + tw_name_size(body->key_size);
}

/* Where a series lies, with no alignment. */
static inline char *tw_body_end(struct tw_body *body)
{
	return body->bytes + tw_name_size(body->key_size) +
	       (body->has_blob ? sizeof(void *) : body->payload_size);
}

static inline struct timewheel_series tw_series_of(const struct tw_timer *timer)
{
	struct timewheel_series series;

	memcpy(&series, tw_body_end(timer->body), sizeof(series));
	return series;
}

static inline struct tw_piece *tw_body_blob(const struct tw_body *body)
{
	void *blob = NULL;

	if (body->has_blob)
		memcpy(&blob, tw_body_payload(body), sizeof(blob));
	return blob;
}

/* The memory behind them, as memory.c asks for it and hands it back. */
bool tw_bodies_want_block(const struct tw_engine *engine, int need);
void tw_bodies_give_block(struct tw_engine *engine, int need, void *block);
bool tw_bodies_compact(struct tw_engine *engine, unsigned int most, void **emptied);
void *tw_bodies_dismantle(struct tw_engine *engine);

#endif
