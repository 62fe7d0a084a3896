// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Blocks are found by serial in a treap: a search tree in which each block also
 * outranks its children by a random number. The kernel's rbtree would do, but
 * cannot go into the library.
 */
#include "pool.h"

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

/*
 * @object_bytes is a multiple of 8, from 56. With @refs, their table must have no
 * need when a block comes.
 */
void tw_pool_init(struct tw_pool *pool, unsigned int object_bytes, u32 key, struct tw_refs *refs)
{
	unsigned int objects = TW_BLOCK_ROOM / object_bytes;

	*pool = (struct tw_pool){
		.refs = refs,
		.key = key,
		.all_free = ~0ULL >> (64 - min(objects, 64U)),
		.all_free_high = (1U << (max(objects, 64U) - 64)) - 1,
		.object_bytes = object_bytes,
		.per_block = objects,
	};
	INIT_LIST_HEAD(&pool->with_room);
}

/* @memory is TW_BLOCK_BYTES long, and aligned to that. */
void tw_pool_give_block(struct tw_pool *pool, void *memory)
{
	struct tw_block *block = memory;

	block->free[0] = pool->all_free;
	block->free[1] = pool->all_free_high;
	block->serial = ++pool->last_serial;
	block->first_ref = pool->refs ? tw_refs_add_block(pool->refs, block->objects) : 0;
	list_add(&block->room_link, &pool->with_room);
	plant(pool, block);
	pool->nr_blocks++;
	tw_set_usable(block->objects, TW_BLOCK_ROOM, false);
}

static void *remove_block(struct tw_pool *pool, struct tw_block *block)
{
	if (!tw_block_is_full(block))
		list_del(&block->room_link);
	if (pool->refs)
		tw_refs_remove_block(pool->refs, block->first_ref);
	uproot(pool, block);
	pool->nr_blocks--;
	tw_set_usable(block->objects, TW_BLOCK_ROOM, true);
	return block;
}

/*
 * For tw_pool_free(), when @block is empty. The only one with room stays, or one
 * timer coming and going would allocate every time.
 */
void *tw_pool_give_up(struct tw_pool *pool, struct tw_block *block)
{
	return list_is_singular(&pool->with_room) ? NULL : remove_block(pool, block);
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

/* The last place in use up to @place, or -1. */
static int last_used(const struct tw_pool *pool, const struct tw_block *block, int place)
{
	for (; place >= 0; place = place / 64 * 64 - 1) {
		u64 all = place < 64 ? pool->all_free : pool->all_free_high;
		u64 used = (all & ~block->free[place / 64]) << (63 - place % 64);

		if (used)
			return place - (64 - fls64(used));
	}
	return -1;
}

/* Finds all the objects in the block that tw_pool_take_block() would take, which must exist. */
unsigned int tw_pool_peek_block(const struct tw_pool *pool, void **objects)
{
	struct tw_block *oldest = first_block_from(pool, 0);
	unsigned int found = 0;
	int place = TW_PLACES;

	while ((place = last_used(pool, oldest, place - 1)) >= 0)
		objects[found++] = object_at(pool, oldest, place);
	return found;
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
	int place;
	u32 ref;

	*emptied = NULL;
	if (!target || target == source) {
		pool->sweep = 0;
		return;
	}
	place = last_used(pool, source, TW_PLACES - 1);
	if (place < 0)
		*emptied = remove_block(pool, source);
	for (; place >= 0 && !tw_block_is_full(target) && most; most--) {
		void *from = object_at(pool, source, place);

		moved(from, memcpy(tw_pool_alloc_in(pool, target, &ref), from, pool->object_bytes),
		      context);
		*emptied = tw_pool_free(pool, from, place);
		place = last_used(pool, source, place);
	}
	pool->sweep = target->serial + tw_block_is_full(target);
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
	struct tw_block *block = last_block_up_to(pool, limit / TW_PLACES);
	unsigned int found = 0;

	for (; block && most; block = last_block_up_to(pool, block->serial - 1)) {
		u64 first = block->serial * TW_PLACES;
		int place = (int)min_t(u64, limit - first, TW_PLACES - 1) + 1;

		while ((place = last_used(pool, block, place - 1)) >= 0) {
			objects[found++] = object_at(pool, block, place);
			*cursor = first + place;
			if (found == most)
				return found;
		}
	}
	return found;
}
