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

/* The chain of a bucket that is being split, and the last links of the two that it becomes. */
struct fork {
	u32 *ends[2];
	u32 ref;
};

static __always_inline void begin_fork(struct fork *fork, u32 *low, u32 *high)
{
	*fork = (struct fork){ { low, high }, *low };
}

/* Gives the next node to one side, by the bit @top of its hash. */
static __always_inline void step_fork(const struct tw_index *index, const struct tw_refs *refs,
				      struct fork *fork, u32 top, bool rehash)
{
	struct tw_index_node *node = tw_index_node_at(refs, fork->ref);
	bool is_high = (rehash ? tw_index_hash(index, node->id) : node->hash) & top;

	*fork->ends[is_high] = fork->ref;
	fork->ends[is_high] = &node->next;
	fork->ref = node->next;
}

static __always_inline void end_fork(const struct fork *fork)
{
	*fork->ends[false] = TW_NONE;
	*fork->ends[true] = TW_NONE;
}

/* Shares the nodes of @low with the new bucket @high. */
static __always_inline void split(const struct tw_index *index, const struct tw_refs *refs,
				  u32 *low, u32 *high, u32 top, bool rehash)
{
	struct fork fork;

	for (begin_fork(&fork, low, high); fork.ref;)
		step_fork(index, refs, &fork, top, rehash);
	end_fork(&fork);
}

/* The same for @count buckets side by side, so that the misses of each step overlap. */
static noinline void split_abreast(const struct tw_index *index, const struct tw_refs *refs,
				   u32 *low, u32 *high, u32 top, size_t count)
{
	struct fork forks[TW_INDEX_ABREAST], *open[TW_INDEX_ABREAST];
	size_t i, walking, kept = 0;

	for (i = 0; i < count; i++) {
		begin_fork(&forks[i], &low[i], &high[i]);
		open[kept] = &forks[i];
		kept += !!forks[i].ref;
	}
	while ((walking = kept)) {
		for (i = 0; i < walking; i++)
			prefetch(&tw_index_node_at(refs, open[i]->ref)->next);
		for (i = 0, kept = 0; i < walking; i++) {
			struct fork *fork = open[i];

			step_fork(index, refs, fork, top, index->keeps_attempts);
			open[kept] = fork;
			kept += !!fork->ref;
		}
	}
	for (i = 0; i < count; i++)
		end_fork(&forks[i]);
}

/* The runs that are overdue, as far as they can be split together. */
static u32 buckets_to_split(const struct tw_index *index, u32 top)
{
	u32 most = min(top, TW_INDEX_ABREAST), runs = 1;

	if (TW_INDEX_ABREAST > TW_INDEX_RUN)
		runs += (index->count - index->crowded) / load(TW_INDEX_RUN);
	return min(runs * TW_INDEX_RUN - index->size % TW_INDEX_RUN, most - index->size % most);
}

/* Opens some buckets, each for half the nodes of the one without its top bit. */
static void split_runs(struct tw_index *index, const struct tw_refs *refs)
{
	u32 top = 1U << __fls(index->size), count = buckets_to_split(index, top), i;
	u32 *low = tw_index_bucket_at(index, index->size - top);
	u32 *high = tw_index_bucket_at(index, index->size);

	if (tw_index_is_large(index)) {
		split_abreast(index, refs, low, high, top, count);
	} else {
		for (i = 0; i < count && index->keeps_attempts; i++)
			split(index, refs, &low[i], &high[i], top, true);
		for (; i < count; i++)
			split(index, refs, &low[i], &high[i], top, false);
	}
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
		split_runs(index, refs);
		set_thresholds(index);
	}
	while (merged && tw_index_is_sparse(index) && index->size + MERGES_AT_ONCE > before) {
		merged = merge_run(index, refs);
		set_thresholds(index);
	}
}
