/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Objects of one size, cut from aligned blocks, so that the allocator and the
 * cgroup are visited once a block. Objects never move, which gives listings a
 * stable order. The owner locks the pool and supplies the blocks.
 */
#ifndef TIMEWHEEL_POOL_H
#define TIMEWHEEL_POOL_H

#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/types.h>

#define POOL_BLOCK_BYTES	4096

struct pool {
	struct list_head with_room;
	struct rb_root blocks;	/* by serial */
	u64 last_serial;	/* one a block, so 58 bits never run out */
	u64 all_free;		/* the free mask of an empty block */
	unsigned int object_bytes;
};

void pool_init(struct pool *pool, unsigned int object_bytes);
void pool_give_block(struct pool *pool, void *memory);
void *pool_take_block(struct pool *pool);
void *pool_alloc(struct pool *pool);
void *pool_free(struct pool *pool, void *object);
unsigned int pool_walk(const struct pool *pool, u64 *cursor, void **objects, unsigned int most);

/* If not, pool_give_block() must come before the next pool_alloc(). */
static inline bool pool_has_room(const struct pool *pool)
{
	return !list_empty(&pool->with_room);
}

#endif
