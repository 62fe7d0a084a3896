// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "engine/refs.h"
#include "engine/table.c"

#define NR_WORDS	(9 * TW_TABLE_STEP)

static void free_array(struct kunit *test, struct tw_array array, size_t *held)
{
	if (!array.bytes)
		return;
	*held -= array.bytes;
	kunit_kfree(test, memset(array.memory, 0x5a, array.bytes));
}

static void meet_need(struct kunit *test, struct tw_table *table, size_t *held)
{
	size_t need = tw_table_need(table);
	void *memory;

	if (!need)
		return;
	memory = kunit_kmalloc(test, need, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, memory);
	tw_table_give(table, memset(memory, 0xa5, need));
	*held += need;
	free_array(test, tw_table_catch_up(table), held);
}

/* Some of these sizes stop while a larger array is half filled. */
static void words_keep_their_values_as_the_table_grows_and_shrinks(struct kunit *test)
{
	for (u32 size = NR_WORDS - TW_TABLE_STEP - 20; size < NR_WORDS - TW_TABLE_STEP + 4;
	     size += 3) {
		struct tw_table table;
		struct tw_array array;
		size_t held = 0;
		u32 wrong = 0;

		tw_table_init(&table);
		for (u32 number = 0; number < size; number++) {
			meet_need(test, &table, &held);
			wrong += table.size >= table.capacity;
			tw_table_append(&table, 0);
			tw_table_set(&table, number, number);
			/* One that may have been copied already. */
			tw_table_set(&table, 0, table.words[0] + 1);
			free_array(test, tw_table_catch_up(&table), &held);
		}
		for (u32 number = 1; number < size; number++)
			wrong += table.words[number] != number;
		KUNIT_EXPECT_EQ(test, wrong, 0);

		table.size = TW_TABLE_SMALL;
		while ((array = tw_table_shrink(&table)).bytes)
			free_array(test, array, &held);
		KUNIT_EXPECT_EQ(test, table.words[0], size);
		KUNIT_EXPECT_EQ(test, table.words[TW_TABLE_SMALL - 1], TW_TABLE_SMALL - 1);
		KUNIT_EXPECT_EQ(test, held, 0);
	}
}

static void numbers_of_blocks_are_used_again(struct kunit *test)
{
	static char blocks[4][2 * 56];
	struct tw_refs refs;
	u32 first[4];

	tw_refs_init(&refs, 56);
	for (int i = 0; i < 3; i++)
		first[i] = tw_refs_add_block(&refs, blocks[i]);
	tw_refs_remove_block(&refs, first[0]);
	tw_refs_remove_block(&refs, first[1]);
	first[3] = tw_refs_add_block(&refs, blocks[3]);
	first[1] = tw_refs_add_block(&refs, blocks[1]);
	KUNIT_EXPECT_EQ(test, refs.table.size, 4);
	for (int i = 1; i < 4; i++) {
		KUNIT_EXPECT_TRUE(test, first[i] != TW_NONE);
		KUNIT_ASSERT_PTR_EQ(test, tw_deref(&refs, first[i] + 1), (void *)&blocks[i][56]);
	}
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(words_keep_their_values_as_the_table_grows_and_shrinks),
	KUNIT_CASE(numbers_of_blocks_are_used_again),
	{}
};

static struct kunit_suite table_suite = { .name = "timewheel-table", .test_cases = table_cases };
kunit_test_suite(table_suite);
