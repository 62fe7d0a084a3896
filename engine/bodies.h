/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The memory for keys and payloads. Bodies come from a pool for each size: kmalloc
 * would waste a quarter on powers of two, and cannot be called under the wheel's lock.
 */
#ifndef TIMEWHEEL_BODIES_H
#define TIMEWHEEL_BODIES_H

#include "request.h"
#include "timer.h"

#define TW_BODY_HEADER	offsetof(struct tw_body, bytes)
/* In a block. The most are 64 bytes each, the least that a block can hold. */
#define TW_FEWEST_BODIES (TW_BLOCK_ROOM / ((TW_BODY_HEADER + TW_BODY_MAX + 7) / 8 * 8))
#define TW_MOST_BODIES	61U

/* What the body for a request is like. */
struct tw_body_shape {
	u32 per_block;
	u32 stored_bytes;
	bool is_bare;	/* it is known to be so; see tw_request_is_bare() */
};

static __always_inline struct tw_body_shape tw_body_shape_for(const struct tw_request *request,
							      bool is_bare)
{
	u32 bytes = request->key.size + request->payload_size, stored_bytes = bytes;

	if (!is_bare) {
		stored_bytes = tw_request_stored_bytes(request);
		bytes = tw_name_size(request->key.size) +
			(request->blob ? sizeof(void *) : request->payload_size) +
			tw_request_series_size(request) + (request->series ? sizeof(s64) : 0);
	}
	bytes = (TW_BODY_HEADER + bytes + 7) / 8 * 8;
	return (struct tw_body_shape){
		min(TW_BLOCK_ROOM / bytes, TW_MOST_BODIES), stored_bytes, is_bare
	};
}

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

u32 tw_body_rule_size(const struct tw_timer *timer);

static inline struct tw_piece *tw_body_blob(const struct tw_body *body)
{
	void *blob = NULL;

	if (body->has_blob)
		memcpy(&blob, tw_body_payload(body), sizeof(blob));
	return blob;
}

static inline struct tw_pool *tw_body_pool(const struct tw_engine *engine, unsigned int per_block)
{
	return &engine->body_pools[per_block - TW_FEWEST_BODIES];
}

static inline bool tw_bodies_want_block(const struct tw_engine *engine, int need)
{
	return !engine->body_pools || !tw_pool_has_room(tw_body_pool(engine, need));
}

/* What a timer that has a body counts for against max_bytes. */
static __always_inline u32 tw_stored_in(const struct tw_timer *timer)
{
	return timer->body->key_size + timer->body->payload_size +
	       (unlikely(tw_timer_is(timer, TW_SERIES)) ? tw_body_rule_size(timer) : 0);
}

static inline u32 tw_body_stored_bytes(const struct tw_timer *timer)
{
	return tw_timer_is(timer, TW_HAS_BODY) ? tw_stored_in(timer) : 0;
}

/* A body is used again even if it is too large, as then no limit can get in the way. */
static inline bool tw_body_fits_in(const struct tw_timer *old, unsigned int per_block)
{
	return old && old->body->per_block <= per_block;
}

/*
 * Returns 0, an error or a need. Here and below @old is the timer whose body is to be
 * replaced, with its flags as they were; or NULL.
 */
static __always_inline int tw_body_check_room(const struct tw_engine *engine,
					      const struct tw_timer *old,
					      struct tw_body_shape shape)
{
	u32 bytes = shape.stored_bytes, before = old ? tw_stored_in(old) : 0;

	if (bytes > before &&
	    engine->counters.stored_bytes + bytes - before > engine->settings.max_bytes)
		return -ENOSPC;
	if (tw_body_fits_in(old, shape.per_block) || !tw_bodies_want_block(engine, shape.per_block))
		return 0;
	return shape.per_block;
}

static inline void tw_spend_blob(struct tw_engine *engine, struct tw_piece *blob)
{
	if (!blob)
		return;
	blob->next = engine->spent;
	engine->spent = blob;
	engine->counters.bytes -= blob->bytes;
}

static __always_inline void tw_body_empty(struct tw_engine *engine, const struct tw_timer *timer)
{
	engine->counters.stored_bytes -= tw_stored_in(timer);
	tw_spend_blob(engine, tw_body_blob(timer->body));
}

/* The inside of tw_body_free(), for the end of a job to inline. */
static __always_inline void __tw_body_free(struct tw_engine *engine, const struct tw_timer *timer)
{
	struct tw_body *body = timer->body;
	struct tw_pool *pool = tw_body_pool(engine, body->per_block);
	void *block;

	tw_body_empty(engine, timer);
	block = tw_pool_free(pool, body, tw_pool_ref_of(pool, body));
	if (block)
		tw_engine_spend_block(engine, block);
	if (tw_pool_is_sparse(pool))
		tw_engine_plan_compacting(engine);
}

struct tw_body *tw_body_renew(struct tw_engine *engine, const struct tw_timer *old, u32 per_block);
void tw_body_fill(struct tw_engine *engine, struct tw_body *body, struct tw_request *request);
void tw_body_free(struct tw_engine *engine, const struct tw_timer *timer);

/* Once tw_body_check_room() has agreed. */
static __always_inline struct tw_body *tw_body_store(struct tw_engine *engine,
						     const struct tw_timer *old,
						     struct tw_request *request,
						     struct tw_body_shape shape)
{
	struct tw_key key = request->key;
	struct tw_body *body;
	u32 place;

	if (old) {
		body = tw_body_renew(engine, old, shape.per_block);
		shape.per_block = body->per_block;
	} else {
		body = tw_pool_alloc(tw_body_pool(engine, shape.per_block), &place);
	}
	engine->counters.stored_bytes += shape.stored_bytes;
	*body = (struct tw_body){
		.data = request->plain.data,
		.payload_size = request->payload_size,
		.has_blob = !shape.is_bare && request->blob,
		.per_block = shape.per_block,
		.key_size = key.size,
	};
	if (!shape.is_bare) {
		tw_body_fill(engine, body, request);
	} else if (request->payload == key.text + key.size || !request->payload_size) {
		/* A host that has fetched the two has them side by side. */
		memcpy(body->bytes, key.text, shape.stored_bytes);
	} else {
		memcpy(body->bytes, key.text, key.size);
		memcpy(body->bytes + key.size, request->payload, request->payload_size);
	}
	return body;
}

/* The memory behind them, as memory.c hands it over and back. */
void tw_bodies_give_block(struct tw_engine *engine, int need, void *block);
bool tw_bodies_compact(struct tw_engine *engine, unsigned int most, void **emptied);
void *tw_bodies_dismantle(struct tw_engine *engine);

#endif
