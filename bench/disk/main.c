// SPDX-License-Identifier: MIT
/*
 * Usage, under bench/disk/guest: disk life | synced | turnover | restore | large  JOBS [NAME]
 *
 * What it costs to have jobs on a disk. Prints rows as bench does, for all stores or one.
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stores.h"

#define WRITERS		16
#define TURNOVERS	10
#define PACED_GAP_NS	MS
#define HOUR		3600
/* A steady turnover: so many jobs at a time, and so often. */
#define STEP_JOBS	16
#define STEP_GAP_NS	(10 * MS)
#define STEPS		500

static size_t jobs_named;

/* A set with no @delay is due at once; others are spread over as long again. */
static void set_new(const struct queue *queue, size_t count, unsigned int delay)
{
	static struct job jobs[BATCH], *list[BATCH];

	for (size_t i = 0; i < count; i++) {
		name_job(&jobs[i], jobs_named++);
		jobs[i].delay = delay ? delay + random() % delay : 0;
		list[i] = &jobs[i];
	}
	queue->set(list, count);
}

static size_t least(size_t one, size_t other)
{
	return one < other ? one : other;
}

static void fill(const struct store *store, size_t count, unsigned int delay)
{
	for (size_t done = 0; done < count; done += BATCH)
		set_new(store->batched, least(BATCH, count - done), delay);
}

/* Made beforehand, so that naming them is not counted. */
static struct job **make_jobs(size_t count)
{
	struct job **list = calloc(count, sizeof(void *) + sizeof(struct job));

	require(list);
	for (size_t i = 0; i < count; i++) {
		list[i] = (struct job *)(list + count) + i;
		name_job(list[i], jobs_named++);
	}
	return list;
}

/* All are on the disk before the first is taken, so no set and ack cancel out in memory. */
static double cost_of_life(const struct store *store, size_t count, size_t batch, int64_t gap)
{
	const struct queue *queue = batch == 1 ? store->single : store->batched;
	struct job **jobs = make_jobs(count);
	int64_t busy = busy_time();

	for (int working = 0; working < 2; working++) {
		int64_t start = now();

		for (size_t done = 0; done < count; done += batch) {
			if (gap)
				sleep_until(start + (int64_t)done * gap);
			if (working)
				queue->work(least(batch, count - done));
			else
				queue->set(jobs + done, least(batch, count - done));
		}
		store->settle();
		require(queue->held() == (working ? 0 : count));
	}
	busy = busy_time() - busy;
	free(jobs);
	return (double)busy / (double)count;
}

/* The first pass gives each its heap and its files. */
static void measure_life(const struct store *store, size_t count)
{
	store->start(false);
	cost_of_life(store, count, BATCH, 0);
	result(store->name, "life", count, cost_of_life(store, count, 1, 0));
	result(store->name, "batched life", count, cost_of_life(store, count, BATCH, 0));
	result(store->name, "paced life", count / 10,
	       cost_of_life(store, count / 10, 1, PACED_GAP_NS));
	if (store != &kept_wheel)
		return;
	turn_history_off();
	store->settle();
	result(store->name, "life, no history", count, cost_of_life(store, count, 1, 0));
	result(store->name, "batched life, no history", count,
	       cost_of_life(store, count, BATCH, 0));
}

static void write_synced(const struct store *store, struct job **jobs, size_t count)
{
	store->connect();
	for (size_t i = 0; i < count; i++) {
		jobs[i]->delay = HOUR + random() % HOUR;
		store->single->set(jobs + i, 1);
		if (store->sync)
			store->sync();
	}
}

static void measure_synced(const struct store *store, size_t count)
{
	size_t each = count / WRITERS;
	struct job **jobs = make_jobs(count);
	int64_t start, busy;

	store->start(true);
	start = now();
	busy = busy_time();
	for (size_t i = 0; i < WRITERS; i++) {
		pid_t writer = fork();

		require(writer >= 0);
		if (!writer) {
			write_synced(store, jobs + i * each, each);
			_exit(0);
		}
	}
	for (int i = 0, status; i < WRITERS; i++)
		require(wait(&status) > 0 && status == 0);
	result(store->name, "synced", count, (double)(each * WRITERS) * SECOND / (now() - start));
	result(store->name, "synced cost", count, (double)(busy_time() - busy) / (each * WRITERS));
	require(store->single->held() == each * WRITERS);
	free(jobs);
}

/* The queue stays full: each job that is acknowledged makes way for one with a new key. */
static void measure_turnover(const struct store *store, size_t count)
{
	store->start(false);
	fill(store, count, 0);
	store->settle();
	for (int turn = 1; turn <= TURNOVERS; turn++) {
		for (size_t done = 0; done < count; done += BATCH) {
			store->batched->work(least(BATCH, count - done));
			set_new(store->batched, least(BATCH, count - done), 0);
		}
		store->settle();
		if (turn == 1 || turn == TURNOVERS)
			result(store->name, turn == 1 ? "first size" : "last size", count,
			       (double)folder_bytes());
	}
	require(store->batched->held() == count);
}

static void forget_cached_files(void)
{
	int file = open("/proc/sys/vm/drop_caches", O_WRONLY);

	sync();
	require(write(file, "3", 1) == 1);
	close(file);
}

