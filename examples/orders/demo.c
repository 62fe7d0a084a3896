// SPDX-License-Identifier: MIT
/*
 * Usage: orders-demo FOLDER WHEEL
 *
 * The same customers use five shops, for over two days of real timers. One shop
 * has a wheel, and the others scan their table as cron would have them. Each is
 * a process, and they share one CPU, on which the scans give way.
 */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "orders.h"

#define ORDERS		10000
#define PAGE_ROWS	100
#define MINUTE		((int64_t)TIMEWHEEL_MINUTE)
#define HOUR		((int64_t)TIMEWHEEL_HOUR)
#define NR_WAYS		5

static struct way {
	const char *name;
	int64_t interval;
	bool indexed;
	struct shop shop;
	int64_t queries, in_vain, rows_visited;
} ways[NR_WAYS] = {
	{ "timewheel" },
	{ "hourly scan", HOUR }, { "hourly scan, index", HOUR, true },
	{ "scan a minute", MINUTE }, { "scan a minute, index", MINUTE, true },
};

static struct timewheel_tasks *world;
static struct way *this_way;

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static sqlite3_stmt *prepare(struct way *way, const char *sql, int64_t first, int64_t second)
{
	sqlite3_stmt *statement;

	if (sqlite3_prepare_v2(way->shop.db, sql, -1, &statement, NULL))
		errx(1, "%s", sqlite3_errmsg(way->shop.db));
	sqlite3_bind_int64(statement, 1, first);
	sqlite3_bind_int64(statement, 2, second);
	return statement;
}

static void run(struct way *way, const char *sql, int64_t first, int64_t second)
{
	sqlite3_stmt *statement = prepare(way, sql, first, second);

	sqlite3_step(statement);
	if (sqlite3_finalize(statement))
		errx(1, "%s", sqlite3_errmsg(way->shop.db));
}

/* Selects a page of overdue orders and updates each, until none is left. */
static void scan(struct way *way, const char *select, const char *update, int64_t wait)
{
	int64_t rows[PAGE_ROWS];
	int found;

	do {
		sqlite3_stmt *page = prepare(way, select, wall_clock() - wait, PAGE_ROWS);
		int steps;

		for (found = 0; sqlite3_step(page) == SQLITE_ROW; found++)
			rows[found] = sqlite3_column_int64(page, 0);
		steps = sqlite3_stmt_status(page, SQLITE_STMTSTATUS_FULLSCAN_STEP, false);
		sqlite3_finalize(page);

		run(way, "BEGIN", 0, 0);
		for (int i = 0; i < found; i++)
			run(way, update, rows[i], wall_clock());
		run(way, "COMMIT", 0, 0);
		way->queries += 1 + found;
		way->in_vain += !found;
		way->rows_visited += (steps ? steps + 1 : found) + found;
	} while (found == PAGE_ROWS);
}

static void run_cron_job(struct timewheel_task *task, void *argument)
{
	struct way *way = argument;

	scan(way, "SELECT rowid FROM t_order WHERE status = 'unpaid' AND create_time <= ?1"
	     " LIMIT ?2",
	     "UPDATE t_order SET status = 'cancelled', close_time = ?2"
	     " WHERE rowid = ?1 AND status = 'unpaid'", way->shop.time_to_pay);
	scan(way, "SELECT rowid FROM t_order WHERE status = 'finished' AND finish_time <= ?1"
	     " LIMIT ?2",
	     "UPDATE t_order SET status = 'rated', stars = 5, close_time = ?2"
	     " WHERE rowid = ?1 AND status = 'finished'", way->shop.time_to_rate);
}

static void expire_one(struct way *way)
{
	struct timewheel_job *job;
	bool changed;

	check(timewheel_take_jobs(way->shop.wheel, &job, 1), "read");
	changed = shop_expire(&way->shop, job);
	free(job);
	way->queries++;
	way->in_vain += !changed;
	way->rows_visited++;
}

/* Three in ten never pay, and of the rest three in seven never rate. */
static struct customer {
	enum { PLACE, PAY, FINISH, RATE } next;
	unsigned int seed;
} customers[ORDERS];

static void act_within(struct timewheel_task *task, struct customer *customer, int64_t ns)
{
	check(timewheel_task_after(task, ns / RAND_MAX * rand_r(&customer->seed)), "set");
}

