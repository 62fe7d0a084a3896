// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/slab.h>

#include "engine/pool.c"

/* More than 64 to a block, and few enough blocks for the small table. */
#define OBJECT_BYTES	56
#define NR_WORDS	(OBJECT_BYTES / 8)
#define NR_OBJECTS	400

struct fixture {
	struct tw_pool pool;
	struct tw_refs refs;
	unsigned int blocks;
	u64 *objects[NR_OBJECTS];
};

static int set_up(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!fixture)
		return -ENOMEM;
	test->priv = fixture;
	tw_pool_init(&fixture->pool, OBJECT_BYTES, 1, &fixture->refs);
	tw_refs_init(&fixture->refs, OBJECT_BYTES);
	for (unsigned int i = 0; i < NR_OBJECTS; i++) {
		u32 ref;

		if (!tw_pool_has_room(&fixture->pool)) {
			void *block = kmalloc(TW_BLOCK_BYTES, GFP_KERNEL);

			if (!block)
				return -ENOMEM;
			tw_pool_give_block(&fixture->pool, block);
			fixture->blocks++;
		}
		fixture->objects[i] = tw_pool_alloc(&fixture->pool, &ref);
		memset64(tw_deref(&fixture->refs, ref), i, NR_WORDS);
	}
	return 0;
}

static void tear_down(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	void *block;

	while (fixture && (block = tw_pool_take_block(&fixture->pool)))
		kfree(block);
}

static void free_object(struct fixture *fixture, unsigned int i)
{
	void *block = tw_pool_free(&fixture->pool, fixture->objects[i],
				   tw_pool_ref_of(&fixture->pool, fixture->objects[i]));

	fixture->objects[i] = NULL;
	fixture->blocks -= !!block;
	kfree(block);
}

static void objects_do_not_overlap_and_all_blocks_but_one_come_back(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	for (unsigned int step = 0; step < NR_OBJECTS; step++) {
		unsigned int i = step * 7 % NR_OBJECTS;

		KUNIT_EXPECT_EQ(test, fixture->objects[i][0], i);
		KUNIT_EXPECT_EQ(test, fixture->objects[i][NR_WORDS - 1], i);
		free_object(fixture, i);
	}
	KUNIT_EXPECT_EQ(test, fixture->blocks, 1);
}

static void a_walk_survives_the_freeing_of_its_block(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	unsigned int found, left = NR_OBJECTS;
	void *objects[5];
	u64 cursor = 0;

	do {
		found = tw_pool_walk(&fixture->pool, &cursor, objects, ARRAY_SIZE(objects));
		for (unsigned int i = 0; i < found; i++) {
			KUNIT_ASSERT_EQ(test, *(u64 *)objects[i], --left);
			free_object(fixture, left);
		}
	} while (found);
	KUNIT_EXPECT_EQ(test, left, 0);
}

#ifdef CONFIG_KASAN_GENERIC
static void kasan_sees_a_freed_object(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	u8 *shadow = kasan_mem_to_shadow(fixture->objects[1]), before[NR_WORDS], after[NR_WORDS];

	__memcpy(before, shadow, sizeof(before));
	free_object(fixture, 1);
	__memcpy(after, shadow, sizeof(after));
	KUNIT_EXPECT_NULL(test, memchr_inv(before, 0, sizeof(before)));
	KUNIT_EXPECT_NULL(test, memchr(after, 0, sizeof(after)));
}
#elif defined(ASAN_POISON_MEMORY_REGION)
static void kasan_sees_a_freed_object(struct kunit *test)
{
	struct fixture *fixture = test->priv;
	u8 *object = (u8 *)fixture->objects[1];

	KUNIT_EXPECT_NULL(test, __asan_region_is_poisoned(object, OBJECT_BYTES));
	free_object(fixture, 1);
	for (int i = 0; i < OBJECT_BYTES; i++)
		KUNIT_EXPECT_TRUE(test, __asan_address_is_poisoned(object + i));
}
#else
static void kasan_sees_a_freed_object(struct kunit *test)
{
	KUNIT_FAIL(test, "this kernel has no CONFIG_KASAN_GENERIC");
}
#endif

static struct kunit_case pool_cases[] = {
	KUNIT_CASE(objects_do_not_overlap_and_all_blocks_but_one_come_back),
	KUNIT_CASE(a_walk_survives_the_freeing_of_its_block),
	KUNIT_CASE(kasan_sees_a_freed_object),
	{}
};

static struct kunit_suite pool_suite = {
	.name = "timewheel-pool",
	.init = set_up,
	.exit = tear_down,
	.test_cases = pool_cases,
};

kunit_test_suite(pool_suite);
