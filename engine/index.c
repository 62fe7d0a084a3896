// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Growing and shrinking the index. rhashtable would not do: its buckets are
 * charged to no cgroup, and it rehashes in a worker that the user does not pay.
 */
#include "index.h"

/* Enough to keep up with a chunk of requests, each of which may ask for two. */
#define RESIZE_STEPS	80

enum tier { ROOT, DIRECTORY, SEGMENT };

/* The buckets that one pointer in a tier stands for. */
static u32 span(enum tier tier)
{
	return 1U << (SEGMENT - tier) * TW_INDEX_FAN_BITS;
}

/* The buckets that a tier reaches with its small array, and with a block. */
static u32 small_reach(enum tier tier)
{
	return span(tier) * (tier == SEGMENT ? TW_INDEX_MIN_BUCKETS : TW_INDEX_SMALL_FAN);
}

static u32 block_reach(enum tier tier)
{
	return span(tier) << TW_INDEX_FAN_BITS;
}

static void **small_array(struct tw_index *index, enum tier tier)
{
	return tier == SEGMENT ? (void **)index->small_segment : index->small_arrays[tier];
}

/* The pointer to the array in @tier that leads to bucket @number. */
static void **link_to_array(struct tw_index *index, enum tier tier, u32 number)
{
	void **link = &index->root;
	enum tier above;

	for (above = ROOT; above < tier; above++)
		link = (void **)*link + number / span(above) % TW_INDEX_FAN;
	return link;
}

void tw_index_init(struct tw_index *index, const u64 key[2])
{
	enum tier tier;

	memset(index, 0, sizeof(*index));
	index->key[0] = key[0] | 1;
	index->key[1] = key[1];
	index->size = TW_INDEX_MIN_BUCKETS;
	index->mask = TW_INDEX_MIN_BUCKETS - 1;
	for (tier = ROOT; tier <= SEGMENT; tier++) {
		*link_to_array(index, tier, 0) = small_array(index, tier);
		index->reach[tier] = small_reach(tier);
	}
}

/* Extends the outermost tier that is full. @block need not be zeroed. */
void tw_index_give_block(struct tw_index *index, void *block)
{
	u32 capacity = tw_index_capacity(index);
	enum tier tier = ROOT;
	void **link;

	while (index->reach[tier] > capacity)
		tier++;
	link = link_to_array(index, tier, capacity);
	if (capacity == small_reach(tier)) {
		memcpy(block, *link, capacity / span(tier) * sizeof(void *));
		index->reach[tier] = 0;
	}
	index->reach[tier] += block_reach(tier);
	*link = block;
}

/* Takes back a block that the first @kept buckets can do without, or returns NULL. */
void *tw_index_take_block(struct tw_index *index, u32 kept)
{
	enum tier tier;

	for (tier = ROOT; tier <= SEGMENT; tier++) {
		u32 reach = index->reach[tier];
		u32 less = reach > block_reach(tier) ? reach - block_reach(tier) :
						       small_reach(tier);
		void **link, *block;

		if (less == reach || less < kept ||
		    (tier < SEGMENT && less < index->reach[tier + 1]))
			continue;
		link = link_to_array(index, tier, less);
		block = *link;
		if (less == small_reach(tier))
			*link = memcpy(small_array(index, tier), block,
				       less / span(tier) * sizeof(void *));
		index->reach[tier] = less;
		return block;
	}
	return NULL;
}

/* Opens one more bucket, for half the nodes of the one without its top bit. */
static void split(struct tw_index *index)
{
	u32 number = index->size++, top = 1U << __fls(number);
	struct tw_index_node **low = tw_index_bucket_at(index, number - top);
	struct tw_index_node **high = tw_index_bucket_at(index, number);
	struct tw_index_node *node;

	index->mask = 2 * top - 1;
	for (node = *low; node; node = node->next) {
		if (tw_index_hash(index, node->id) & top) {
			*high = node;
			high = &node->next;
		} else {
			*low = node;
			low = &node->next;
		}
	}
	*low = NULL;
	*high = NULL;
}

/* Undoes the last split, unless that would make too long a chain. */
static bool merge(struct tw_index *index)
{
	u32 number = index->size - 1, top = 1U << __fls(number);
	struct tw_index_node **high = tw_index_bucket_at(index, number);

	if (*high) {
		struct tw_index_node **low = tw_index_bucket_at(index, number - top);
		unsigned int length = tw_index_chain_length(high);

		for (; *low; low = &(*low)->next)
			length++;
		if (length > TW_INDEX_CHAIN_MAX)
			return false;
		*low = *high;
	}
	index->size = number;
	if (number == top)
		index->mask = top - 1;
	return true;
}

/* Does a bounded amount of the resizing that the count of nodes calls for. */
void tw_index_resize(struct tw_index *index)
{
	int steps = RESIZE_STEPS;

	while (tw_index_is_crowded(index) && steps-- > 0)
		split(index);
	while (tw_index_is_sparse(index) && steps-- > 0)
		if (!merge(index))
			break;
}
