/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Timers by id: a chained hash table that grows and shrinks one bucket at a
 * time (linear hashing). The owner locks it and supplies its memory.
 */
#ifndef TIMEWHEEL_INDEX_H
#define TIMEWHEEL_INDEX_H

#include <linux/bitops.h>
#include <linux/hash.h>
#include <linux/types.h>

#define INDEX_MIN_BITS	6
#define INDEX_MAX_BITS	28	/* the last level is 1 GiB, within kvmalloc's reach */
#define INDEX_MIN_BUCKETS ((u32)BIT(INDEX_MIN_BITS))
#define INDEX_LOAD	2	/* nodes for each bucket before it grows */

/*
 * Chance never fills a chain (under 10^-26 with 2^31 nodes), so the limit only
 * meets someone who has worked out the key. It bounds every walk.
 */
#define INDEX_CHAIN_MAX	64

struct index_node {
	struct index_node *next;
	u64 id;
};

/* The buckets whose numbers have the same highest bit. They never move. */
struct index_level {
	struct index_node **buckets;
	u32 first;
};

struct index {
	u64 key[2];
	u32 count;	/* nodes */
	u32 size;	/* buckets in use */
	u32 mask;	/* size rounded up to a power of two, less one */
	u32 capacity;	/* buckets that have memory; a power of two */
	struct index_level levels[INDEX_MAX_BITS];
	struct index_node *first_buckets[INDEX_MIN_BUCKETS];
};

void index_init(struct index *index, const u64 key[2]);
void index_give_level(struct index *index, void *memory);
void *index_take_level(struct index *index);
void index_resize(struct index *index);

/* Keyed, as users choose the ids. docs/performance.md says why not hsiphash. */
static inline u32 index_hash(const struct index *index, u64 id)
{
	u64 mixed = id * index->key[0] + index->key[1];

	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	return mixed >> 32;
}

static inline struct index_node **index_bucket_at(const struct index *index, u32 number)
{
	const struct index_level *level = &index->levels[__fls(number | 1)];

	return &level->buckets[number - level->first];
}

/* Stays right for @id until the next index_resize(). */
static inline struct index_node **index_bucket(const struct index *index, u64 id)
{
	u32 number = index_hash(index, id) & index->mask;

	return index_bucket_at(index, number < index->size ? number : number & (index->mask >> 1));
}

/* The link that points to @id, or the empty one at the end of the chain. */
static inline struct index_node **index_find(struct index_node **link, u64 id)
{
	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

static inline unsigned int index_chain_length(struct index_node *const *bucket)
{
	const struct index_node *node;
	unsigned int length = 0;

	for (node = *bucket; node; node = node->next)
		length++;
	return length;
}

/* @link is the empty one that index_find() returned. */
static inline void index_add(struct index *index, struct index_node **link,
			     struct index_node *node, u64 id)
{
	node->id = id;
	node->next = NULL;
	*link = node;
	index->count++;
}

static inline void index_remove(struct index *index, struct index_node **link)
{
	*link = (*link)->next;
	index->count--;
}

static inline bool index_is_crowded(const struct index *index)
{
	return index->count > INDEX_LOAD * index->size && index->size < index->capacity;
}

static inline bool index_is_sparse(const struct index *index)
{
	return index->count < index->size / 2 && index->size > INDEX_MIN_BUCKETS;
}

/* If so, index_give_level() must come before the next index_add(). */
static inline bool index_needs_level(const struct index *index)
{
	return index->count >= INDEX_LOAD * index->capacity &&
	       index->capacity < 1U << INDEX_MAX_BITS;
}

static inline bool index_has_spare_level(const struct index *index)
{
	return index->capacity > INDEX_MIN_BUCKETS &&
	       index->size <= index->capacity / 2 && index->count < index->capacity / 2;
}

/* The size of the level to give next, and of the one just taken. */
static inline size_t index_level_bytes(const struct index *index)
{
	return index->capacity * sizeof(struct index_node *);
}

#endif
