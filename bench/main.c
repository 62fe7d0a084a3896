// SPDX-License-Identifier: MIT
/*
 * Usage: bench guest|host|native|lock|profile, or bench guest TIMERS for timewheel alone
 *
 * Prints rows of name, measure, timers and value. Times are in nanoseconds,
 * which in a guest booted with --icount are instructions.
 */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench.h"

#define PROFILED_TIMERS	1000000

static const size_t sizes[] = { 1000, 100000, 1000000 };

/* These belong to the host, so they are obeyed and never raised. */
static size_t within_sysctl(const char *path, size_t wanted)
{
	size_t limit = sum_of(path, "");

	return limit < wanted ? limit : wanted;
}

/* Returns how many watched descriptors and POSIX timers a process may then have. */
static size_t raise_limits(void)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_SIGPENDING };
	size_t least = within_sysctl("/proc/sys/fs/epoll/max_user_watches", 1 << 20);

	if (geteuid())
		least = within_sysctl("/proc/sys/fs/file-max", least);
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
		struct rlimit limit = { 1 << 20, 1 << 20 };

		if (setrlimit(resources[i], &limit) == 0)
			continue;
		getrlimit(resources[i], &limit);
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resources[i], &limit);
		least = limit.rlim_max < least ? limit.rlim_max : least;
	}
	return least;
}

static void measure_sizes(const struct facility *facility, size_t limit, bool icount)
{
	bool limited = facility == &timerfds || facility == &posix_timers;
	size_t most = (icount ? facility->most_in_guest : facility->most_on_host) ?: SIZE_MAX;
	size_t timers = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sizes) && timers < most; i++) {
		timers = sizes[i] < most ? sizes[i] : most;
		/* Even a small run is weighed with 100,000. */
		if (limited && (timers > limit - 1000 || limit < 101000))
			warnx("%s: ulimit or sysctl allows only %zu", facility->name, limit);
		else
			measure_costs(facility, timers, false, icount);
	}
}

static void compare_with_the_device(bool icount)
{
	static const struct facility *const facilities[] = {
		&batched_wheel, &unbatched_wheel, &timerfds, &posix_timers, &uring_timeouts,
		&libev, &libuv, &libevent,
	};
	size_t limit = raise_limits();

	for (size_t i = 0; i < ARRAY_SIZE(facilities); i++)
		measure_sizes(facilities[i], limit, icount);
	measure_costs(&batched_wheel, 10000000, false, icount);
	measure_costs(&unbatched_wheel, 10000000, false, icount);
	measure_figures(icount);
}

static void compare_natively(void)
{
	static const struct facility *const facilities[] = {
		&native_wheel, &libev, &libuv, &libevent,
	};

	for (size_t i = 0; i < ARRAY_SIZE(facilities); i++) {
		measure_costs(facilities[i], 1000000, true, false);
		measure_costs(facilities[i], 1000000, false, false);
		measure_longest_step(facilities[i], 1000000);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	bool icount = strcmp(mode, "guest") == 0;

	/* Booting leaves work behind for a few seconds. */
	if (icount)
		sleep_until(now() + 60 * SECOND);
	if (icount && argc == 3) {
		measure_costs(&batched_wheel, atol(argv[2]), false, true);
		measure_costs(&unbatched_wheel, atol(argv[2]), false, true);
	} else if (icount || strcmp(mode, "host") == 0) {
		compare_with_the_device(icount);
	} else if (strcmp(mode, "native") == 0) {
		compare_natively();
	} else if (strcmp(mode, "lock") == 0) {
		load_the_lock();
	} else if (strcmp(mode, "profile") == 0) {
		run_for_profile(&batched_wheel, PROFILED_TIMERS);
	} else {
		errx(2, "usage: bench guest [TIMERS] | host | native | lock | profile");
	}
	return 0;
}
