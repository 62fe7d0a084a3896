// SPDX-License-Identifier: MIT
/*
 * Usage: served timewheel|beanstalkd|Redis SOCKET NUMBER JOBS
 *
 * One client of a server that runs already, with keys for JOBS jobs that no other NUMBER has.
 * It obeys the orders that processes.py describes.
 */
#include <timewheel.h>

#include "bench/jobs/queue.h"
#include "bench/jobs/wire.h"

/* Redis cannot wake a client at a deadline. */
#define POLL_NS	(10 * MS)

static const struct queue *queue;
static struct timewheel *wheel;
static struct job *unused_jobs;
static size_t nr_unused;

static void join(const char *name, const char *socket)
{
	if (strcmp(name, "timewheel") == 0) {
		queue = &binary_wheel;
		wheel = join_wheel_without_text();
		return;
	}
	queue = strcmp(name, "Redis") == 0 ? &redis : &beanstalkd;
	connect_to(socket);
	if (queue == &redis)
		load_redis_script();
}

static void make_jobs(size_t number, size_t count)
{
	unused_jobs = calloc(count + 1, sizeof(*unused_jobs));
	require(unused_jobs);
	nr_unused = count;
	srandom(number + 1);
	for (size_t i = 0; i < count; i++)
		name_job(&unused_jobs[i], number * count + i);
}

static void set(size_t count, unsigned int delay)
{
	struct job *jobs[BATCH];

	require(count <= nr_unused);
	nr_unused -= count;
	for (size_t i = 0; i < count; i++) {
		jobs[i] = unused_jobs++;
		jobs[i]->delay = delay;
	}
	queue->set(jobs, count);
}

static void work(size_t count)
{
	if (queue != &redis)
		queue->work(count);
	else
		while (!try_redis_work(count))
			sleep_until(now() + POLL_NS);
}

static void obey(char *order)
{
	const char *verb = strsep(&order, " ");
	bool sets = strcmp(verb, "work") != 0, works = strcmp(verb, "set") != 0;
	size_t left = strtoul(order, &order, 10), batch = strtoul(order, &order, 10);
	unsigned int delay = strtoul(order, &order, 10);
	int64_t gap = strtol(order, &order, 10) * MS, start = now();
	int64_t *times = calloc(2 * left + 1, sizeof(*times)), *end = times;

	require(times && batch && batch <= BATCH);
	for (size_t count; left; left -= count) {
		count = left < batch ? left : batch;
		if (gap)
			sleep_until(start += gap);
		*end++ = now();
		if (sets)
			set(count, delay);
		if (works)
			work(count);
		*end++ = now();
	}
	require(!wheel || timewheel_sync(wheel) == 0);
	*end++ = now();
	for (const int64_t *time = times; time < end; time++)
		printf("%lld ", (long long)*time);
	free(times);
}

int main(int argc, char **argv)
{
	char order[128];

	if (argc != 5)
		errx(2, "usage: served timewheel|beanstalkd|Redis SOCKET NUMBER JOBS");
	join(argv[1], argv[2]);
	make_jobs(atol(argv[3]), atol(argv[4]));
	for (;;) {
		printf("%zu\n", queue->held());
		fflush(stdout);
		if (!fgets(order, sizeof(order), stdin))
			return 0;
		obey(order);
	}
}
