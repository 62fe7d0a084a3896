/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Objects of one size, cut from aligned blocks, so that the allocator and the
 * cgroup are visited once a block. The owner locks the pool and supplies the
 * blocks. A walk goes from the newest block to the oldest, and objects only ever
 * move that way too, so a walk misses none.
 */
#ifndef TIMEWHEEL_POOL_H
#define TIMEWHEEL_POOL_H

#include "refs.h"

#if defined(__SANITIZE_ADDRESS__) && !defined(__KERNEL__)
#include <sanitizer/asan_interface.h>
#endif

#define TW_BLOCK_ROOM	(TW_BLOCK_BYTES - 64)	/* for objects */

struct tw_block {
	u64 free[TW_PLACES / 64];
	u64 serial;
	struct list_head room_link;
	struct tw_block *older, *newer;
	u32 rank;
	u32 first_ref;
	/* A timer of 64 bytes then lies in one cache line. */
	u8 objects[] __aligned(64);
};

static_assert(sizeof(struct tw_block) + TW_BLOCK_ROOM == TW_BLOCK_BYTES, "a block is full");

struct tw_pool {
	struct list_head with_room;
	struct tw_block *root;	/* of a tree of all blocks, by serial */
	struct tw_refs *refs;	/* that name its objects; or NULL */
	u64 last_serial;	/* one a block, so 57 bits never run out */
	u64 sweep;		/* compacting has filled the blocks before this serial */
	u64 all_free;		/* the first word of an empty block's mask */
	u32 key;		/* secret, so that no user can shape the tree */
	u32 used;		/* objects */
	u32 nr_blocks;
	u16 object_bytes;
	u8 per_block;
	u8 all_free_high;	/* and its second */
};

void tw_pool_init(struct tw_pool *pool, unsigned int object_bytes, u32 key,
		  struct tw_refs *refs);
void tw_pool_give_block(struct tw_pool *pool, void *memory);
void *tw_pool_take_block(struct tw_pool *pool);
unsigned int tw_pool_peek_block(const struct tw_pool *pool, void **objects);
void *tw_pool_give_up(struct tw_pool *pool, struct tw_block *block);
unsigned int tw_pool_walk(const struct tw_pool *pool, u64 *cursor, void **objects,
			  unsigned int most);

/* Makes whatever pointed to an object point to its copy. */
typedef void tw_moved_fn(void *from, void *to, void *context);
void tw_pool_compact(struct tw_pool *pool, unsigned int most, tw_moved_fn *moved, void *context,
		     void **emptied);

/*
 * Without this a freed timer would be usable memory to the checkers. All that
 * KASAN exports to modules works on whole allocations, so nothing but writing its
 * shadow can poison a part of one. Production kernels compile none of it.
 */
static inline void tw_set_usable(void *memory, size_t bytes, bool usable)
{
#if defined(CONFIG_KASAN_GENERIC)
	__memset(kasan_mem_to_shadow(memory), usable ? 0 : 0xff, bytes >> KASAN_SHADOW_SCALE_SHIFT);
#elif defined(ASAN_POISON_MEMORY_REGION)
	(usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory, bytes);
#endif
}

static inline struct tw_block *tw_block_of(const void *object)
{
	return (void *)object - (unsigned long)object % TW_BLOCK_BYTES;
}

/* In a pool with no references, just its place. */
static inline u32 tw_pool_ref_of(const struct tw_pool *pool, const void *object)
{
	const struct tw_block *block = tw_block_of(object);

	return block->first_ref + (u32)((const u8 *)object - block->objects) / pool->object_bytes;
}

/* What tw_pool_walk() leaves when it has just found @object. */
static inline u64 tw_pool_cursor_after(const struct tw_pool *pool, const void *object)
{
	const struct tw_block *block = tw_block_of(object);

	return block->serial * TW_PLACES + (tw_pool_ref_of(pool, object) - block->first_ref);
}

static inline bool tw_block_is_full(const struct tw_block *block)
{
	return !(block->free[0] | block->free[1]);
}

static __always_inline void *tw_pool_alloc_in(struct tw_pool *pool, struct tw_block *block,
					      u32 *ref)
{
	u64 low = block->free[0], high = block->free[1];
	size_t place;
	void *object;

	if (likely(low)) {
		place = __ffs64(low);
		low &= low - 1;
		block->free[0] = low;
	} else {
		place = 64 + __ffs64(high);
		high &= high - 1;
		block->free[1] = high;
	}
	if (unlikely(!(low | high)))
		list_del(&block->room_link);
	object = block->objects + place * pool->object_bytes;
	tw_set_usable(object, pool->object_bytes, true);
	pool->used++;
	*ref = block->first_ref + place;
	return object;
}

static __always_inline void *tw_pool_alloc(struct tw_pool *pool, u32 *ref)
{
	struct tw_block *block = list_first_entry(&pool->with_room, struct tw_block, room_link);

	return tw_pool_alloc_in(pool, block, ref);
}

/* Returns the block if the owner is to free it. */
static __always_inline void *tw_pool_free(struct tw_pool *pool, void *object, u32 ref)
{
	struct tw_block *block = tw_block_of(object);

	tw_set_usable(object, pool->object_bytes, false);
	if (unlikely(tw_block_is_full(block)))
		list_add_tail(&block->room_link, &pool->with_room);
	if (unlikely(ref & 64))
		block->free[1] |= 1ULL << ref % 64;
	else
		block->free[0] |= 1ULL << ref % 64;
	pool->used--;
	if (likely(block->free[0] != pool->all_free) || block->free[1] != pool->all_free_high)
		return NULL;
	return tw_pool_give_up(pool, block);
}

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