/* Returns how long it was until all were back. */
static double crash_and_restore(const struct store *store, size_t count, int seconds_down)
{
	struct timespec wall;
	int64_t start;

	store->crash();
	forget_cached_files();
	sleep_until(now() + SECOND);
	clock_gettime(CLOCK_REALTIME, &wall);
	wall.tv_sec += seconds_down;
	require(clock_settime(CLOCK_REALTIME, &wall) == 0);
	start = now();
	store->start(true);
	require(store->single->held() == count);
	return (double)(now() - start);
}

/* A stopped keeper misses what the feed has no room for, and must then copy the wheel. */
static void measure_restore(const struct store *store, size_t count)
{
	bool is_ours = store == &kept_wheel;

	store->start(false);
	if (is_ours)
		signal_keeper(SIGSTOP);
	fill(store, count, HOUR);
	if (is_ours)
		signal_keeper(SIGCONT);
	store->settle();
	if (is_ours)
		result(store->name, "catch-up memory", count, (double)keeper_peak_bytes());
	if (store->compact)
		store->compact();
	result(store->name, "restore", count, crash_and_restore(store, count, 0));
	result(store->name, "restored size", count, (double)folder_bytes());
	if (!is_ours)
		return;
	result(store->name, "restore memory", count, (double)keeper_peak_bytes());
	result(store->name, "overdue restore", count, crash_and_restore(store, count, 3 * HOUR));
	result(store->name, "overdue memory", count, (double)keeper_peak_bytes());
}

static int by_length(const void *one, const void *other)
{
	return (*(int64_t *)one > *(int64_t *)other) - (*(int64_t *)one < *(int64_t *)other);
}

/* In each step some jobs are cancelled and as many set, and all that is synced. */
static void measure_steady(const struct store *store, struct job **jobs, size_t count,
			   size_t stride, const char *const measures[3])
{
	struct job **made = make_jobs(STEPS * STEP_JOBS), *chosen[STEP_JOBS], *fresh[STEP_JOBS];
	int64_t waits[STEPS], start = now(), busy = busy_time();
	const int median = STEPS / 2, p99 = STEPS / 100 * 99;

	require(count >= STEP_JOBS);
	for (size_t step = 0; step < STEPS; step++) {
		for (size_t i = 0, n = step * STEP_JOBS; i < STEP_JOBS; i++, n++) {
			chosen[i] = jobs[n * stride % count];
			fresh[i] = made[n];
			fresh[i]->delay = HOUR + n % HOUR;
			jobs[n * stride % count] = fresh[i];
		}
		sleep_until(start + (int64_t)step * STEP_GAP_NS);
		waits[step] = now();
		store->batched->cancel(chosen, STEP_JOBS);
		store->batched->set(fresh, STEP_JOBS);
		if (store->sync)
			store->sync();
		waits[step] = now() - waits[step];
	}
	result(store->name, measures[0], count, (double)(busy_time() - busy) / (STEPS * STEP_JOBS));
	qsort(waits, STEPS, sizeof(*waits), by_length);
	result(store->name, measures[1], count, (double)waits[median]);
	result(store->name, measures[2], count, (double)waits[p99]);
	require(store->single->held() == count);
}

/* A long queue. The client of beanstalkd cannot cancel after a restart. */
static void measure_large(const struct store *store, size_t count)
{
	struct job **jobs = make_jobs(count);

	store->start(false);
	for (size_t i = 0; i < count; i++)
		jobs[i]->delay = HOUR + random() % HOUR;
	for (size_t done = 0; done < count; done += BATCH) {
		store->batched->set(jobs + done, least(BATCH, count - done));
		if (store->sync && done / BATCH % 32 == 0)
			store->sync();
	}
	store->settle();
	if (store->compact)
		store->compact();
	result(store->name, "restore", count, crash_and_restore(store, count, 0));
	result(store->name, "restored size", count, (double)folder_bytes());
	if (store == &logged_beanstalkd)
		return;
	measure_steady(store, jobs, count, 1, (const char *[]){
		"oldest life", "oldest median", "oldest p99"
	});
	measure_steady(store, jobs, count, 7919, (const char *[]){
		"scattered life", "scattered median", "scattered p99"
	});
	if (store != &kept_wheel)
		return;
	result(store->name, "restore memory", count, (double)keeper_peak_bytes());
	result(store->name, "overdue restore", count, crash_and_restore(store, count, 3 * HOUR));
}

int main(int argc, char **argv)
{
	static const struct store *const stores[] = {
		&kept_wheel, &logged_beanstalkd, &logged_redis,
	};
	static const struct {
		const char *name;
		void (*measure)(const struct store *store, size_t count);
	} figures[] = {
		{ "life", measure_life },
		{ "synced", measure_synced },
		{ "turnover", measure_turnover },
		{ "restore", measure_restore },
		{ "large", measure_large },
	};
	size_t count = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
	bool found = false;

	for (size_t i = 0; count >= WRITERS && i < ARRAY_SIZE(figures); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(stores); j++) {
			if (strcmp(argv[1], figures[i].name) != 0 ||
			    (argc > 3 && strcmp(argv[3], stores[j]->name) != 0))
				continue;
			srandom(1);
			empty_folder();
			figures[i].measure(stores[j], count);
			stores[j]->crash();
			found = true;
		}
	}
	if (!found)
		errx(2, "usage: disk life | synced | turnover | restore | large  JOBS [NAME]");
	return 0;
}
