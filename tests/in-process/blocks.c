// SPDX-License-Identifier: MIT
/* The memory under an in-process wheel. */
#include <sanitizer/asan_interface.h>
#include <sys/resource.h>

#include "../rules/wheels.h"
#include "lib/blocks.h"

/* Enough to reach huge pages. */
#define BLOCKS	5000

static struct tw_blocks blocks;
static uint64_t *held[BLOCKS], *seen[BLOCKS];

static void take(int i)
{
	held[i] = tw_blocks_alloc(&blocks);
	assert_non_null(held[i]);
	assert_int_equal((uintptr_t)held[i] % TW_BLOCK_BYTES, 0);
	held[i][0] = i + 1;
	held[i][TW_BLOCK_BYTES / 8 - 1] = i + 1;
}

static void give(int i)
{
	assert_int_equal(held[i][0], i + 1);
	assert_int_equal(held[i][TW_BLOCK_BYTES / 8 - 1], i + 1);
	tw_blocks_free(&blocks, held[i]);
	held[i] = NULL;
}

static void take_all(void)
{
	tw_blocks_init(&blocks);
	for (int i = 0; i < BLOCKS; i++)
		take(i);
	memcpy(seen, held, sizeof(seen));
}

/* Of the blocks that take_all() got from regions. */
static int count_blocks(bool only_resident)
{
	int count = 0;

	for (int i = TW_HEAP_BLOCKS; i < BLOCKS; i++) {
		unsigned char resident;

		if (mincore(seen[i], TW_BLOCK_BYTES, &resident) == 0)
			count += !only_resident || resident & 1;
	}
	return count;
}

TEST(blocks_keep_their_contents_while_others_come_and_go)
{
	take_all();
	for (int round = 0; round < 12; round++) {
		int percent = round % 2 ? 95 : round * 3;

		for (int step = 0; step < 4 * BLOCKS; step++) {
			int i = (int)(random() % BLOCKS);

			if (held[i])
				give(i);
			if (random() % 100 < percent)
				take(i);
		}
	}
}

TEST(a_region_that_was_empty_and_is_used_again_stays)
{
	take_all();
	for (int i = BLOCKS - 600; i < BLOCKS; i++)
		give(i);
	for (int i = BLOCKS - 600; i < BLOCKS; i++)
		take(i);
	for (int i = 0; i < BLOCKS; i++)
		give(i);
	tw_blocks_destroy(&blocks);
	assert_int_equal(count_blocks(false), 0);
}

TEST(a_few_scattered_blocks_do_not_hold_the_memory_of_the_rest)
{
	take_all();
	assert_int_equal(count_blocks(true), BLOCKS - TW_HEAP_BLOCKS);
	for (int i = 0; i < BLOCKS; i++)
		if (i % 100)
			give(i);
	assert_between(count_blocks(true), BLOCKS / 100 - 1, 2 * BLOCKS / 100 + TW_SPARE_BLOCKS);
	for (int i = 0; i < BLOCKS; i += 100)
		give(i);
	assert_between(count_blocks(true), 0, TW_SPARE_BLOCKS);
	tw_blocks_destroy(&blocks);
	assert_int_equal(count_blocks(false), 0);
}

#ifdef __SANITIZE_ADDRESS__
TEST(a_free_block_is_poisoned)
{
	take_all();
	give(BLOCKS / 2);
	assert_true(__asan_address_is_poisoned(seen[BLOCKS / 2]));
}
#endif

static int64_t mapped_bytes(void)
{
	return atoll(read_file("/proc/self/statm")) * PAGE;
}

static struct timewheel *wheel_of(int timers)
{
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, NULL, 0));
	for (int id = 0; id < timers; id++)
		assert_ok(set(wheel, id, HOUR));
	return wheel;
}

TEST(a_small_wheel_maps_nothing_and_a_closed_one_leaves_nothing)
{
	struct timewheel *wheel;
	int64_t before;

	/* The sanitizer's heap maps what it needs. */
	timewheel_close(wheel_of(50000));
	before = mapped_bytes();
	wheel_of(500);
	assert_between(mapped_bytes() - before, 0, 1 << 20);
	wheel = wheel_of(50000);
	assert_between(mapped_bytes() - before, 1 << 20, 8 << 20);
	timewheel_close(wheel);
	assert_between(mapped_bytes() - before, 0, 1 << 20);
}

TEST(a_set_without_memory_is_refused_and_loses_nothing)
{
	struct timewheel *wheel = wheel_of(5000);
	struct rlimit limit, none;
	int id = 5000, err;

	assert_ok(getrlimit(RLIMIT_AS, &limit));
	none = (struct rlimit){ 0, limit.rlim_max };
	assert_ok(setrlimit(RLIMIT_AS, &none));
	while (!(err = set(wheel, id, HOUR)) && id < 1000000)
		id++;
	assert_ok(setrlimit(RLIMIT_AS, &limit));
	assert_int_equal(err, -ENOMEM);
	assert_int_equal(counter(wheel, pending), id);
	assert_ok(set(wheel, id, HOUR));
	for (; id >= 0; id--)
		assert_ok(timewheel_cancel(wheel, id, TIMEWHEEL_EXISTING));
}

TEST(a_child_that_closes_its_copy_leaves_the_wheel_whole)
{
	struct timewheel *wheel = wheel_of(50000);
	pid_t child = fork();
	int status;

	if (!child) {
		timewheel_close(wheel);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	for (int id = 0; id < 50000; id++)
		assert_ok(timewheel_cancel(wheel, id, TIMEWHEEL_EXISTING));
}
