// SPDX-License-Identifier: MIT
/* Four writers and eight readers on one named wheel. */
#include "harness.h"

#define TIMERS	100000
#define WRITERS	4
#define READERS	8
#define LEASE	(300 * MS)

/* What was seen of one timer. A reader may be killed between any two stores. */
struct record {
	atomic_int deliveries;
	atomic_bool handled;
	atomic_llong not_again_before[4];	/* by attempt, from 1 */
};

static void write_share(int writer)
{
	int fd = open_binary(NODE, O_WRONLY);

	for (int id = writer * 250; id < TIMERS; id += WRITERS * 250) {
		int64_t deadline = now() + random() % (500 * MS);

		set_many(fd, 250, id, deadline, .flags = TIMEWHEEL_ABSOLUTE | TIMEWHEEL_NEW,
			 .data = deadline);
		sleep_for(10 * MS);
	}
}

static void note_delivery(struct record *record, const struct timewheel_event *event,
			  int64_t before, int64_t after)
{
	assert_true(after >= (int64_t)event->data);
	record->deliveries++;
	if (event->attempt > 1 && event->attempt <= ARRAY_SIZE(record->not_again_before))
		assert_true(after >= record->not_again_before[event->attempt - 1]);
	if (event->attempt < ARRAY_SIZE(record->not_again_before))
		record->not_again_before[event->attempt] = before + LEASE;
	record->handled = true;
}

static void read_and_ack(struct record *records)
{
	struct timewheel_request acks[64];
	struct timewheel_event events[64];
	int fd = open_binary(NODE, O_RDWR);

	for (;;) {
		int64_t before = now();
		long count = read(fd, events, sizeof(events)) / (long)sizeof(*events);
		int64_t after = now();

		assert_between(count, 1, ARRAY_SIZE(events));
		for (long i = 0; i < count; i++) {
			note_delivery(&records[events[i].id], &events[i], before, after);
			acks[i] = REQUEST(TIMEWHEEL_OP_ACK, .id = events[i].id,
					  .data = events[i].receipt);
		}
		if (!events[0].receipt)
			continue;
		sleep_for(5 * MS);
		assert_int_equal(write(fd, acks, count * sizeof(*acks)), count * sizeof(*acks));
	}
}

static pid_t start_reader(struct record *records)
{
	pid_t reader;

	IN_CHILD(reader) {
		read_and_ack(records);
	}
	return reader;
}

static struct record *run_crowd(int fd, int kills)
{
	struct record *records = shared_memory(TIMERS * sizeof(*records));
	pid_t writers[WRITERS], readers[READERS];

	for (int i = 0; i < READERS; i++)
		readers[i] = start_reader(records);
	for (int i = 0; i < WRITERS; i++) {
		IN_CHILD(writers[i]) {
			write_share(i);
		}
	}
	while (counter(fd, set) < TIMERS || timers_in(fd)) {
		long victim = random() % READERS;

		sleep_for(random() % (40 * MS));
		if (kills && counter(fd, delivered)) {
			kill_and_join(readers[victim]);
			readers[victim] = start_reader(records);
			kills--;
		}
	}
	for (int i = 0; i < WRITERS; i++)
		join(writers[i]);
	for (int i = 0; i < READERS; i++) {
		await_sleep(readers[i]);
		kill_and_join(readers[i]);
	}
	return records;
}

TEST(with_a_lease_killed_readers_lose_nothing)
{
	int fd = named_wheel(.lease_ns = LEASE);
	struct record *records = run_crowd(fd, 200);

	for (int id = 0; id < TIMERS; id++)
		assert_true(records[id].handled);
	assert_int_equal(counter(fd, acked), TIMERS);
	assert_int_not_equal(counter(fd, redelivered), 0);
	assert_int_equal(counter(fd, delivered), TIMERS + counter(fd, redelivered));
}

TEST(without_a_lease_each_comes_exactly_once)
{
	struct record *records = run_crowd(named_wheel(), 0);

	for (int id = 0; id < TIMERS; id++)
		assert_int_equal(records[id].deliveries, 1);
}
