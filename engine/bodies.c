// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pool goes by how many of its bodies fit a block. That number is also its "need". */
#include "bodies.h"

#define NR_POOLS	(TW_MOST_BODIES - TW_FEWEST_BODIES + 1)

static_assert(NR_POOLS * sizeof(struct tw_pool) <= TW_BLOCK_BYTES, "the pools fit a block");
static_assert(TW_FEWEST_BODIES > TW_NEEDS_TIMER && TW_MOST_BODIES < TW_NEEDS_ARRAY,
	      "their needs are their own");

/* Out of line, so that callers need no room for a series. */
noinline u32 tw_body_rule_size(const struct tw_timer *timer)
{
	return tw_series_of(timer).rule_size;
}

void tw_body_free(struct tw_engine *engine, const struct tw_timer *timer)
{
	__tw_body_free(engine, timer);
}

/* Memory for a body in place of that of @old: the same, or another. It knows its pool. */
struct tw_body *tw_body_renew(struct tw_engine *engine, const struct tw_timer *old, u32 per_block)
{
	struct tw_body *body;
	u32 place;

	if (tw_body_fits_in(old, per_block)) {
		tw_body_empty(engine, old);
		return old->body;
	}
	body = tw_pool_alloc(tw_body_pool(engine, per_block), &place);
	body->per_block = per_block;
	tw_body_free(engine, old);
	return body;
}

/* Copies in whatever parts @request has, and takes its blob. */
void tw_body_fill(struct tw_engine *engine, struct tw_body *body, struct tw_request *request)
{
	unsigned int name_size = tw_name_size(body->key_size);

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
}

/* The first block of all holds the pools themselves. */
void tw_bodies_give_block(struct tw_engine *engine, int need, void *block)
{
	unsigned int per_block;

	if (engine->body_pools) {
		tw_pool_give_block(tw_body_pool(engine, need), block);
		return;
	}
	engine->body_pools = block;
	for (per_block = TW_FEWEST_BODIES; per_block <= TW_MOST_BODIES; per_block++)
		tw_pool_init(tw_body_pool(engine, per_block), TW_BLOCK_ROOM / per_block / 8 * 8,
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
			tw_spend_blob(engine, tw_body_blob(bodies[found - 1]));
		return tw_pool_take_block(pool);
	}
	engine->body_pools = NULL;
	return block;
}
