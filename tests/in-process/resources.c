// SPDX-License-Identifier: MIT
/* What an in-process wheel takes from its process, and gives back. */
#include <sanitizer/allocator_interface.h>
#include <sys/resource.h>

#include "../rules/wheels.h"

#define FEW_DESCRIPTORS	64

static int open_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < FEW_DESCRIPTORS; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

TEST(closing_gives_everything_back)
{
	size_t bytes = __sanitizer_get_current_allocated_bytes();
	int descriptors = open_descriptors();
	struct timewheel *wheel;

	for (int manual = 0; manual < 2; manual++) {
		assert_ok(open_wheel(&wheel, NULL, manual ? TIMEWHEEL_OPEN_MANUAL_CLOCK : 0));
		assert_int_equal(fcntl(timewheel_fd(wheel), F_GETFD), FD_CLOEXEC);
		assert_ok(timewheel_configure(wheel, SETTINGS(.lease_ns = HOUR, .clock = 1)));
		set_many(wheel, 20000, 0, HOUR);
		assert_int_equal(timewheel_configure(wheel, SETTINGS()), -EBUSY);
		assert_non_null(strstr(read_file("/proc/self/status"), "\nThreads:\t1\n"));
		timewheel_close(wheel);
	}
	assert_int_equal(open_wheel(&wheel, SETTINGS(.tick_ns = 1), 0), -EINVAL);
	assert_int_equal(open_descriptors(), descriptors);
	assert_int_equal(__sanitizer_get_current_allocated_bytes(), bytes);
}

TEST(opening_without_descriptors_fails_cleanly)
{
	size_t bytes = __sanitizer_get_current_allocated_bytes();
	int descriptors = open_descriptors(), err = -EMFILE;
	struct rlimit limit = { 0, FEW_DESCRIPTORS };

	for (; err; limit.rlim_cur++) {
		struct timewheel *wheel;

		assert_int_equal(err, -EMFILE);
		assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
		err = open_wheel(&wheel, NULL, 0);
		assert_int_equal(!err, !!wheel);
		timewheel_close(wheel);
		assert_int_equal(open_descriptors(), descriptors);
		assert_int_equal(__sanitizer_get_current_allocated_bytes(), bytes);
	}
}
