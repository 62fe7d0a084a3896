// SPDX-License-Identifier: MIT
/* Runs: all on stock+icount */
#include "timing.h"

TEST(ten_million_timers_close_without_a_stall)
{
	int fd = private_wheel();
	struct bystander bystander = start_bystander();
	pid_t clearer;
	int64_t start;

	set_many(fd, 10000000, 0, HOUR);
	IN_CHILD(clearer) {
		control(fd, TIMEWHEEL_IOC_CLEAR, NULL);
	}
	assert_dies_quickly(clearer);
	assert_between(timers_in(fd), 9000000, 9999999);
	start = now();
	assert_ok(close(fd));
	assert_between(now() - start, 0, SECOND);
	stop_bystander(bystander);
}
