// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "array_refs.h"
#include "engine/index.c"

#define NR_NODES	5000

struct fixture {
	struct tw_index index;
	struct tw_refs *refs;
	struct {
		char owners[TW_INDEX_NODE_AT];
		struct tw_index_node node;
	} holders[NR_NODES];
};

static int set_up(struct kunit *test)
{
	static const u64 key[2] = { 0x9f3c6a1d5b7e2481, 0x1234fedc5678ba90 };
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	tw_index_init(&fixture->index, key);
	fixture->refs = refs_to_array(test, fixture->holders, NR_NODES, sizeof(*fixture->holders));
	test->priv = fixture;
	return 0;
}

static u32 *link_of(struct fixture *fixture, u64 id)
{
	u32 *link = tw_index_look_up(&fixture->index, id).link;

	while (*link && tw_index_node_at(fixture->refs, *link)->id != id)
		link = &tw_index_node_at(fixture->refs, *link)->next;
	return link;
}

static void *dirty_memory(struct kunit *test, size_t bytes)
{
	void *memory = kunit_kmalloc(test, bytes, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memset(memory, 0xa5, bytes);
}

static void give_block(struct kunit *test, struct tw_index *index)
{
	size_t need = tw_directory_need(&index->segments);

	if (need)
		tw_directory_give(&index->segments, dirty_memory(test, need));
	tw_directory_catch_up(&index->segments);
	tw_index_give_block(index, dirty_memory(test, TW_BLOCK_BYTES));
}

static void add(struct kunit *test, unsigned int number, u64 id)
{
	struct fixture *fixture = test->priv;
	struct tw_index_node *node = &fixture->holders[number].node;
	struct tw_index *index = &fixture->index;

	while (tw_index_needs_block(index))
		give_block(test, index);
	KUNIT_ASSERT_EQ(test, *link_of(fixture, id), TW_NONE);
	tw_index_add(index, link_of(fixture, id), node, number + 1, id, tw_index_hash(index, id));
	if (index->keeps_attempts)
		node->attempt = 0;
	tw_index_resize(index, fixture->refs);
}

static void remove_node(struct kunit *test, unsigned int number)
{
	struct fixture *fixture = test->priv;
	struct tw_index_node *node = &fixture->holders[number].node;
	struct tw_index *index = &fixture->index;
	u32 *link = link_of(fixture, node->id);
	void *block;

	KUNIT_ASSERT_EQ(test, *link, number + 1);
	tw_index_remove(index, link, node);
	tw_index_resize(index, fixture->refs);
	while ((block = tw_index_take_block(index, index->size)))
		kunit_kfree(test, block);
}

static unsigned int longest_chain(const struct fixture *fixture)
{
	const struct tw_index *index = &fixture->index;
	unsigned int longest = 0;

	for (u32 number = 0; number < index->size; number++)
		longest = max(longest, tw_index_chain_length(fixture->refs,
							     *tw_index_bucket_at(index, number)));
	return longest;
}

static void patterned_ids_spread_and_memory_comes_back(struct kunit *test)
{
	static const u64 strides[] = { 1, 1000, 1ULL << 20, 1ULL << 32, 1ULL << 51 };
	struct tw_index *index = &((struct fixture *)test->priv)->index;

	for (size_t i = 0; i < ARRAY_SIZE(strides); i++) {
		index->keeps_attempts = i % 2;
		for (unsigned int node = 0; node < NR_NODES; node++)
			add(test, node, node * strides[i]);
		KUNIT_EXPECT_EQ(test, index->size, NR_NODES * 2 / 3 / TW_INDEX_RUN * TW_INDEX_RUN);
		KUNIT_EXPECT_LE(test, longest_chain(test->priv), 16);
		for (unsigned int node = 0; node < NR_NODES; node++)
			remove_node(test, node);
		KUNIT_EXPECT_EQ(test, index->capacity, TW_INDEX_MIN_BUCKETS);
	}
}

/* One who knows the key fills two buckets, and waits for shrinking to join them. */
static void shrinking_never_makes_too_long_a_chain(struct kunit *test)
{
	struct tw_index *index = &((struct fixture *)test->priv)->index;
	unsigned int node = 0, crowd = 2000;
	u64 id = 0;

	for (; node < crowd; id++)
		if (tw_index_hash(index, id) % TW_INDEX_MIN_BUCKETS)
			add(test, node++, id);
	for (u32 bucket = 0; bucket <= 512; bucket += 512)
		for (int held = 0; held < TW_INDEX_CHAIN_MAX / 2 + 1; id++)
			if (tw_index_hash(index, id) % 2048 == bucket) {
				add(test, node++, id);
				held++;
			}
	while (crowd)
		remove_node(test, --crowd);
	KUNIT_EXPECT_EQ(test, index->size, 513);
	KUNIT_EXPECT_LE(test, longest_chain(test->priv), TW_INDEX_CHAIN_MAX);
	for (; crowd < 2000; id++)
		add(test, crowd++, id);
	while (node)
		remove_node(test, --node);
}

/* Far enough for the table of blocks to leave its small array. */
static void buckets_keep_their_contents_as_blocks_come_and_go(struct kunit *test)
{
	struct tw_index *index = &((struct fixture *)test->priv)->index;
	u32 most = 2 * TW_DIRECTORY_SMALL * TW_INDEX_FAN, marked = 0;
	unsigned int blocks = 0;
	void *block;

	for (; marked < most; blocks++) {
		give_block(test, index);
		for (; marked < index->capacity; marked += 32)
			*tw_index_bucket_at(index, marked) = marked;
	}
	while (marked) {
		marked -= 32;
		for (; (block = tw_index_take_block(index, marked + 1)); blocks--)
			memset(block, 0x5a, TW_BLOCK_BYTES);
		if (*tw_index_bucket_at(index, marked) != marked)
			KUNIT_ASSERT_TRUE_MSG(test, false, "bucket %u changed", marked);
	}
	KUNIT_EXPECT_EQ(test, blocks, 0);
}

static struct kunit_case index_cases[] = {
	KUNIT_CASE(patterned_ids_spread_and_memory_comes_back),
	KUNIT_CASE(shrinking_never_makes_too_long_a_chain),
	KUNIT_CASE(buckets_keep_their_contents_as_blocks_come_and_go),
	{}
};

static struct kunit_suite index_suite = {
	.name = "timewheel-index",
	.init = set_up,
	.test_cases = index_cases,
};

kunit_test_suite(index_suite);
