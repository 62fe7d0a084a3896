// SPDX-License-Identifier: MIT
/* Runs: test on stock+icount */
/* Times under real steps of the clock, each beside an absolute timerfd. It runs with --icount. */
#include <sys/timerfd.h>

#include "steps.h"
#include "timing.h"

#define MILLION		1000000
#define AT		.flags = TIMEWHEEL_WALL_CLOCK

static const int64_t spans[] = { 3 * SECOND, 5 * YEAR };

#define realtime_wheel(...) \
	(set_clock(NEW_YEAR), private_wheel(.clock = TIMEWHEEL_CLOCK_REALTIME, __VA_ARGS__))

/* Sets a timer and a timerfd for one time, and returns the timerfd. */
static int set_both(int fd, uint64_t id, int64_t time)
{
	int peer = timerfd_create(CLOCK_REALTIME, 0);

	assert_ok(timerfd_settime(peer, TFD_TIMER_ABSTIME,
				  &(struct itimerspec){ .it_value = timespec_of(time) }, NULL));
	assert_ok(set(fd, id, time, AT));
	return peer;
}

/* The wheel's next event is @id, and comes no sooner than its timerfd and within @slack of it. */
static void assert_agree(int fd, uint64_t id, int peer, int64_t slack)
{
	struct pollfd both[] = { { fd, POLLIN }, { peer, POLLIN } };
	int64_t fired;

	assert_between(poll(both, 2, -1), 1, 2);
	assert_true(polls_readable(peer, 0));
	fired = now();
	assert_int_equal(next_event(fd).id, id);
	assert_between(now() - fired, 0, slack + scheduling());
	close(peer);
}

TEST(a_step_forward_makes_due_what_it_passes_and_brings_the_rest_nearer)
{
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		int fd = realtime_wheel();
		int passed = set_both(fd, 1, NEW_YEAR + spans[i] / 2);
		int ahead = set_both(fd, 2, NEW_YEAR + spans[i] + SECOND);

		step(spans[i]);
		assert_agree(fd, 1, passed, 0);
		assert_agree(fd, 2, ahead, MS);
	}
}

TEST(a_step_back_delays_what_waits_and_what_is_unread)
{
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		int fd = realtime_wheel();
		int unread = set_both(fd, 1, NEW_YEAR + MS), fresh;
		int ahead = set_both(fd, 2, NEW_YEAR + SECOND);

		sleep_for(10 * MS);
		step(-spans[i]);
		fresh = set_both(fd, 3, wall_now() + 2 * SECOND);
		assert_quiet(fd);
		close(unread);
		unread = set_both(private_wheel(), 1, NEW_YEAR + MS);
		assert_agree(fd, 3, fresh, MS);
		set_clock(NEW_YEAR);
		assert_agree(fd, 1, unread, MS);
		assert_agree(fd, 2, ahead, MS);
	}
}

TEST(steps_neither_shorten_nor_stretch_a_delay_or_a_lease)
{
	for (int64_t jump = -YEAR; jump <= YEAR; jump += 2 * YEAR) {
		int fd = realtime_wheel(.lease_ns = 2 * SECOND);
		int64_t start = now();

		assert_ok(set(fd, 1, NEW_YEAR, AT));
		next_event(fd);
		assert_ok(set(fd, 2, SECOND));
		step(jump);
		assert_int_equal(next_event(fd).id, 2);
		assert_between(now() - start, SECOND, SECOND + 2 * MS);
		assert_int_equal(next_event(fd).attempt, 2);
		assert_between(now() - start, 2 * SECOND, 2 * SECOND + 2 * MS);
	}
}

static void set_a_million(int fd, int64_t first, int64_t apart)
{
	static struct timewheel_request batch[1000];

	for (int done = 0; done < MILLION; done += ARRAY_SIZE(batch)) {
		for (int i = 0; i < (int)ARRAY_SIZE(batch); i++)
			batch[i] = SET(10 + done + i, first + (done + i) * apart, AT);
		assert_int_equal(write(fd, batch, sizeof(batch)), sizeof(batch));
	}
}

static void await_rest(int fd)
{
	uint64_t turns;

	do {
		turns = counter(fd, callbacks);
		sleep_for(100 * MS);
	} while (counter(fd, callbacks) != turns);
}

/* The bystander shows that no hold of the lock, and no turn, grows with the timers. */
TEST(a_million_timers_follow_steps_both_ways_and_delay_nobody)
{
	int fd = realtime_wheel(), peer;
	struct timewheel_event events[1000];
	struct bystander bystander;
	uint64_t next = 10;

	set_a_million(fd, NEW_YEAR + HOUR, SECOND);
	bystander = start_bystander();
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		step(-spans[i]);
		assert_agree(fd, 1, set_both(fd, 1, wall_now() + 5 * MS), MS);
		sleep_for(400 * MS);
		assert_int_equal(counter(fd, pending), MILLION);
	}

	peer = set_both(fd, 1, NEW_YEAR + HOUR - MS);
	set_clock(NEW_YEAR + 10 * YEAR);
	/*
	 * The million share an outer slot, and are put in order first. Outer rings have only 8
	 * slots, to keep a small wheel small, so from years away each moves often: about 480 ns.
	 */
	assert_agree(fd, 1, peer, MILLION * 600LL);
	/* All are early again, and must wait once more. */
	set_clock(NEW_YEAR);
	await_rest(fd);
	assert_int_equal(counter(fd, pending), MILLION);
	set_clock(NEW_YEAR + 10 * YEAR);
	while (next < 10 + MILLION) {
		size_t count = next_events(fd, events, ARRAY_SIZE(events));

		for (size_t i = 0; i < count; i++)
			assert_int_equal(events[i].id, next++);
	}
	stop_bystander(bystander);
}

TEST(text_makes_a_realtime_wheel)
{
	int fd = open_text(DEVICE, O_RDWR | O_NONBLOCK);

	set_clock(NEW_YEAR);
	assert_said(fd, "config clock=realtime\nset 1 1h\nset 2 @1798765200\n");
	assert_int_equal(status_of(fd).settings.clock, TIMEWHEEL_CLOCK_REALTIME);
	step(HOUR);
	assert_string_equal(next_line(fd), "2 data=0 count=1\n");
	assert_int_equal(counter(fd, pending), 1);
}

TEST(other_wheels_follow_the_clock_too_unless_asked_to_convert)
{
	for (uint32_t clock = 0; clock < TIMEWHEEL_CLOCK_REALTIME; clock++) {
		int fd = private_wheel(.clock = clock), peer;

		set_clock(NEW_YEAR);
		peer = set_both(fd, 1, NEW_YEAR + SECOND);
		assert_ok(set(fd, 2, NEW_YEAR + SECOND,
			      .flags = TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE));
		step(-HOUR);
		assert_int_equal(next_event(fd).id, 2);
		step(HOUR - SECOND / 2);
		assert_agree(fd, 1, peer, MS);
	}
}
