// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pool goes by how many of its bodies fit a block. That number is also its "need". */
#include "bodies.h"

#define HEADER_BYTES	offsetof(struct tw_body, bytes)
#define FEWEST		(TW_BLOCK_ROOM / ((HEADER_BYTES + TW_BODY_MAX + 7) / 8 * 8))
/* Its objects are 64 bytes, the least that a block can hold. */
#define MOST		61U
#define NR_POOLS	(MOST - FEWEST + 1)

static_assert(NR_POOLS * sizeof(struct tw_pool) <= TW_BLOCK_BYTES, "the pools fit a block");
static_assert(FEWEST > TW_NEEDS_TIMER && MOST < TW_NEEDS_ARRAY, "their needs are their own");

static struct tw_pool *pool_of(const struct tw_engine *engine, unsigned int per_block)
{
	return &engine->body_pools[per_block - FEWEST];
}

static unsigned int per_block_for(const struct tw_request *request)
{
	unsigned int bytes = HEADER_BYTES + tw_name_size(request->key.size) +
			     (request->blob ? sizeof(void *) : request->payload_size) +
			     tw_request_series_size(request) + (request->series ? sizeof(s64) : 0);

	return min(TW_BLOCK_ROOM / ((bytes + 7) / 8 * 8), MOST);
}

/* What a timer counts for against max_bytes. @timer has a body, or is NULL. */
static u32 stored_bytes(const struct tw_timer *timer)
{
	if (!timer)
		return 0;
	return timer->body->key_size + timer->body->payload_size +
	       (tw_timer_is(timer, TW_SERIES) ? tw_series_of(timer).rule_size : 0);
}

u32 tw_body_stored_bytes(const struct tw_timer *timer)
{
	return stored_bytes(tw_timer_is(timer, TW_HAS_BODY) ? timer : NULL);
}

/* A body is used again even if it is too large, as then no limit can get in the way. */
static bool fits_in(const struct tw_timer *old, unsigned int per_block)
{
	return old && old->body->per_block <= per_block;
}

/* Returns 0, an error or a need. */
int tw_body_check_room(const struct tw_engine *engine, const struct tw_timer *old,
		       const struct tw_request *request)
{
	u32 bytes = tw_request_stored_bytes(request), per_block = per_block_for(request);

	if (bytes > stored_bytes(old) &&
	    engine->counters.stored_bytes + bytes - stored_bytes(old) > engine->settings.max_bytes)
		return -ENOSPC;
	return fits_in(old, per_block) || !tw_bodies_want_block(engine, per_block) ? 0 : per_block;
}

static void spend_blob(struct tw_engine *engine, struct tw_piece *blob)
{
	if (!blob)
		return;
	blob->next = engine->spent;
	engine->spent = blob;
	engine->counters.bytes -= blob->bytes;
}

static void empty(struct tw_engine *engine, const struct tw_timer *timer)
{
	engine->counters.stored_bytes -= stored_bytes(timer);
	spend_blob(engine, tw_body_blob(timer->body));
}

void tw_body_free(struct tw_engine *engine, const struct tw_timer *timer)
{
	struct tw_body *body = timer->body;
	struct tw_pool *pool = pool_of(engine, body->per_block);
	void *block;

	empty(engine, timer);
	block = tw_pool_free(pool, body, tw_pool_ref_of(pool, body));
	if (block)
		tw_engine_spend_block(engine, block);
	if (tw_pool_is_sparse(pool))
		tw_engine_plan_compacting(engine);
}

/* Once tw_body_check_room() has agreed. */
struct tw_body *tw_body_store(struct tw_engine *engine, const struct tw_timer *old,
			      struct tw_request *request)
{
	unsigned int per_block = per_block_for(request), name_size;
	struct tw_body *body;
	u32 place;

	if (fits_in(old, per_block)) {
		empty(engine, old);
		body = old->body;
		per_block = body->per_block;
	} else {
		body = tw_pool_alloc(pool_of(engine, per_block), &place);
		if (old)
			tw_body_free(engine, old);
	}

	*body = (struct tw_body){
		.data = request->plain.data,
		.payload_size = request->payload_size,
		.has_blob = !!request->blob,
		.per_block = per_block,
		.key_size = request->key.size,
	};
	name_size = tw_name_size(body->key_size);
	memcpy(body->bytes, body->key_size ? request->key.text : (char *)&request->plain.id,
	       name_size);
	if (request->blob) {
		memcpy(body->bytes + name_size, &request->blob, sizeof(void *));
		engine->counters.bytes += request->blob->bytes;
		request->blob = NULL;
	} else if (request->payload_size) {
		memcpy(body->bytes + name_size, request->payload, request->payload_size);
	}
	if (request->series)
		memcpy(tw_body_end(body), request->series, tw_request_series_size(request));
	engine->counters.stored_bytes += tw_request_stored_bytes(request);
	return body;
}

bool tw_bodies_want_block(const struct tw_engine *engine, int need)
{
	return !engine->body_pools || !tw_pool_has_room(pool_of(engine, need));
}

/* The first block of all holds the pools themselves. */
void tw_bodies_give_block(struct tw_engine *engine, int need, void *block)
{
	unsigned int per_block;

	if (engine->body_pools) {
		tw_pool_give_block(pool_of(engine, need), block);
		return;
	}
	engine->body_pools = block;
	for (per_block = FEWEST; per_block <= MOST; per_block++)
		tw_pool_init(pool_of(engine, per_block), TW_BLOCK_ROOM / per_block / 8 * 8,
			     engine->pool.key, NULL);
}

static void body_moved(void *from, void *to, void *context)
{
	struct tw_engine *engine = context;
	struct tw_body *body = to;
	struct tw_key key = { body->bytes, body->key_size };
	u64 id;

	if (key.size)
		id = tw_key_hash(engine, key);
	else
		memcpy(&id, body->bytes, sizeof(id));
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every body has its timer */
	tw_timer_find(engine, id, key)->body = body;
}

/* Takes a step in the first pool that needs one, as tw_pool_compact() does. False if none does. */
bool tw_bodies_compact(struct tw_engine *engine, unsigned int most, void **emptied)
{
	unsigned int i;

	for (i = 0; engine->body_pools && i < NR_POOLS; i++) {
		struct tw_pool *pool = &engine->body_pools[i];

		if (tw_pool_needs_compacting(pool)) {
			/* A long key takes long to hash. */
			if (pool->object_bytes > 128)
				most = most * 128 / pool->object_bytes + 1;
			tw_pool_compact(pool, most, body_moved, engine, emptied);
			return true;
		}
	}
	return false;
}

/* Spends the blobs of one block of bodies, and returns that block; or NULL if none is left. */
void *tw_bodies_dismantle(struct tw_engine *engine)
{
	void *bodies[TW_BLOCK_ROOM / 64], *block = engine->body_pools;
	unsigned int i, found;

	for (i = 0; block && i < NR_POOLS; i++) {
		struct tw_pool *pool = &engine->body_pools[i];

		if (!pool->nr_blocks)
			continue;
		for (found = tw_pool_peek_block(pool, bodies); found; found--)
			spend_blob(engine, tw_body_blob(bodies[found - 1]));
		return tw_pool_take_block(pool);
	}
	engine->body_pools = NULL;
	return block;
}
