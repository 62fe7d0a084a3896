// SPDX-License-Identifier: MIT
/*
 * Blocks are cut from regions, which are mappings with the size and alignment of a
 * huge page. aligned_alloc() would leave a gap as large as each block beside it,
 * and give the heap back to the system in one long step.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "blocks.h"

#define REGION_BYTES	((size_t)2 << 20)
#define REGION_BLOCKS	(REGION_BYTES / TW_BLOCK_BYTES)
#define WORDS		(REGION_BLOCKS / 64)
/* From here on, a huge page that is barely used adds a quarter at most. */
#define HUGE_FROM	(4 * REGION_BLOCKS)
/* Small pages are cheaper by the handful than by a fault each. */
#define HANDFUL		16

/* In a region's first block. */
struct tw_region {
	struct list_head link;
	u64 free[WORDS], spare[WORDS];
	unsigned int nr_used, nr_spare;
	bool huge;
};

static void *block_at(struct tw_region *region, size_t word, size_t bit)
{
	return (char *)region + (word * 64 + bit) * TW_BLOCK_BYTES;
}

/* @map has a bit set. */
static size_t first_word(const u64 *map)
{
	size_t word = 0;

	while (!map[word])
		word++;
	return word;
}

static void relist(struct tw_blocks *blocks, struct tw_region *region)
{
	list_del(&region->link);
	if (region->nr_used == REGION_BLOCKS - 1)
		INIT_LIST_HEAD(&region->link);
	else
		list_add(&region->link,
			 region->nr_spare ? &blocks->with_spare : &blocks->with_room);
}

static void set_spare(struct tw_blocks *blocks, struct tw_region *region, size_t word, u64 spare)
{
	int more = __builtin_popcountll(spare) - __builtin_popcountll(region->spare[word]);

	region->spare[word] = spare;
	region->nr_spare += more;
	blocks->spare += more;
	relist(blocks, region);
}

