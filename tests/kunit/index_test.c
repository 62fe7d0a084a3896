// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "engine/index.c"

#define NR_NODES	5000

struct fixture {
	struct tw_index index;
	struct tw_index_node nodes[NR_NODES];
};

static int set_up(struct kunit *test)
{
	static const u64 key[2] = { 0x9f3c6a1d5b7e2481, 0x1234fedc5678ba90 };
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	tw_index_init(&fixture->index, key);
	test->priv = fixture;
	return 0;
}

static struct tw_index_node **link_of(struct tw_index *index, u64 id)
{
	struct tw_index_node **link = tw_index_bucket(index, id);

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

static void give_block(struct kunit *test, struct tw_index *index)
{
	size_t bytes = TW_INDEX_FAN * sizeof(void *);
	void *block = kunit_kmalloc(test, bytes, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, block);
	tw_index_give_block(index, memset(block, 0xa5, bytes));
}

static void add(struct kunit *test, unsigned int node, u64 id)
{
	struct fixture *fixture = test->priv;
	struct tw_index *index = &fixture->index;

	while (tw_index_needs_block(index))
		give_block(test, index);
	KUNIT_ASSERT_NULL(test, *link_of(index, id));
	tw_index_add(index, link_of(index, id), &fixture->nodes[node], id);
	tw_index_resize(index);
}

static void remove_node(struct kunit *test, unsigned int node)
{
	struct fixture *fixture = test->priv;
	struct tw_index *index = &fixture->index;
	struct tw_index_node **link = link_of(index, fixture->nodes[node].id);
	void *block;

	KUNIT_ASSERT_PTR_EQ(test, *link, &fixture->nodes[node]);
	tw_index_remove(index, link);
	tw_index_resize(index);
	while ((block = tw_index_take_block(index, index->size)))
		kunit_kfree(test, block);
}

static unsigned int longest_chain(const struct tw_index *index)
{
	unsigned int longest = 0;

	for (u32 number = 0; number < index->size; number++)
		longest = max(longest, tw_index_chain_length(tw_index_bucket_at(index, number)));
	return longest;
}

static void patterned_ids_spread_and_memory_comes_back(struct kunit *test)
{
	static const u64 strides[] = { 1, 1000, 1ULL << 20, 1ULL << 32, 1ULL << 51 };
	struct tw_index *index = &((struct fixture *)test->priv)->index;

	for (size_t i = 0; i < ARRAY_SIZE(strides); i++) {
		for (unsigned int node = 0; node < NR_NODES; node++)
			add(test, node, node * strides[i]);
		KUNIT_EXPECT_EQ(test, index->size, NR_NODES / TW_INDEX_LOAD);
		KUNIT_EXPECT_LE(test, longest_chain(index), 16);
		for (unsigned int node = 0; node < NR_NODES; node++)
			remove_node(test, node);
		KUNIT_EXPECT_EQ(test, tw_index_capacity(index), TW_INDEX_MIN_BUCKETS);
	}
}

/* One who knows the key fills two buckets, and waits for shrinking to join them. */
static void shrinking_never_makes_too_long_a_chain(struct kunit *test)
{
	struct tw_index *index = &((struct fixture *)test->priv)->index;
	unsigned int node = 0, crowd = 1000;
	u64 id = 0;

	for (; node < crowd; id++)
		if (tw_index_hash(index, id) % TW_INDEX_MIN_BUCKETS)
			add(test, node++, id);
	for (u32 bucket = 0; bucket <= 256; bucket += 256)
		for (int held = 0; held < TW_INDEX_CHAIN_MAX / 2 + 1; id++)
			if (tw_index_hash(index, id) % 512 ==
			    (bucket ? TW_INDEX_MIN_BUCKETS * 2 : 0)) {
				add(test, node++, id);
				held++;
			}
	while (crowd)
		remove_node(test, --crowd);
	KUNIT_EXPECT_LE(test, longest_chain(index), TW_INDEX_CHAIN_MAX);
	while (node > 1000)
		remove_node(test, --node);
}

/* Far enough for each tier to leave its small array. */
static void buckets_keep_their_contents_as_blocks_come_and_go(struct kunit *test)
{
	struct tw_index *index = &((struct fixture *)test->priv)->index;
	u32 most = small_reach(ROOT) + 2 * TW_INDEX_FAN, marked = 0;
	unsigned int blocks = 0;
	void *block;

	for (; marked < most; blocks++) {
		give_block(test, index);
		for (; marked < tw_index_capacity(index); marked += 32)
			*tw_index_bucket_at(index, marked) = (void *)(unsigned long)marked;
	}
	while (marked) {
		marked -= 32;
		for (; (block = tw_index_take_block(index, marked + 1)); blocks--)
			memset(block, 0x5a, TW_INDEX_FAN * sizeof(void *));
		if (*tw_index_bucket_at(index, marked) != (void *)(unsigned long)marked)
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
