/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Timers by id: a chained hash table that grows and shrinks one bucket at a
 * time (linear hashing). The owner locks it and supplies its memory, a block at
 * a time, so that no one caller pays much for its growth.
 */
#ifndef TIMEWHEEL_INDEX_H
#define TIMEWHEEL_INDEX_H

#include "base.h"

#define TW_INDEX_FAN_BITS	9	/* that many pointers fit a block */
#define TW_INDEX_FAN		((u32)BIT(TW_INDEX_FAN_BITS))
#define TW_INDEX_SMALL_FAN	8
#define TW_INDEX_MIN_BUCKETS	64U
#define TW_INDEX_MAX_BUCKETS	((u32)BIT(3 * TW_INDEX_FAN_BITS))
#define TW_INDEX_LOAD		2	/* nodes for each bucket before it grows */

/*
 * Chance never fills a chain (under 10^-10 with 2^31 nodes), so the limit only
 * meets someone who has worked out the key. It bounds every walk.
 */
#define TW_INDEX_CHAIN_MAX	64

struct tw_index_node {
	struct tw_index_node *next;
	u64 id;
};

/*
 * The root points to directories, those to segments, and those hold the buckets.
 * Each of the three tiers starts as a small array in here, and goes on in blocks.
 */
struct tw_index {
	u64 key[2];
	u32 count;	/* nodes */
	u32 size;	/* buckets in use */
	u32 mask;	/* size rounded up to a power of two, less one */
	u32 reach[3];	/* buckets that each tier has memory for */
	void *root;
	void *small_arrays[2][TW_INDEX_SMALL_FAN];
	struct tw_index_node *small_segment[TW_INDEX_MIN_BUCKETS];
};

void tw_index_init(struct tw_index *index, const u64 key[2]);
void tw_index_give_block(struct tw_index *index, void *block);
void *tw_index_take_block(struct tw_index *index, u32 kept);
void tw_index_resize(struct tw_index *index);

static inline u32 tw_index_capacity(const struct tw_index *index)
{
	return index->reach[2];
}

/* Keyed, as users choose the ids. docs/performance.md says why not hsiphash. */
static inline u32 tw_index_hash(const struct tw_index *index, u64 id)
{
	u64 mixed = id * index->key[0] + index->key[1];

	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	return mixed >> 32;
}

static inline struct tw_index_node **tw_index_bucket_at(const struct tw_index *index, u32 number)
{
	void **directory = ((void **)index->root)[number >> 2 * TW_INDEX_FAN_BITS];
	struct tw_index_node **segment = directory[(number >> TW_INDEX_FAN_BITS) % TW_INDEX_FAN];

	return &segment[number % TW_INDEX_FAN];
}

/* Stays right for @id until the index is resized, or gets or loses a block. */
static inline struct tw_index_node **tw_index_bucket(const struct tw_index *index, u64 id)
{
	u32 number = tw_index_hash(index, id) & index->mask;

	if (number >= index->size)
		number &= index->mask >> 1;
	return tw_index_bucket_at(index, number);
}

/* The link that points to @node, which is in the index. */
static inline struct tw_index_node **tw_index_link_to(const struct tw_index *index,
						      const struct tw_index_node *node)
{
	struct tw_index_node **link = tw_index_bucket(index, node->id);

	while (*link != node)
		link = &(*link)->next;
	return link;
}

static inline unsigned int tw_index_chain_length(struct tw_index_node *const *bucket)
{
	const struct tw_index_node *node;
	unsigned int length = 0;

	for (node = *bucket; node; node = node->next)
		length++;
	return length;
}

/* @link is the empty one at the end of the chain for @id. */
static inline void tw_index_add(struct tw_index *index, struct tw_index_node **link,
				struct tw_index_node *node, u64 id)
{
	node->id = id;
	node->next = NULL;
	*link = node;
	index->count++;
}

static inline void tw_index_remove(struct tw_index *index, struct tw_index_node **link)
{
	*link = (*link)->next;
	index->count--;
}

static inline bool tw_index_is_crowded(const struct tw_index *index)
{
	return index->count > TW_INDEX_LOAD * index->size &&
	       index->size < tw_index_capacity(index);
}

static inline bool tw_index_is_sparse(const struct tw_index *index)
{
	return index->count < index->size / 2 && index->size > TW_INDEX_MIN_BUCKETS;
}

/* If so, tw_index_give_block() must come before the next tw_index_add(). */
static inline bool tw_index_needs_block(const struct tw_index *index)
{
	return index->count >= TW_INDEX_LOAD * tw_index_capacity(index) &&
	       tw_index_capacity(index) < TW_INDEX_MAX_BUCKETS;
}

#endif
