// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "engine/refs.h"
#include "engine/directory.c"

#define NR_WORDS	(9 * TW_DIRECTORY_STEP)

static void free_array(struct kunit *test, struct tw_array array, size_t *held)
{
	if (!array.bytes)
		return;
	*held -= array.bytes;
	kunit_kfree(test, memset(array.memory, 0x5a, array.bytes));
}

static void meet_need(struct kunit *test, struct tw_directory *directory, size_t *held)
{
	size_t need = tw_directory_need(directory);
	void *memory;

	if (!need)
		return;
	memory = kunit_kmalloc(test, need, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, memory);
	tw_directory_give(directory, memset(memory, 0xa5, need));
	*held += need;
	free_array(test, tw_directory_catch_up(directory), held);
}

/* Some of these sizes stop while a larger array is half filled. */
static void words_keep_their_values_as_the_table_grows_and_shrinks(struct kunit *test)
{
	for (u32 size = NR_WORDS - TW_DIRECTORY_STEP - 20; size < NR_WORDS - TW_DIRECTORY_STEP + 4;
	     size += 3) {
		struct tw_directory directory;
		struct tw_array array;
		size_t held = 0;
		u32 wrong = 0;

		tw_directory_init(&directory);
		for (u32 number = 0; number < size; number++) {
			meet_need(test, &directory, &held);
			wrong += directory.size >= directory.capacity;
			tw_directory_append(&directory, 0);
			tw_directory_set(&directory, number, number);
			/* One that may have been copied already. */
			tw_directory_set(&directory, 0, directory.words[0] + 1);
			free_array(test, tw_directory_catch_up(&directory), &held);
		}
		for (u32 number = 1; number < size; number++)
			wrong += directory.words[number] != number;
		KUNIT_EXPECT_EQ(test, wrong, 0);

		directory.size = TW_DIRECTORY_SMALL;
		while ((array = tw_directory_shrink(&directory)).bytes)
			free_array(test, array, &held);
		KUNIT_EXPECT_EQ(test, directory.words[0], size);
		KUNIT_EXPECT_EQ(test, directory.words[TW_DIRECTORY_SMALL - 1],
				TW_DIRECTORY_SMALL - 1);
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
	KUNIT_EXPECT_EQ(test, refs.directory.size, 4);
	for (int i = 1; i < 4; i++) {
		KUNIT_EXPECT_TRUE(test, first[i] != TW_NONE);
		KUNIT_ASSERT_PTR_EQ(test, tw_deref(&refs, first[i] + 1), (void *)&blocks[i][56]);
	}
}

static struct kunit_case directory_cases[] = {
	KUNIT_CASE(words_keep_their_values_as_the_table_grows_and_shrinks),
	KUNIT_CASE(numbers_of_blocks_are_used_again),
	{}
};

static struct kunit_suite directory_suite = {
	.name = "timewheel-directory",
	.test_cases = directory_cases,
};

kunit_test_suite(directory_suite);
