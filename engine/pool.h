/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Objects of one size, cut from aligned blocks, so that the allocator and the
 * cgroup are visited once a block. The owner locks the pool and supplies the
 * blocks. A walk goes from the newest block to the oldest, and objects only ever
 * move that way too, so a walk misses none.
 */
#ifndef TIMEWHEEL_POOL_H
#define TIMEWHEEL_POOL_H

#include "base.h"

#define TW_BLOCK_BYTES	4096
#define TW_BLOCK_ROOM	(TW_BLOCK_BYTES - 64)	/* for objects */
#define TW_BLOCK_PLACES	64U			/* the bits of a free mask */

struct tw_block;

struct tw_pool {
	struct list_head with_room;
	struct tw_block *root;	/* of a tree of all blocks, by serial */
	u64 key;		/* secret, so that no user can shape the tree */
	u64 last_serial;	/* one a block, so 58 bits never run out */
	u64 all_free;		/* the free mask of an empty block */
	u64 sweep;		/* compacting has filled the blocks before this serial */
	u32 used;		/* objects */
	u32 nr_blocks;
	u16 object_bytes;
	u16 per_block;
};

void tw_pool_init(struct tw_pool *pool, unsigned int object_bytes, u64 key);
void tw_pool_give_block(struct tw_pool *pool, void *memory);
void *tw_pool_take_block(struct tw_pool *pool);
unsigned int tw_pool_peek_block(const struct tw_pool *pool, void *objects[TW_BLOCK_PLACES]);
void *tw_pool_alloc(struct tw_pool *pool);
void *tw_pool_free(struct tw_pool *pool, void *object);
unsigned int tw_pool_walk(const struct tw_pool *pool, u64 *cursor, void **objects,
			  unsigned int most);

/* Makes whatever pointed to an object point to its copy. */
typedef void tw_moved_fn(void *from, void *to, void *context);
void tw_pool_compact(struct tw_pool *pool, unsigned int most, tw_moved_fn *moved, void *context,
		     void **emptied);

/* Whether over half of it is holes, and enough for compacting to be worth while. */
static inline bool tw_pool_is_sparse(const struct tw_pool *pool)
{
	return (u64)pool->nr_blocks * pool->per_block > 2 * ((u64)pool->used + pool->per_block);
}

/* Once begun, compacting goes on until the pool is dense. */
static inline bool tw_pool_needs_compacting(const struct tw_pool *pool)
{
	return pool->sweep || tw_pool_is_sparse(pool);
}

/* If not, tw_pool_give_block() must come before the next tw_pool_alloc(). */
static inline bool tw_pool_has_room(const struct tw_pool *pool)
{
	return !list_empty(&pool->with_room);
}

#endif