static void act(struct timewheel_task *task, void *argument)
{
	struct customer *customer = argument;
	struct shop *shop = &this_way->shop;
	long number = customer - customers + 1;
	char oid[OID_MAX];

	snprintf(oid, sizeof(oid), "A-%05ld", number);
	if (!(customer->next == PLACE ? order_place(shop, oid, "") :
	      customer->next == PAY ? order_pay(shop, oid) :
	      customer->next == FINISH ? order_finish(shop, oid) : order_rate(shop, oid, 4)))
		errx(1, "%s: order %s was closed too soon", this_way->name, oid);
	if (customer->next == RATE || (customer->next == PLACE && number % 10 < 3) ||
	    (customer->next == FINISH && number % 10 < 6))
		return;
	customer->next++;
	act_within(task, customer, 25 * MINUTE);
}

static void open_shop(struct way *way, const char *folder, const char *wheel)
{
	struct timewheel_task *cron;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.db", folder, way->name);
	shop_open(&way->shop, path, way->interval ? NULL : wheel);
	run(way, "PRAGMA locking_mode = EXCLUSIVE", 0, 0);
	run(way, "PRAGMA synchronous = OFF", 0, 0);
	if (way->indexed) {
		run(way, "CREATE INDEX unpaid ON t_order (status, create_time)", 0, 0);
		run(way, "CREATE INDEX unrated ON t_order (status, finish_time)", 0, 0);
	}
	if (!way->interval) {
		shop_recover(&way->shop);
		return;
	}
	check(timewheel_task_new(&cron, world, run_cron_job, way), "task");
	check(timewheel_task_every(cron, way->interval), "set");
}

/* Whether every order ended as it should, and none too soon. */
static bool report(struct way *way)
{
	sqlite3_stmt *late = prepare(way,
		"SELECT count(*), min(ns), avg(ns) / 1e9, max(ns) / 1e9 FROM (SELECT close_time -"
		" iif(stars, finish_time + ?2, create_time + ?1) AS ns FROM t_order"
		" WHERE iif(oid GLOB '*[0-2]', status = 'cancelled',"
		" oid GLOB '*[3-5]' AND stars = 5))",
		way->shop.time_to_pay, way->shop.time_to_rate);
	bool right = sqlite3_step(late) == SQLITE_ROW &&
		     sqlite3_column_int(late, 0) == ORDERS * 6 / 10 &&
		     sqlite3_column_int64(late, 1) >= 0;

	printf("%-21s %8" PRId64 " %8" PRId64 " %13" PRId64 " %11.4f s %11.4f s%s\n", way->name,
	       way->queries, way->in_vain, way->rows_visited, sqlite3_column_double(late, 2),
	       sqlite3_column_double(late, 3), right ? "" : "  WRONG");
	sqlite3_finalize(late);
	return right;
}

static void live_until(struct way *way, int64_t end)
{
	struct pollfd fds[] = {
		{ way->shop.wheel ? timewheel_fd(way->shop.wheel) : -1, POLLIN },
		{ timewheel_tasks_fd(world), POLLIN },
	};
	int64_t left;

	while ((left = end - timewheel_tasks_now(world)) > 0) {
		poll(fds, 2, (int)(left / 1000000 + 1));
		if (fds[0].revents)
			expire_one(way);
		else
			check(timewheel_tasks_dispatch(world, 0), "dispatch");
	}
}

static bool run_shop(struct way *way, const char *folder, const char *wheel, int64_t start)
{
	struct timewheel_task *task;

	this_way = way;
	if (way->interval)
		sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){});
	check(timewheel_tasks_new(&world, NULL), "tasks");
	open_shop(way, folder, wheel);
	for (int i = 0; i < ORDERS; i++) {
		customers[i].seed = random();
		check(timewheel_task_new(&task, world, act, &customers[i]), "task");
		act_within(task, &customers[i], 2 * HOUR);
	}

	for (int hours = 1; hours <= 53; hours += hours < 3 ? 1 : 10) {
		live_until(way, start + hours * HOUR);
		if (!way->interval)
			printf("after %2d h the wheel has closed %" PRId64 " orders\n", hours,
			       way->queries);
	}
	if (!way->interval)
		printf("\n%-21s %8s %8s %13s %13s %13s\n", "", "queries", "in vain",
		       "rows visited", "mean late", "worst late");
	/* A minute apart, so that the rows come in order. */
	live_until(way, start + 53 * HOUR + (way - ways) * MINUTE);
	return report(way) && (way->interval || !way->in_vain);
}

int main(int argc, char **argv)
{
	int64_t start = timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC);
	int status, failures = 0;

	if (argc != 3)
		errx(2, "usage: orders-demo FOLDER WHEEL");
	setlinebuf(stdout);
	for (struct way *way = ways; way < ways + NR_WAYS; way++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child)
			return !run_shop(way, argv[1], argv[2], start);
	}
	while (wait(&status) > 0)
		failures += status != 0;
	return failures;
}
