// SPDX-License-Identifier: MIT
/* A private wheel is smaller than a named one, which has room for a lease in each timer. */
#include "../rules/wheels.h"

TEST(a_private_wheel_and_its_timers_are_small)
{
	struct timewheel *wheel = new_wheel();
	uint64_t unused = counter(wheel, bytes), empty;

	assert_between(unused, 1, 4 << 10);
	/* The first timer brings its block, and the slots, which stay. */
	assert_ok(set(wheel, 0, HOUR));
	empty = counter(wheel, bytes) - BLOCK;
	assert_between(empty - unused, 1, 12 << 10);
	set_many(wheel, 20000, 0, HOUR);
	assert_between(counter(wheel, bytes) - empty, 20000 * 56L, 20000 * 61L);
}

TEST(only_leased_wheels_pay_for_leases)
{
	struct timewheel *plain = new_wheel();
	struct timewheel *leased = new_wheel(.lease_ns = HOUR);

	set_many(plain, 5000, 0, HOUR);
	set_many(leased, 5000, 0, HOUR);
	assert_between(counter(leased, bytes) - counter(plain, bytes), 5000 * 6L, 5000 * 10L);
	assert_int_equal(ack(plain, 1, 1, .flags = TIMEWHEEL_EXISTING), -ENOENT);
}
