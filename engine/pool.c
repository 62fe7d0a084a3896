// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Blocks are found by serial in a treap: a search tree in which each block also
 * outranks its children by a random number. The kernel's rbtree would do, but
 * cannot go into the library.
 */
#include "pool.h"

#if defined(__SANITIZE_ADDRESS__) && !defined(__KERNEL__)
#include <sanitizer/asan_interface.h>
#endif

#define PLACES	TW_BLOCK_PLACES

struct tw_block {
	u64 free;
	u64 serial;
	struct list_head room_link;
	struct tw_block *older, *newer;
	u32 rank;
	/* A timer of 64 bytes then lies in one cache line. */
	u8 objects[] __aligned(64);
};

static_assert(sizeof(struct tw_block) + TW_BLOCK_ROOM == TW_BLOCK_BYTES, "a block is full");

/*
 * Without this a freed timer would be usable memory to the checkers. All that
 * KASAN exports to modules works on whole allocations, so nothing but writing its
 * shadow can poison a part of one. Production kernels compile none of it.
 */
static void set_usable(void *memory, size_t bytes, bool usable)
{
#if defined(CONFIG_KASAN_GENERIC)
	__memset(kasan_mem_to_shadow(memory), usable ? 0 : 0xff, bytes >> KASAN_SHADOW_SCALE_SHIFT);
#elif defined(ASAN_POISON_MEMORY_REGION)
	(usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(memory, bytes);
#endif
}

/* @block has the highest serial yet. */
static void plant(struct tw_pool *pool, struct tw_block *block)
{
	u64 mixed = (block->serial ^ pool->key) * GOLDEN_RATIO_64;
	struct tw_block **link = &pool->root;

	block->rank = (mixed ^ mixed >> 32) * GOLDEN_RATIO_64 >> 32;
	while (*link && (*link)->rank > block->rank)
		link = &(*link)->newer;
	block->older = *link;
	block->newer = NULL;
	*link = block;
}

static void uproot(struct tw_pool *pool, const struct tw_block *block)
{
	struct tw_block **link = &pool->root, *older = block->older, *newer = block->newer;

	while (*link != block)
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the tree */
		link = block->serial < (*link)->serial ? &(*link)->older : &(*link)->newer;
	while (older && newer) {
		if (older->rank > newer->rank) {
			*link = older;
			link = &older->newer;
			older = *link;
		} else {
			*link = newer;
			link = &newer->older;
			newer = *link;
		}
	}
	*link = older ?: newer;
}

static struct tw_block *last_block_up_to(const struct tw_pool *pool, u64 serial)
{
	struct tw_block *block = pool->root, *found = NULL;

	while (block) {
		if (block->serial <= serial) {
			found = block;
			block = block->newer;
		} else {
			block = block->older;
		}
	}
	return found;
}

static struct tw_block *first_block_from(const struct tw_pool *pool, u64 serial)
{
	struct tw_block *block = pool->root, *found = NULL;

	while (block) {
		if (block->serial >= serial) {
			found = block;
			block = block->older;
		} else {
			block = block->newer;
		}
	}
	return found;
}

/* @object_bytes is a multiple of 8. */
void tw_pool_init(struct tw_pool *pool, unsigned int object_bytes, u64 key)
{
	unsigned int objects = min_t(unsigned int, TW_BLOCK_ROOM / object_bytes, PLACES);

	*pool = (struct tw_pool){
		.key = key,
		.all_free = ~0ULL >> (PLACES - objects),
		.object_bytes = object_bytes,
		.per_block = objects,
	};
	INIT_LIST_HEAD(&pool->with_room);
}

/* @memory is TW_BLOCK_BYTES long, and aligned to that. */
void tw_pool_give_block(struct tw_pool *pool, void *memory)
{
	struct tw_block *block = memory;

	block->free = pool->all_free;
	block->serial = ++pool->last_serial;
	list_add(&block->room_link, &pool->with_room);
	plant(pool, block);
	pool->nr_blocks++;
	set_usable(block->objects, TW_BLOCK_ROOM, false);
}

static void *remove_block(struct tw_pool *pool, struct tw_block *block)
{
	if (block->free)
		list_del(&block->room_link);
	uproot(pool, block);
	pool->nr_blocks--;
	set_usable(block->objects, TW_BLOCK_ROOM, true);
	return block;
}

/* Takes back any block, whatever it holds, or returns NULL if none is left. */
void *tw_pool_take_block(struct tw_pool *pool)
{
	struct tw_block *oldest = first_block_from(pool, 0);

	return oldest ? remove_block(pool, oldest) : NULL;
}

static void *object_at(const struct tw_pool *pool, struct tw_block *block, size_t place)
{
	return block->objects + place * pool->object_bytes;
}

/* Finds the objects in the block that tw_pool_take_block() would take, which must exist. */
unsigned int tw_pool_peek_block(const struct tw_pool *pool, void *objects[TW_BLOCK_PLACES])
{
	struct tw_block *oldest = first_block_from(pool, 0);
	unsigned int found = 0;
	u64 used;

	for (used = pool->all_free & ~oldest->free; used; used &= used - 1)
		objects[found++] = object_at(pool, oldest, __ffs64(used));
	return found;
}

static __always_inline void *alloc_in(struct tw_pool *pool, struct tw_block *block)
{
	void *object = object_at(pool, block, __ffs64(block->free));

	block->free &= block->free - 1;
	if (!block->free)
		list_del(&block->room_link);
	set_usable(object, pool->object_bytes, true);
	pool->used++;
	return object;
}

void *tw_pool_alloc(struct tw_pool *pool)
{
	return alloc_in(pool, list_first_entry(&pool->with_room, struct tw_block, room_link));
}

/*
 * Returns the block if the owner is to free it. The only block with room stays
 * even when empty, or one timer coming and going would allocate every time.
 */
void *tw_pool_free(struct tw_pool *pool, void *object)
{
	unsigned int offset = (unsigned long)object % TW_BLOCK_BYTES;
	struct tw_block *block = object - offset;
	unsigned int place = (offset - (unsigned int)sizeof(*block)) / pool->object_bytes;

	set_usable(object, pool->object_bytes, false);
	if (!block->free)
		list_add_tail(&block->room_link, &pool->with_room);
	block->free |= 1ULL << place;
	pool->used--;
	if (block->free != pool->all_free || list_is_singular(&pool->with_room))
		return NULL;
	return remove_block(pool, block);
}

/**
 * tw_pool_compact() - move a few objects from the newest block to the oldest with room
 * @pool: the pool, which may have changed in any way since the last call
 * @most: how many to move at most
 * @moved: called for each, while both copies exist
 * @context: for that
 * @emptied: gets a block for the owner to free, or NULL
 */
void tw_pool_compact(struct tw_pool *pool, unsigned int most, tw_moved_fn *moved, void *context,
		     void **emptied)
{
	struct tw_block *target = first_block_from(pool, pool->sweep);
	struct tw_block *source = last_block_up_to(pool, U64_MAX);
	u64 used;

	*emptied = NULL;
	if (!target || target == source) {
		pool->sweep = 0;
		return;
	}
	used = pool->all_free & ~source->free;
	if (!used)
		*emptied = remove_block(pool, source);
	for (; used && target->free && most; used &= used - 1, most--) {
		void *from = object_at(pool, source, __ffs64(used));

		moved(from, memcpy(alloc_in(pool, target), from, pool->object_bytes), context);
		*emptied = tw_pool_free(pool, from);
	}
	pool->sweep = target->serial + !target->free;
}

/**
 * tw_pool_walk() - find the next few objects in use
 * @pool: the pool, which may have changed in any way since the last call
 * @cursor: 0 to start, and updated; any value is safe
 * @objects: where to put them
 * @most: the room there
 *
 * Going from new to old, the walk ends however fast objects are added. It finds
 * twice an object that moves after it was found.
 *
 * Return: how many were found; fewer than @most only at the end.
 */
unsigned int tw_pool_walk(const struct tw_pool *pool, u64 *cursor, void **objects,
			  unsigned int most)
{
	u64 limit = *cursor - 1;
	struct tw_block *block = last_block_up_to(pool, limit / PLACES);
	unsigned int found = 0;

	for (; block; block = last_block_up_to(pool, block->serial - 1)) {
		u64 used = pool->all_free & ~block->free;

		if (block->serial == limit / PLACES)
			used &= ~0ULL >> (PLACES - 1 - limit % PLACES);
		while (used && found < most) {
			unsigned int place = fls64(used) - 1;

			used ^= 1ULL << place;
			objects[found++] = object_at(pool, block, place);
			*cursor = block->serial * PLACES + place;
		}
		if (found == most)
			break;
	}
	return found;
}
