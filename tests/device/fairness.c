// SPDX-License-Identifier: MIT
/* Runs: all on stock+icount 6.1+icount rt+icount */
/* One user with thousands of wheels, within the default quota, beside another. With --icount. */
#include <sys/resource.h>

#include "timing.h"

#define HOG		1000
/* The width of a slot in the third ring. One drains from a width before it begins. */
#define WIDE_SLOT	(16384 * MS)

static int wheels[20000];
/* Whether their deadlines are given as wall-clock times. */
static bool on_wall;

static void open_wheels(size_t count, size_t timers_each, int64_t deadline)
{
	uint16_t flags = on_wall ? TIMEWHEEL_WALL_CLOCK : TIMEWHEEL_ABSOLUTE;

	deadline += on_wall ? time_on(CLOCK_REALTIME) - now() : 0;
	assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32768, 32768 }));
	for (size_t i = 0; i < count; i++) {
		wheels[i] = open_as_user(HOG);
		set_many(wheels[i], timers_each, 0, deadline, .flags = flags);
	}
}

/* Returns when they all start to drain, which is 24 s before any timer is due. */
static int64_t prepare_a_flood(size_t count, size_t timers_each)
{
	int64_t moment = (now() + 5 * SECOND) / WIDE_SLOT * WIDE_SLOT + WIDE_SLOT;

	open_wheels(count, timers_each, moment + 24 * SECOND);
	assert_between(now(), 0, moment - 2 * SECOND);
	sleep_until(moment - 2 * SECOND);
	return moment;
}

TEST(one_users_draining_does_not_starve_another)
{
	int64_t moment = prepare_a_flood(2000, 1100);
	struct bystander bystander = start_bystander();

	sleep_until(moment + 2 * SECOND);
	stop_bystander(bystander);
	assert_int_not_equal(counter(wheels[1999], callbacks), 0);
}

TEST(urgent_work_goes_first_among_a_users_wheels)
{
	int64_t moment = prepare_a_flood(1000, 3000);
	int fd = open_as_user(HOG);

	set_many(fd, 5000, 0, moment + 20 * MS, .flags = TIMEWHEEL_ABSOLUTE);
	set_many(fd, 5000, 5000, moment + 256 * MS, .flags = TIMEWHEEL_ABSOLUTE);
	for (int id = 0; id < 10000; id++)
		assert_int_equal(next_within(fd, id % 5000 ? SECOND : ALLOWED_DELAY).id, id);
	assert_int_equal(counter(fd, behind), 0);
}

static void fall_due_together(size_t count, size_t timers_each, int64_t allowed)
{
	int64_t deadline = now() + 5 * SECOND;
	struct bystander bystander;

	open_wheels(count, timers_each, deadline);
	sleep_until(deadline - 1500 * MS);
	bystander = start_bystander();
	sleep_until(deadline + allowed);
	/* By poll, since asking for a wheel's counters would turn it. */
	for (size_t i = 0; i < count; i++)
		assert_true(is_readable(wheels[i]));
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(counter(wheels[i], due), timers_each);
		close(wheels[i]);
	}
	stop_bystander(bystander);
}

TEST(thousands_of_wheels_share_the_cpu)
{
	fall_due_together(2000, 1000, 100 * MS);
}

/* Ten times the wheels, in ten times as long. As many hrtimers would hold a CPU for 7 ms. */
TEST(tens_of_thousands_of_wheels_cost_a_bystander_no_more)
{
	fall_due_together(ARRAY_SIZE(wheels), 1, SECOND);
}

TEST(nor_do_they_when_they_follow_the_wall_clock)
{
	on_wall = true;
	fall_due_together(ARRAY_SIZE(wheels), 1, SECOND);
}

TEST(busy_wheels_leave_no_debt_for_another)
{
	int busy[120], other = private_wheel(.slots = 8);
	int64_t end = now() + 500 * MS;
	struct timewheel_event event;

	for (size_t i = 0; i < ARRAY_SIZE(busy); i++) {
		busy[i] = open_binary(DEVICE, O_RDWR);
		assert_ok(set(busy[i], 1, 0, .period_ns = MS));
	}
	for (size_t i = 0; now() < end; i = (i + 1) % ARRAY_SIZE(busy))
		assert_int_equal(read(busy[i], &event, sizeof(event)), sizeof(event));
	set_many(other, 300, 0, 50 * MS);
	next_within(other, MS);
}
