// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Growing and shrinking the index. rhashtable would not do: its buckets are
 * charged to no cgroup, and it rehashes in a worker that the user does not pay.
 */
#include "index.h"

/* Enough to keep up with a chunk of requests, each of which may ask for two. */
#define RESIZE_STEPS	80

void tw_index_init(struct tw_index *index, const u64 key[2])
{
	unsigned int bit;

	memset(index, 0, sizeof(*index));
	index->key[0] = key[0] | 1;
	index->key[1] = key[1];
	index->size = TW_INDEX_MIN_BUCKETS;
	index->mask = TW_INDEX_MIN_BUCKETS - 1;
	index->capacity = TW_INDEX_MIN_BUCKETS;
	for (bit = 0; bit < TW_INDEX_MIN_BITS; bit++)
		index->levels[bit].buckets = index->first_buckets;
}

/* @memory is tw_index_level_bytes() long, and need not be zeroed. */
void tw_index_give_level(struct tw_index *index, void *memory)
{
	index->levels[__fls(index->capacity)] = (struct tw_index_level){ memory, index->capacity };
	index->capacity *= 2;
}

/* Takes back the last level given, or returns NULL if none is left. */
void *tw_index_take_level(struct tw_index *index)
{
	if (index->capacity == TW_INDEX_MIN_BUCKETS)
		return NULL;
	index->capacity /= 2;
	return index->levels[__fls(index->capacity)].buckets;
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
