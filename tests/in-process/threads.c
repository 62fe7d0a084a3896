// SPDX-License-Identifier: MIT
/* Also runs: test on tsan */
/* Many threads on one in-process wheel. These run under ThreadSanitizer too. */
#include "../rules/wheels.h"

#define THREADS		4
#define EACH		5000
#define STOP		UINT64_MAX

static const unsigned int clocks[] = { 0, TIMEWHEEL_OPEN_MANUAL_CLOCK };
static struct timewheel *wheel;

struct reader {
	pthread_t thread;
	atomic_int tid;
	int result;
	struct timewheel_event event;
};

static void *read_one(void *argument)
{
	struct reader *reader = argument;

	reader->tid = gettid();
	reader->result = timewheel_read(wheel, &reader->event, 1);
	return NULL;
}

static void block(struct reader *reader)
{
	reader->tid = 0;
	assert_ok(pthread_create(&reader->thread, NULL, read_one, reader));
	while (!reader->tid)
		sleep_for(MS);
	await_sleep(reader->tid);
}

static void join_soon(pthread_t thread)
{
	assert_ok(pthread_timedjoin_np(thread, NULL, &(struct timespec){ time(NULL) + 30 }));
}

static uint64_t id_read_by(struct reader *reader)
{
	join_soon(reader->thread);
	assert_int_equal(reader->result, 1);
	return reader->event.id;
}

TEST(a_nearer_timer_wakes_a_blocked_reader)
{
	struct reader reader;

	assert_ok(open_wheel(&wheel, NULL, 0));
	assert_ok(set(wheel, 1, HOUR));
	block(&reader);
	assert_ok(set(wheel, 2, 600 * MS));
	assert_int_equal(id_read_by(&reader), 2);
	assert_true(now() >= reader.event.deadline_ns);
}

TEST(a_reader_stays_blocked_through_new_settings)
{
	struct reader reader;

	assert_ok(open_wheel(&wheel, NULL, 0));
	block(&reader);
	assert_ok(timewheel_configure(wheel, SETTINGS(.clock = TIMEWHEEL_CLOCK_BOOTTIME)));
	assert_ok(set(wheel, 1, 5 * MS));
	assert_int_equal(id_read_by(&reader), 1);
}

TEST(every_blocked_reader_gets_an_event)
{
	for (size_t clock = 0; clock < ARRAY_SIZE(clocks); clock++) {
		struct reader readers[THREADS];
		unsigned int seen = 0;

		assert_ok(open_wheel(&wheel, NULL, clocks[clock]));
		for (int i = 0; i < THREADS; i++)
			block(&readers[i]);
		set_many(wheel, THREADS, 0, 5 * MS);
		if (clocks[clock])
			assert_ok(timewheel_advance(wheel, 5 * MS));
		for (int i = 0; i < THREADS; i++)
			seen |= 1 << id_read_by(&readers[i]);
		assert_int_equal(seen, (1 << THREADS) - 1);
	}
}

static void ignore(int signal)
{
}

TEST(a_signal_interrupts_a_read)
{
	assert_ok(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL));
	for (size_t clock = 0; clock < ARRAY_SIZE(clocks); clock++) {
		struct reader reader;

		assert_ok(open_wheel(&wheel, NULL, clocks[clock]));
		block(&reader);
		assert_ok(pthread_kill(reader.thread, SIGUSR1));
		join_soon(reader.thread);
		assert_int_equal(reader.result, -EINTR);
		assert_ok(set(wheel, 1, 0));
		assert_int_equal(next_event(wheel).id, 1);
	}
}

static atomic_int endings[THREADS * EACH], ended, next_id;

static void end(uint64_t id)
{
	endings[id]++;
	ended++;
}

static void *set_and_cancel(void *unused)
{
	for (int i = 0; i < EACH; i++) {
		int id = next_id++;

		assert_ok(set(wheel, id, id % 7 * MS));
		if (id % 3 == 0 && timewheel_cancel(wheel, id, TIMEWHEEL_EXISTING) == 0)
			end(id);
	}
	return NULL;
}

static void *read_and_ack(void *unused)
{
	for (;;) {
		struct timewheel_event event;

		assert_int_equal(timewheel_read(wheel, &event, 1), 1);
		assert_true(event.deadline_ns <= timewheel_get_time(wheel));
		if (event.data == STOP)
			return NULL;
		assert_ok(ack(wheel, event.id, event.receipt, .flags = TIMEWHEEL_EXISTING));
		end(event.id);
	}
}

static void race(unsigned int flags)
{
	pthread_t threads[2 * THREADS];
	int64_t start = now();

	assert_ok(open_wheel(&wheel, SETTINGS(.lease_ns = 48 * HOUR), flags));
	for (int i = 0; i < 2 * THREADS; i++)
		assert_ok(pthread_create(&threads[i], NULL, i % 2 ? set_and_cancel : read_and_ack,
					 NULL));
	while (ended < THREADS * EACH) {
		assert_between(now() - start, 0, 30 * SECOND);
		assert_between(timers_in(wheel), 0, ARRAY_SIZE(endings));
		if (flags)
			assert_ok(timewheel_advance(wheel, MS));
		sleep_for(100 * US);
	}
	set_many(wheel, THREADS, ARRAY_SIZE(endings), 0, .data = STOP);
	for (int i = 0; i < 2 * THREADS; i++)
		join_soon(threads[i]);
	for (size_t id = 0; id < ARRAY_SIZE(endings); id++)
		assert_int_equal(endings[id], 1);
	assert_int_equal(counter(wheel, acked) + counter(wheel, cancelled), ARRAY_SIZE(endings));
}

TEST(each_timer_ends_once_on_a_real_clock)
{
	race(0);
}

TEST(each_timer_ends_once_on_a_manual_clock)
{
	race(TIMEWHEEL_OPEN_MANUAL_CLOCK);
}
