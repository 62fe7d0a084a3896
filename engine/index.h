/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Timers by id: a chained hash table that grows and shrinks a few buckets at a
 * time (linear hashing). The owner locks it and supplies its memory, a block at
 * a time, so that no one caller pays much for its growth.
 */
#ifndef TIMEWHEEL_INDEX_H
#define TIMEWHEEL_INDEX_H

#include "refs.h"

#define TW_INDEX_FAN		((u32)(TW_BLOCK_BYTES / sizeof(u32)))	/* buckets in a block */
#define TW_INDEX_MIN_BUCKETS	64U
/* Buckets are split this many at a time, so that their cache misses overlap. */
#define TW_INDEX_RUN		32U

/*
 * The most chains that are walked side by side, and whether a lookup then starts where its walk
 * ended. Both save time, but cost stack and instructions, which the module's holds cannot spare.
 */
#ifdef __KERNEL__
#define TW_INDEX_ABREAST	TW_INDEX_RUN
#define TW_LOOKUPS_ADVANCE	false
#else
#define TW_INDEX_ABREAST	128U
#define TW_LOOKUPS_ADVANCE	true
#endif

/*
 * Chance never fills a chain (under 10^-10 with 2^31 nodes), so the limit only
 * meets someone who has worked out the key. It bounds every walk.
 */
#define TW_INDEX_CHAIN_MAX	64

/* Nodes. With their timers they then take 8 MB. */
#define TW_INDEX_LARGE		131072

/* It lies this far into what its reference names. */
#define TW_INDEX_NODE_AT	16

struct tw_index_node {
	u64 id;
	u32 next;
	/* A wheel with a lease needs this word for the attempt, and computes hashes anew. */
	union {
		u32 hash;
		u32 attempt;
		u32 lapsed;	/* see tw_timer_lapsed() */
	};
};

struct tw_index {
	u64 key[2];
	u32 count;	/* nodes */
	u32 size;	/* buckets in use */
	u32 mask;	/* size rounded up to a power of two, less one */
	u32 capacity;	/* buckets that there is memory for */
	/* Counts at which it needs a block, needs splitting, and no longer needs merging. */
	u32 full, crowded, dense;
	bool keeps_attempts;	/* in place of hashes; set only while it is empty */
	struct tw_directory segments;	/* the small one below, or else blocks */
	u32 small_segment[TW_INDEX_MIN_BUCKETS];
};

void tw_index_init(struct tw_index *index, const u64 key[2]);
void tw_index_give_block(struct tw_index *index, void *block);
void *tw_index_take_block(struct tw_index *index, u32 kept);
void tw_index_resize(struct tw_index *index, const struct tw_refs *refs);

static __always_inline struct tw_index_node *tw_index_node_at(const struct tw_refs *refs, u32 ref)
{
	return tw_deref(refs, ref) + TW_INDEX_NODE_AT;
}

/* Keyed, as users choose the ids. docs/performance.md says why not hsiphash. */
static inline u32 tw_index_hash(const struct tw_index *index, u64 id)
{
	u64 mixed = id * index->key[0] + index->key[1];

	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	mixed = (mixed ^ (mixed >> 32)) * GOLDEN_RATIO_64;
	return mixed >> 32;
}

static inline u32 *tw_index_bucket_at(const struct tw_index *index, u32 number)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return (u32 *)index->segments.words[number / TW_INDEX_FAN] + number % TW_INDEX_FAN;
}

/* Stays right for @hash until the index is resized, or gets or loses a block. */
static __always_inline u32 *tw_index_bucket(const struct tw_index *index, u32 hash)
{
	u32 number = hash & index->mask, unsplit = hash & (index->mask / 2);

	return tw_index_bucket_at(index, number < index->size ? number : unsplit);
}

/* Where the search for an id starts: at its bucket, or further along the chain. */
struct tw_lookup {
	u32 *link;
	u32 hash;
	u32 passed;	/* nodes before that */
};

static __always_inline struct tw_lookup tw_index_look_up(const struct tw_index *index, u64 id)
{
	u32 hash = tw_index_hash(index, id);

	return (struct tw_lookup){ tw_index_bucket(index, hash), hash };
}

static __always_inline u32 tw_index_hash_of(const struct tw_index *index,
					    const struct tw_index_node *node)
{
	return index->keeps_attempts ? tw_index_hash(index, node->id) : node->hash;
}

/* The link that holds @ref, which is in the index under @hash. */
static __always_inline u32 *tw_index_link_to(const struct tw_index *index,
					     const struct tw_refs *refs, u32 ref, u32 hash)
{
	u32 *link = tw_index_bucket(index, hash);

	while (*link != ref)
		link = &tw_index_node_at(refs, *link)->next;
	return link;
}

static inline unsigned int tw_index_chain_length(const struct tw_refs *refs, u32 ref)
{
	unsigned int length = 0;

	for (; ref; ref = tw_index_node_at(refs, ref)->next)
		length++;
	return length;
}

/* @link is the empty one at the end of the chain for @id. */
static inline void tw_index_add(struct tw_index *index, u32 *link, struct tw_index_node *node,
				u32 ref, u64 id, u32 hash)
{
	*node = (struct tw_index_node){ id, TW_NONE, .hash = hash };
	*link = ref;
	index->count++;
}

static inline void tw_index_remove(struct tw_index *index, u32 *link,
				   const struct tw_index_node *node)
{
	*link = node->next;
	index->count--;
}

/* Whether its nodes outgrow the caches by so much that prefetching them pays. */
static inline bool tw_index_is_large(const struct tw_index *index)
{
	return index->count > TW_INDEX_LARGE;
}

static inline bool tw_index_is_crowded(const struct tw_index *index)
{
	return index->count >= index->crowded;
}

static inline bool tw_index_is_sparse(const struct tw_index *index)
{
	return index->count < index->dense;
}

/* If so, tw_index_give_block() must come before the next tw_index_add(). */
static inline bool tw_index_needs_block(const struct tw_index *index)
{
	return index->count >= index->full;
}

#endif
