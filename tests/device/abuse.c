// SPDX-License-Identifier: MIT
/* Runs: all on stock+icount 6.1+icount rt+icount */
/* The worst that a permitted user can do, with --icount and a bystander. */
#include "timing.h"

TEST(a_million_due_together_lose_none)
{
	int fd = private_wheel();
	struct bystander bystander = start_bystander();
	int64_t deadline = now() + 3 * SECOND;
	struct timewheel_event events[256];
	uint64_t expected = 1;

	set_many(fd, 1000000, 0, deadline, .flags = TIMEWHEEL_ABSOLUTE);
	sleep_until(deadline - 400 * MS);
	assert_int_equal(submit_many(fd, REQUEST(TIMEWHEEL_OP_CANCEL), 10000, 100), 10000);
	assert_int_equal(next_within(fd, MS + 300 * US).id, expected++);
	while (expected < 1000000) {
		size_t count = next_events(fd, events, ARRAY_SIZE(events));

		for (size_t i = 0; i < count; i++, expected += expected % 100 == 99 ? 2 : 1)
			assert_int_equal(events[i].id, expected);
	}
	assert_int_equal(timers_in(fd), 0);
	assert_int_equal(counter(fd, behind), 0);
	stop_bystander(bystander);
}

TEST(tiny_periods_cost_only_their_reader)
{
	int fd = private_wheel(.tick_ns = 10 * US);
	struct bystander bystander = start_bystander();
	pid_t reader;
	void *buffer = shared_memory(64 << 20);

	set_many(fd, 10000, 0, 0, .period_ns = 1);
	sleep_for(SECOND);
	assert_between(counter(fd, callbacks), 0, 1);
	IN_CHILD(reader) {
		for (;;)
			if (read(fd, buffer, 64 << 20) < 0)
				await_readable(fd);
	}
	assert_dies_quickly(reader);
	stop_bystander(bystander);
}

TEST(ids_picked_to_collide_cost_no_more)
{
	/* The last is the inverse of the kernel's own multiplier for hashing. */
	static const uint64_t steps[] = { 1, 1 << 16, 1ULL << 32, 1ULL << 48, 0x0e217c1e66c88cc3 };
	int64_t usual = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		int fd = private_wheel();
		int64_t start = now();

		assert_int_equal(submit_many(fd, SET(0, HOUR), 50000, steps[i]), 50000);
		usual = usual ?: now() - start;
		assert_between(now() - start, 0, usual * 5 / 4);
	}
}

/* 2 GB of address space over 2 MB of @pattern. */
static void write_hugely(int fd, const void *pattern, size_t size)
{
	size_t bytes = (2 << 20) / size * size - size;
	char *memory = shared_memory(bytes);
	static struct iovec segments[1000];

	for (size_t done = 0; done < bytes; done += size)
		memcpy(memory + done, pattern, size);
	for (size_t i = 0; i < ARRAY_SIZE(segments); i++)
		segments[i] = (struct iovec){ memory, bytes };
	assert_int_equal(writev(fd, segments, ARRAY_SIZE(segments)), 0);
}

TEST(a_huge_write_can_be_killed)
{
	struct bystander bystander = start_bystander();
	pid_t writer;
	int binary = private_wheel(), text = open_text(DEVICE, O_RDWR);

	IN_CHILD(writer) {
		write_hugely(binary, &SET(1, HOUR), sizeof(struct timewheel_request));
	}
	assert_dies_quickly(writer);
	assert_int_not_equal(counter(binary, set), 0);
	IN_CHILD(writer) {
		write_hugely(text, "set 1 1h\n", 9);
	}
	assert_dies_quickly(writer);
	assert_int_not_equal(counter(text, set), 0);
	stop_bystander(bystander);
}