static void *map_aligned(void)
{
	char *wide = mmap(NULL, 2 * REGION_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* The higher place, since it joins the last region and the kernel limits mappings. */
	size_t before = REGION_BYTES - (uintptr_t)wide % REGION_BYTES;

	if (wide == MAP_FAILED)
		return NULL;
	munmap(wide, before);
	if (before < REGION_BYTES)
		munmap(wide + before + REGION_BYTES, REGION_BYTES - before);
	return wide + before;
}

static bool add_region(struct tw_blocks *blocks)
{
	struct tw_region *region = map_aligned();
	bool large = blocks->used >= HUGE_FROM;

	if (!region)
		return false;
	madvise(region, REGION_BYTES, large ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	region->huge = large;
	memset(region->free, 0xff, sizeof(region->free));
	region->free[0] &= ~1ULL;
	list_add(&region->link, &blocks->with_room);
	for (size_t word = 0; large && word < WORDS; word++)
		set_spare(blocks, region, word, region->free[word]);
	tw_set_usable(block_at(region, 0, 1), REGION_BYTES - TW_BLOCK_BYTES, false);
	return true;
}

static void remove_region(struct tw_blocks *blocks, struct tw_region *region)
{
	list_del(&region->link);
	blocks->spare -= region->nr_spare;
	if (blocks->empty == region)
		blocks->empty = NULL;
	tw_set_usable(region, REGION_BYTES, true);
	munmap(region, REGION_BYTES);
}

/* Where the kernel cannot do this, each page comes with its first use. */
static void make_spare(struct tw_blocks *blocks, struct tw_region *region)
{
	size_t word = first_word(region->free);
	size_t bit = __ffs64(region->free[word]) & ~(HANDFUL - 1);

#ifdef MADV_POPULATE_WRITE
	madvise(block_at(region, word, bit), (size_t)HANDFUL * TW_BLOCK_BYTES, MADV_POPULATE_WRITE);
#endif
	set_spare(blocks, region, word, region->free[word] & ((1ULL << HANDFUL) - 1) << bit);
}

/* A page may be larger than a block, and only those that lie wholly in the run can go. */
static void release_run(struct tw_region *region, size_t word, u64 run)
{
	size_t per_page = max(getpagesize() / TW_BLOCK_BYTES, 1);
	size_t from = (__ffs64(run) + per_page - 1) / per_page * per_page;
	size_t to = fls64(run) / per_page * per_page;

	if (from < to)
		madvise(block_at(region, word, from), (to - from) * TW_BLOCK_BYTES, MADV_DONTNEED);
}

/* Gives the system the memory of 1 to 64 spare blocks. */
static void release_some(struct tw_blocks *blocks, struct tw_region *region)
{
	size_t word = first_word(region->spare);
	u64 run;

	/* Or the kernel would fill the holes again, to make a huge page. */
	if (region->huge)
		madvise(region, REGION_BYTES, MADV_NOHUGEPAGE);
	region->huge = false;
	for (u64 left = region->free[word]; left; left ^= run) {
		run = left & ~(left + (left & -left));
		if (run & region->spare[word])
			release_run(region, word, run);
	}
	set_spare(blocks, region, word, 0);
}

void tw_blocks_init(struct tw_blocks *blocks)
{
	*blocks = (struct tw_blocks){};
	INIT_LIST_HEAD(&blocks->with_spare);
	INIT_LIST_HEAD(&blocks->with_room);
}

static void *alloc_from_heap(struct tw_blocks *blocks)
{
	void *block = aligned_alloc(TW_BLOCK_BYTES, TW_BLOCK_BYTES);

	if (block)
		blocks->from_heap[blocks->nr_from_heap++] = block;
	return block;
}

void *tw_blocks_alloc(struct tw_blocks *blocks)
{
	struct tw_region *region;
	size_t word, bit;

	if (!blocks->spare && blocks->nr_from_heap < TW_HEAP_BLOCKS)
		return alloc_from_heap(blocks);
	if (!blocks->spare && list_empty(&blocks->with_room) && !add_region(blocks))
		return NULL;
	if (!blocks->spare)
		make_spare(blocks, list_first_entry(&blocks->with_room, struct tw_region, link));

	region = list_first_entry(&blocks->with_spare, struct tw_region, link);
	word = first_word(region->spare);
	bit = __ffs64(region->spare[word]);
	if (blocks->empty == region)
		blocks->empty = NULL;
	blocks->used++;
	region->nr_used++;
	region->free[word] ^= 1ULL << bit;
	set_spare(blocks, region, word, region->spare[word] ^ 1ULL << bit);
	tw_set_usable(block_at(region, word, bit), TW_BLOCK_BYTES, true);
	return block_at(region, word, bit);
}

static bool free_to_heap(struct tw_blocks *blocks, void *block)
{
	for (unsigned int i = 0; i < blocks->nr_from_heap; i++) {
		if (blocks->from_heap[i] == block) {
			blocks->from_heap[i] = blocks->from_heap[--blocks->nr_from_heap];
			free(block);
			return true;
		}
	}
	return false;
}

void tw_blocks_free(struct tw_blocks *blocks, void *block)
{
	size_t offset = (uintptr_t)block % REGION_BYTES, number = offset / TW_BLOCK_BYTES;
	struct tw_region *region = block - offset;
	u64 bit = 1ULL << number % 64;

	if (free_to_heap(blocks, block))
		return;
	tw_set_usable(block, TW_BLOCK_BYTES, false);
	blocks->used--;
	region->nr_used--;
	region->free[number / 64] |= bit;
	set_spare(blocks, region, number / 64, region->spare[number / 64] | bit);
	if (!region->nr_used && blocks->empty)
		remove_region(blocks, region);
	else if (!region->nr_used)
		blocks->empty = region;

	/* One block has changed sides, so this takes a few rounds at most. */
	while (blocks->spare > blocks->used + TW_SPARE_BLOCKS) {
		if (blocks->empty)
			remove_region(blocks, blocks->empty);
		else
			release_some(blocks,
				     list_last_entry(&blocks->with_spare, struct tw_region, link));
	}
}

void tw_blocks_destroy(struct tw_blocks *blocks)
{
	if (blocks->empty)
		remove_region(blocks, blocks->empty);
}
