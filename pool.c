// SPDX-License-Identifier: GPL-2.0
#include <linux/bitops.h>
#include <linux/kasan.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "pool.h"

#define PLACES		64U	/* the bits of a free mask */

struct pool_block {
	u64 free;
	u64 serial;
	struct list_head room_link;
	struct rb_node node;
	/* A timer of 64 bytes then lies in one cache line. */
	u8 objects[] __aligned(64);
};

#define OBJECT_AREA	(POOL_BLOCK_BYTES - sizeof(struct pool_block))

/* KASAN exports no way to poison part of an allocation, so write its shadow. */
static void set_usable(void *memory, size_t bytes, bool usable)
{
#ifdef CONFIG_KASAN_GENERIC
	__memset(kasan_mem_to_shadow(memory), usable ? 0 : 0xff, bytes >> KASAN_SHADOW_SCALE_SHIFT);
#endif
}

/* @object_bytes is a multiple of 8. */
void pool_init(struct pool *pool, unsigned int object_bytes)
{
	unsigned int objects = min_t(unsigned int, OBJECT_AREA / object_bytes, PLACES);

	INIT_LIST_HEAD(&pool->with_room);
	pool->blocks = RB_ROOT;
	pool->last_serial = 0;
	pool->all_free = ~0ULL >> (PLACES - objects);
	pool->object_bytes = object_bytes;
}

/* @memory is POOL_BLOCK_BYTES long, and aligned to that. */
void pool_give_block(struct pool *pool, void *memory)
{
	struct rb_node *last = rb_last(&pool->blocks);
	struct pool_block *block = memory;

	block->free = pool->all_free;
	block->serial = ++pool->last_serial;
	list_add(&block->room_link, &pool->with_room);
	rb_link_node(&block->node, last, last ? &last->rb_right : &pool->blocks.rb_node);
	rb_insert_color(&block->node, &pool->blocks);
	set_usable(block->objects, OBJECT_AREA, false);
}

static void *remove_block(struct pool *pool, struct pool_block *block)
{
	if (block->free)
		list_del(&block->room_link);
	rb_erase(&block->node, &pool->blocks);
	set_usable(block->objects, OBJECT_AREA, true);
	return block;
}

/* Takes back any block, whatever it holds, or returns NULL if none is left. */
void *pool_take_block(struct pool *pool)
{
	struct rb_node *last = rb_last(&pool->blocks);

	return last ? remove_block(pool, rb_entry(last, struct pool_block, node)) : NULL;
}

static void *object_at(const struct pool *pool, struct pool_block *block, size_t place)
{
	return block->objects + place * pool->object_bytes;
}

void *pool_alloc(struct pool *pool)
{
	struct pool_block *block = list_first_entry(&pool->with_room, struct pool_block, room_link);
	void *object = object_at(pool, block, __ffs64(block->free));

	block->free &= block->free - 1;
	if (!block->free)
		list_del(&block->room_link);
	set_usable(object, pool->object_bytes, true);
	return object;
}

/*
 * Returns the block if the owner is to free it. The only block with room stays
 * even when empty, or one timer coming and going would allocate every time.
 */
void *pool_free(struct pool *pool, void *object)
{
	unsigned int offset = (unsigned long)object % POOL_BLOCK_BYTES;
	struct pool_block *block = object - offset;
	unsigned int place = (offset - (unsigned int)sizeof(*block)) / pool->object_bytes;

	set_usable(object, pool->object_bytes, false);
	if (!block->free)
		list_add_tail(&block->room_link, &pool->with_room);
	block->free |= 1ULL << place;
	if (block->free != pool->all_free || list_is_singular(&pool->with_room))
		return NULL;
	return remove_block(pool, block);
}

static struct rb_node *last_block_up_to(const struct pool *pool, u64 serial)
{
	struct rb_node *node = pool->blocks.rb_node, *found = NULL;

	while (node) {
		if (rb_entry(node, struct pool_block, node)->serial <= serial) {
			found = node;
			node = node->rb_right;
		} else {
			node = node->rb_left;
		}
	}
	return found;
}

/**
 * pool_walk() - find the next few objects in use
 * @pool: the pool, which may have changed in any way since the last call
 * @cursor: 0 to start, and updated; any value is safe
 * @objects: where to put them
 * @most: the room there
 *
 * The walk goes from the newest block to the oldest, so that it ends however
 * fast objects are added.
 *
 * Return: how many were found; fewer than @most only at the end.
 */
unsigned int pool_walk(const struct pool *pool, u64 *cursor, void **objects, unsigned int most)
{
	u64 limit = *cursor - 1;
	struct rb_node *node = last_block_up_to(pool, limit / PLACES);
	unsigned int found = 0;

	for (; node && found < most; node = rb_prev(node)) {
		struct pool_block *block = rb_entry(node, struct pool_block, node);
		u64 used = pool->all_free & ~block->free;

		if (block->serial == limit / PLACES)
			used &= ~0ULL >> (PLACES - 1 - limit % PLACES);
		while (used && found < most) {
			unsigned int place = fls64(used) - 1;

			used ^= 1ULL << place;
			objects[found++] = object_at(pool, block, place);
			*cursor = block->serial * PLACES + place;
		}
	}
	return found;
}
