/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Timers by id: a chained hash table that grows and shrinks one bucket at a
 * time (linear hashing). The owner locks it and supplies its memory.
 */
#ifndef TIMEWHEEL_INDEX_H
#define TIMEWHEEL_INDEX_H

#include "base.h"

#define TW_INDEX_MIN_BITS	6
#define TW_INDEX_MAX_BITS	28	/* the last level is 1 GiB, within kvmalloc's reach */
#define TW_INDEX_MIN_BUCKETS ((u32)BIT(TW_INDEX_MIN_BITS))
#define TW_INDEX_LOAD	2	/* nodes for each bucket before it grows */

/*
 * Chance never fills a chain (under 10^-26 with 2^31 nodes), so the limit only
 * meets someone who has worked out the key. It bounds every walk.
 */
#define TW_INDEX_CHAIN_MAX	64

struct tw_index_node {
	struct tw_index_node *next;
	u64 id;
};

/* The buckets whose numbers have the same highest bit. They never move. */
struct tw_index_level {
	struct tw_index_node **buckets;
	u32 first;
};

struct tw_index {
	u64 key[2];
	u32 count;	/* nodes */
	u32 size;	/* buckets in use */
	u32 mask;	/* size rounded up to a power of two, less one */
	u32 capacity;	/* buckets that have memory; a power of two */
	struct tw_index_level levels[TW_INDEX_MAX_BITS];
	struct tw_index_node *first_buckets[TW_INDEX_MIN_BUCKETS];
};

void tw_index_init(struct tw_index *index, const u64 key[2]);
void tw_index_give_level(struct tw_index *index, void *memory);
void *tw_index_take_level(struct tw_index *index);
void tw_index_resize(struct tw_index *index);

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
	const struct tw_index_level *level = &index->levels[__fls(number | 1)];

	return &level->buckets[number - level->first];
}

/* Stays right for @id until the next tw_index_resize(). */
static inline struct tw_index_node **tw_index_bucket(const struct tw_index *index, u64 id)
{
	u32 number = tw_index_hash(index, id) & index->mask;

	if (number >= index->size)
		number &= index->mask >> 1;
	return tw_index_bucket_at(index, number);
}

/* The link that points to @id, or the empty one at the end of the chain. */
static inline struct tw_index_node **tw_index_find(struct tw_index_node **link, u64 id)
{
	while (*link && (*link)->id != id)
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

/* @link is the empty one that tw_index_find() returned. */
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
	return index->count > TW_INDEX_LOAD * index->size && index->size < index->capacity;
}

static inline bool tw_index_is_sparse(const struct tw_index *index)
{
	return index->count < index->size / 2 && index->size > TW_INDEX_MIN_BUCKETS;
}

/* If so, tw_index_give_level() must come before the next tw_index_add(). */
static inline bool tw_index_needs_level(const struct tw_index *index)
{
	return index->count >= TW_INDEX_LOAD * index->capacity &&
	       index->capacity < 1U << TW_INDEX_MAX_BITS;
}

static inline bool tw_index_has_spare_level(const struct tw_index *index)
{
	return index->capacity > TW_INDEX_MIN_BUCKETS &&
	       index->size <= index->capacity / 2 && index->count < index->capacity / 2;
}

/* The size of the level to give next, and of the one just taken. */
static inline size_t tw_index_level_bytes(const struct tw_index *index)
{
	return index->capacity * sizeof(struct tw_index_node *);
}

#endif
