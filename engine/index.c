// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Growing and shrinking the index. rhashtable would not do: its buckets are
 * charged to no cgroup, and it rehashes in a worker that the user does not pay.
 */
#include "index.h"

/* Enough to keep up with a chunk of 32 cancels. One run of splits does for as many sets. */
#define MERGES_AT_ONCE	(5 * TW_INDEX_RUN)

/* The nodes that @buckets hold before they grow. */
static u32 load(u32 buckets)
{
	return buckets + buckets / 2;
}

static void set_thresholds(struct tw_index *index)
{
	index->full = load(index->capacity + TW_INDEX_RUN);
	index->crowded = index->size < index->capacity ? load(index->size + TW_INDEX_RUN) : U32_MAX;
	index->dense = index->size > TW_INDEX_MIN_BUCKETS ? index->size / 4 : 0;
}

void tw_index_init(struct tw_index *index, const u64 key[2])
{
	memset(index, 0, sizeof(*index));
	index->key[0] = key[0] | 1;
	index->key[1] = key[1];
	index->size = TW_INDEX_MIN_BUCKETS;
	index->mask = TW_INDEX_MIN_BUCKETS - 1;
	index->capacity = TW_INDEX_MIN_BUCKETS;
	tw_directory_init(&index->segments);
	tw_directory_append(&index->segments, (unsigned long)index->small_segment);
	set_thresholds(index);
}

/* Its directory must have no need. @block need not be zeroed. */
void tw_index_give_block(struct tw_index *index, void *block)
{
	if (index->capacity == TW_INDEX_MIN_BUCKETS) {
		memcpy(block, index->small_segment, sizeof(index->small_segment));
		index->segments.size = 0;
	}
	tw_directory_append(&index->segments, (unsigned long)block);
	index->capacity = index->segments.size * TW_INDEX_FAN;
	set_thresholds(index);
}

/* Takes back a block that the first @kept buckets can do without, or returns NULL. */
void *tw_index_take_block(struct tw_index *index, u32 kept)
{
	u32 last = index->segments.size - 1, less = last * TW_INDEX_FAN ?: TW_INDEX_MIN_BUCKETS;
	void *block = tw_index_bucket_at(index, last * TW_INDEX_FAN);

	if (less == index->capacity || less < kept)
		return NULL;
	if (last) {
		index->segments.size = last;
	} else {
		memcpy(index->small_segment, block, sizeof(index->small_segment));
		tw_directory_set(&index->segments, 0, (unsigned long)index->small_segment);
	}
	index->capacity = less;
	set_thresholds(index);
	return block;
}

/* Shares the nodes of @low with the new bucket @high, by the bit @top of their hashes. */
static __always_inline void split(const struct tw_index *index, const struct tw_refs *refs,
				  u32 *low, u32 *high, u32 top, bool rehash)
{
	u32 *ends[2] = { low, high }, ref;
	struct tw_index_node *node;

	for (ref = *low; ref; ref = node->next) {
		bool is_high;

		node = tw_index_node_at(refs, ref);
		is_high = (rehash ? tw_index_hash(index, node->id) : node->hash) & top;
		*ends[is_high] = ref;
		ends[is_high] = &node->next;
	}
	*ends[false] = TW_NONE;
	*ends[true] = TW_NONE;
}

/* Walks the chains side by side, so that the misses of each step overlap. */
static noinline void prefetch_chains(const struct tw_refs *refs, const u32 *buckets, u32 count)
{
	const u32 *links[TW_INDEX_RUN];
	u32 i, kept;

	for (i = 0; i < count; i++)
		links[i] = &buckets[i];
	for (; count; count = kept) {
		for (i = 0, kept = 0; i < count; i++) {
			u32 ref = *links[i];

			links[kept] = &tw_index_node_at(refs, ref)->next;
			prefetch(links[kept]);
			kept += !!ref;
		}
	}
}

/* Opens a run of buckets, each for half the nodes of the one without its top bit. */
static void split_run(struct tw_index *index, const struct tw_refs *refs)
{
	u32 top = 1U << __fls(index->size), count = TW_INDEX_RUN - index->size % TW_INDEX_RUN, i;
	u32 *low = tw_index_bucket_at(index, index->size - top);
	u32 *high = tw_index_bucket_at(index, index->size);

	if (tw_index_is_large(index))
		prefetch_chains(refs, low, count);
	for (i = 0; i < count && index->keeps_attempts; i++)
		split(index, refs, &low[i], &high[i], top, true);
	for (; i < count; i++)
		split(index, refs, &low[i], &high[i], top, false);
	index->size += count;
	index->mask = 2 * top - 1;
}

/* Puts the chain from @high after that of @low, unless that would make too long a one. */
static bool merge(const struct tw_refs *refs, u32 *low, u32 high)
{
	unsigned int length = *low ? tw_index_chain_length(refs, high) : 0;

	for (; *low; low = &tw_index_node_at(refs, *low)->next)
		length++;
	if (length > TW_INDEX_CHAIN_MAX)
		return false;
	*low = high;
	return true;
}

/* Undoes the last run of splits. Returns false if a part of it has to stay. */
static bool merge_run(struct tw_index *index, const struct tw_refs *refs)
{
	u32 first = (index->size - 1) / TW_INDEX_RUN * TW_INDEX_RUN, top = 1U << __fls(first);
	u32 *low = tw_index_bucket_at(index, first - top), *high = tw_index_bucket_at(index, first);
	u32 left = index->size - first;

	while (left && (!high[left - 1] || merge(refs, &low[left - 1], high[left - 1])))
		left--;
	index->size = first + left;
	if (index->size == top)
		index->mask = top - 1;
	return !left;
}

/* Does a bounded amount of the resizing that the count of nodes calls for. */
void tw_index_resize(struct tw_index *index, const struct tw_refs *refs)
{
	u32 before = index->size;
	bool merged = true;

	if (tw_index_is_crowded(index)) {
		split_run(index, refs);
		set_thresholds(index);
	}
	while (merged && tw_index_is_sparse(index) && index->size + MERGES_AT_ONCE > before) {
		merged = merge_run(index, refs);
		set_thresholds(index);
	}
}
