// SPDX-License-Identifier: MIT
/* Time and memory, as the whole machine sees them. */
#include <string.h>
#include <unistd.h>

#include "bench.h"

int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_until(int64_t when)
{
	struct timespec time = timespec_of(when);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

/* Adds up the number after @key, on each line that begins with it. */
int64_t sum_of(const char *path, const char *key)
{
	FILE *file = fopen(path, "r");
	int64_t sum = 0;
	char line[256];

	require(file);
	while (fgets(line, sizeof(line), file)) {
		const char *at = line + strspn(line, " ");

		if (strncmp(at, key, strlen(key)) == 0)
			sum += atoll(at + strcspn(at, "0123456789"));
	}
	fclose(file);
	return sum;
}

/* Interrupts included, and waits for a disk not. For a guest with one CPU and few hrtimers. */
int64_t busy_time(void)
{
	int64_t idle = sum_of("/proc/timer_list", ".idle_sleeptime") +
		       sum_of("/proc/timer_list", ".iowait_sleeptime");

	return now() - idle;
}

/* Everything the CPU did since @start, less what it does anyway in as long. */
int64_t extra_busy_time(int64_t start, int64_t busy_at_start)
{
	int64_t end = now(), busy = busy_time();

	sleep_until(2 * end - start);
	return (busy - busy_at_start) - (busy_time() - busy);
}

int64_t free_bytes(void)
{
	FILE *refresh = fopen("/proc/sys/vm/stat_refresh", "r");

	if (refresh) {
		getc(refresh);
		fclose(refresh);
	}
	return (sum_of("/proc/zoneinfo", "pages free") + sum_of("/proc/zoneinfo", "count:")) *
	       sysconf(_SC_PAGESIZE);
}

/* The kernel frees much of what an earlier run held only after a while. */
int64_t settled_free_bytes(void)
{
	int64_t before, after = free_bytes();
	int tries = 0;

	do {
		before = after;
		sleep_until(now() + 300 * MS);
		after = free_bytes();
	} while (after > before + 65536 && ++tries < 100);
	return after;
}

void result(const char *name, const char *what, size_t timers, double value)
{
	printf("%s\t%s\t%zu\t%.1f\n", name, what, timers, value);
	fflush(stdout);
}
