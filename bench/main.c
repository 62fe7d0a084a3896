// SPDX-License-Identifier: MIT
/*
 * Prints rows of name, measure, timers and value. Times are in nanoseconds,
 * which in a guest booted with --icount are instructions.
 */
#include <ctype.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench.h"

#define CHECKED_TIMERS	20000
#define COMPARED_TIMERS	100000
#define MOST_TIMERS	10000000

static const char usage[] =
	"usage: bench guest|host [wheel] [figures] [timerfd] [posix] [io_uring]\n"
	"                        [libev] [libuv] [libevent]\n"
	"       bench guest TIMERS [batched] [single] [text] [spread] [empty] [memory]\n"
	"       bench native [wheel] [libev] [libuv] [libevent]\n"
	"                    [operations] [lives] [steps] [threads]\n"
	"       bench profile batched|single|text|spread\n"
	"       bench check|lock\n"
	"Naming none of a list means all of it.\n";

static const size_t sizes[] = { 1000, COMPARED_TIMERS, 1000000 };
static char **words;	/* that choose what to measure */
static bool icount;

static void __attribute__((noreturn)) fail_with_usage(void)
{
	fputs(usage, stderr);
	exit(2);
}

static bool is_among(const char *word, const char *const *list)
{
	while (*list && strcmp(*list, word) != 0)
		list++;
	return *list;
}

static bool is_chosen(const char *name, const char *const *list)
{
	for (char **word = words; *word; word++) {
		if (is_among(*word, list))
			return is_among(name, (const char *const *)words);
	}
	return true;
}

static void allow_only(const char *const *list, const char *const *other)
{
	for (char **word = words; *word; word++) {
		if (!is_among(*word, list) && !is_among(*word, other))
			fail_with_usage();
	}
}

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

static void measure_sizes(const struct facility *facility, size_t limit)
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
			measure_costs(facility, timers, icount);
	}
}

static void measure_wheel(void)
{
	measure_sizes(&batched_wheel, SIZE_MAX);
	measure_sizes(&unbatched_wheel, SIZE_MAX);
	measure_text(COMPARED_TIMERS);
	if (icount)
		measure_spread(&batched_wheel, COMPARED_TIMERS);
	measure_costs(&batched_wheel, MOST_TIMERS, icount);
	measure_costs(&unbatched_wheel, MOST_TIMERS, icount);
}

static void compare_with_the_device(void)
{
	static const char *const names[] = {
		"timerfd", "posix", "io_uring", "libev", "libuv", "libevent", "wheel", "figures",
		NULL,
	};
	static const struct facility *const peers[] = {
		&timerfds, &posix_timers, &uring_timeouts, &libev, &libuv, &libevent,
	};
	size_t limit = raise_limits();

	allow_only(names, names);
	if (is_chosen("wheel", names))
		measure_wheel();
	if (is_chosen("figures", names))
		measure_figures(icount);
	for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
		if (!is_chosen(names[i], names))
			continue;
		if (icount)
			measure_spread(peers[i], COMPARED_TIMERS);
		measure_sizes(peers[i], limit);
	}
}

static void measure_wheel_at(size_t timers)
{
	static const char *const rows[] = {
		"batched", "single", "text", "spread", "empty", "memory", NULL,
	};

	allow_only(rows, rows);
	if (!timers)
		fail_with_usage();
	if (is_chosen("batched", rows))
		measure_costs(&batched_wheel, timers, true);
	if (is_chosen("single", rows))
		measure_costs(&unbatched_wheel, timers, true);
	if (is_chosen("text", rows))
		measure_text(timers);
	if (is_chosen("spread", rows))
		measure_spread(&batched_wheel, timers);
	if (is_chosen("empty", rows))
		measure_empty_wheel();
	if (is_chosen("memory", rows))
		measure_memory();
}

/* The rows that tests/tools/costs.py compares. */
static void measure_for_check(void)
{
	static const struct facility *const facilities[] = {
		&batched_wheel, &unbatched_wheel, &timerfds, &posix_timers, &uring_timeouts,
	};

	raise_limits();
	measure_text(CHECKED_TIMERS);
	for (size_t i = 0; i < ARRAY_SIZE(facilities); i++)
		measure_costs(facilities[i], CHECKED_TIMERS, true);
	measure_empty_wheel();
	measure_memory();
}

static void compare_natively(void)
{
	static const char *const names[] = { "wheel", "libev", "libuv", "libevent", NULL };
	static const char *const rows[] = { "operations", "lives", "steps", "threads", NULL };
	const struct facility *facilities[] = { &native_wheel, &libev, &libuv, &libevent };
	size_t count = 0;

	allow_only(names, rows);
	for (size_t i = 0; names[i]; i++) {
		if (is_chosen(names[i], names))
			facilities[count++] = facilities[i];
	}
	if (is_chosen("operations", rows))
		compare_operations(facilities, count);
	if (is_chosen("lives", rows))
		compare_lives(facilities, count);
	if (is_chosen("steps", rows))
		compare_longest_steps(facilities, count);
	if (is_chosen("threads", rows) && is_chosen("wheel", names))
		compare_threads();
}

/* bench/profile divides its samples by these numbers of timers. */
static void profile(const char *what)
{
	if (strcmp(what, "batched") == 0)
		profile_costs(&batched_wheel, 1000000);
	else if (strcmp(what, "single") == 0)
		profile_costs(&unbatched_wheel, COMPARED_TIMERS);
	else if (strcmp(what, "text") == 0)
		profile_text(COMPARED_TIMERS);
	else if (strcmp(what, "spread") == 0)
		profile_spread(COMPARED_TIMERS);
	else
		fail_with_usage();
}

int main(int argc, char **argv)
{
	if (argc < 2)
		fail_with_usage();
	words = argv + 2;
	icount = strcmp(argv[1], "guest") == 0 || strcmp(argv[1], "check") == 0;

	/* Booting leaves work behind for a few seconds. */
	if (icount)
		sleep_until(now() + 60 * SECOND);
	if (strcmp(argv[1], "check") == 0)
		measure_for_check();
	else if (icount && *words && isdigit(**words))
		measure_wheel_at(strtoul(*words++, NULL, 10));
	else if (icount || strcmp(argv[1], "host") == 0)
		compare_with_the_device();
	else if (strcmp(argv[1], "native") == 0)
		compare_natively();
	else if (strcmp(argv[1], "lock") == 0)
		load_the_lock();
	else
		profile(strcmp(argv[1], "profile") == 0 && *words ? *words : "");
	return 0;
}
