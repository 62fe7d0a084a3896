// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount */
/* Memory follows the live timers. With --icount, which makes the waits cost nothing. */
#include "harness.h"

#define CGROUP	"/sys/fs/cgroup/small/"

/* Leaves every 64th of @count timers, all due at @deadline. */
static void scatter(int fd, size_t count, int64_t deadline)
{
	set_many(fd, count, 0, deadline, .flags = TIMEWHEEL_ABSOLUTE);
	for (int first = 1; first < 64; first++)
		assert_int_equal(submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL, .id = first),
					     count / 64, 64), count / 64);
}

TEST(scattered_survivors_give_their_blocks_back_and_keep_their_order)
{
	for (int leased = 0; leased < 2; leased++) {
		int fd = private_wheel(.lease_ns = leased * HOUR);
		uint64_t empty = counter(fd, bytes), count = leased ? 128000 : 1000000;

		scatter(fd, count, now() + MINUTE);
		sleep_for(10 * SECOND);
		assert_between(counter(fd, bytes) - empty, 0, count / 64 * 256);
		sleep_for(MINUTE);
		for (uint64_t id = 0; id < count; id += 64) {
			struct timewheel_event event = next_event(fd);

			assert_int_equal(event.id, id);
			assert_ok(ack(fd, id, event.receipt));
		}
		assert_int_equal(timers_in(fd), 0);
	}
}

TEST(a_few_survivors_keep_a_two_hundredth_of_what_there_was)
{
	int fd = private_wheel();
	uint64_t one, most;

	assert_ok(set(fd, 0, HOUR));
	one = counter(fd, bytes);
	set_many(fd, 1000000, 0, HOUR);
	most = counter(fd, bytes);
	assert_int_equal(submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL), 999990, 1), 999990);
	sleep_for(10 * SECOND);
	assert_between(counter(fd, bytes) - one, 0, 10 * 256 + most / 200);
}

TEST(a_listing_amid_compaction_has_every_timer)
{
	struct plain_record timers[500];
	struct timewheel_fetch walk = FETCH_INTO(timers);
	int fd = private_wheel(), count;
	bool seen[1000] = {};
	uint64_t before;

	scatter(fd, 64 * ARRAY_SIZE(seen), now() + HOUR);
	before = counter(fd, bytes);
	do {
		count = control(fd, TIMEWHEEL_IOC_WALK, &walk);
		assert_between(count, 0, ARRAY_SIZE(timers));
		for (int i = 0; i < count; i++)
			seen[timers[i].head.id / 64] = true;
		sleep_for(10 * SECOND);
	} while (count);
	assert_null(memchr(seen, false, sizeof(seen)));
	assert_between(counter(fd, bytes), 0, before / 10);
}

/* With that many timers, the table of their blocks is about to grow to 512 KiB. */
TEST(no_set_pays_much_for_the_growth_of_the_index)
{
	const size_t count = (32768 - 128 - 1) * 63L;
	int fd = named_wheel();
	uint64_t before;
	pid_t writer;

	set_many(fd, count, 0, HOUR);
	before = counter(fd, bytes);
	make_memory_cgroup(CGROUP);
	write_file(CGROUP "memory.max", "12M");
	IN_CHILD(writer) {
		write_file(CGROUP "cgroup.procs", "0");
		assert_ok(set(fd, count, HOUR));
	}
	join(writer);
	assert_between(counter(fd, bytes) - before, 512 << 10, 768 << 10);
	assert_between(atol(read_file(CGROUP "memory.current")), 1, 256 << 10);
	assert_ok(rmdir(CGROUP));
}
