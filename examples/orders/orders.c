// SPDX-License-Identifier: MIT
/*
 * The database is the record, and the wheel only says when to look at it.
 *
 * - A timer is set before the commit that needs it, and cancelled or
 *   acknowledged after the commit that ends the need. A crash between the two
 *   leaves a needless timer, and never an order without one.
 * - Updates are conditional, so a needless or repeated event changes nothing.
 * - Timers are set under the database's write lock, which an expiry and a
 *   recovery take too. Neither can come between a timer and its commit.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "orders.h"

/* An order has one timer for each, so that a late cancel cannot hit the other. */
enum wait { FOR_PAYMENT, FOR_RATING };

#define TIMER_ID(oid, wait)	((uint64_t)(oid) * 2 + (wait))

static const char schema[] =
	"PRAGMA journal_mode = WAL;"
	"CREATE TABLE IF NOT EXISTS t_order (oid INTEGER PRIMARY KEY, status TEXT NOT NULL,"
	"  create_time INTEGER NOT NULL, finish_time INTEGER, close_time INTEGER, stars INTEGER);"
	"CREATE TABLE IF NOT EXISTS t_wheel (only INTEGER PRIMARY KEY, instance INTEGER)";

int64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * (int64_t)TIMEWHEEL_SECOND + now.tv_nsec;
}

static void check_wheel(int result)
{
	if (result < 0)
		errx(1, "wheel: %s", strerror(-result));
}

static void check_db(struct shop *shop, int result)
{
	if (result != SQLITE_OK)
		errx(1, "database: %s", sqlite3_errmsg(shop->db));
}

/* Runs a statement on up to three numbers. Returns whether it changed a row. */
static bool run(struct shop *shop, const char *sql, int64_t first, int64_t second, int64_t third)
{
	const int64_t values[] = { first, second, third };
	sqlite3_stmt *statement;

	check_db(shop, sqlite3_prepare_v2(shop->db, sql, -1, &statement, NULL));
	for (int i = 0; i < 3 && i < sqlite3_bind_parameter_count(statement); i++)
		sqlite3_bind_int64(statement, i + 1, values[i]);
	sqlite3_step(statement);
	check_db(shop, sqlite3_finalize(statement));
	return sqlite3_changes(shop->db);
}

static void execute(struct shop *shop, const char *sql)
{
	check_db(shop, sqlite3_exec(shop->db, sql, NULL, NULL, NULL));
}

void shop_open(struct shop *shop, const char *database, const char *wheel)
{
	*shop = (struct shop){
		.time_to_pay = 30 * TIMEWHEEL_MINUTE,
		.time_to_rate = 48 * TIMEWHEEL_HOUR,
	};
	check_db(shop, sqlite3_open(database, &shop->db));
	sqlite3_busy_timeout(shop->db, 60000);
	execute(shop, schema);
	if (wheel)
		check_wheel(timewheel_open_named(&shop->wheel, wheel,
						 TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE));
}

void shop_close(struct shop *shop)
{
	timewheel_close(shop->wheel);
	sqlite3_close(shop->db);
}

static void set_timer(struct shop *shop, int64_t oid, enum wait wait, int64_t since)
{
	int64_t deadline = since + (wait == FOR_PAYMENT ? shop->time_to_pay : shop->time_to_rate);

	if (shop->wheel)
		check_wheel(timewheel_set(shop->wheel, TIMER_ID(oid, wait), deadline, 0, 0,
					  TIMEWHEEL_WALL_CLOCK));
}

static bool begin_wait(struct shop *shop, int64_t oid, enum wait wait, const char *sql)
{
	int64_t now = wall_clock();
	bool changed;

	execute(shop, "BEGIN IMMEDIATE");
	changed = run(shop, sql, oid, now, 0);
	if (changed)
		set_timer(shop, oid, wait, now);
	execute(shop, "COMMIT");
	return changed;
}

static bool end_wait(struct shop *shop, int64_t oid, enum wait wait, bool changed)
{
	if (changed && shop->wheel)
		check_wheel(timewheel_cancel(shop->wheel, TIMER_ID(oid, wait), 0));
	return changed;
}

bool order_place(struct shop *shop, int64_t oid)
{
	return begin_wait(shop, oid, FOR_PAYMENT,
			  "INSERT OR IGNORE INTO t_order (oid, status, create_time)"
			  " VALUES (?1, 'unpaid', ?2)");
}

bool order_pay(struct shop *shop, int64_t oid)
{
	return end_wait(shop, oid, FOR_PAYMENT,
			run(shop, "UPDATE t_order SET status = 'paid'"
			    " WHERE oid = ?1 AND status = 'unpaid'", oid, 0, 0));
}

bool order_finish(struct shop *shop, int64_t oid)
{
	return begin_wait(shop, oid, FOR_RATING,
			  "UPDATE t_order SET status = 'finished', finish_time = ?2"
			  " WHERE oid = ?1 AND status = 'paid'");
}

bool order_rate(struct shop *shop, int64_t oid, int stars)
{
	return end_wait(shop, oid, FOR_RATING,
			run(shop, "UPDATE t_order SET status = 'rated', stars = ?2, close_time = ?3"
			    " WHERE oid = ?1 AND status = 'finished'", oid, stars, wall_clock()));
}

static void set_all_timers(struct shop *shop)
{
	static const char sql[] =
		"SELECT oid, status = 'finished', coalesce(finish_time, create_time)"
		" FROM t_order WHERE status IN ('unpaid', 'finished')";
	sqlite3_stmt *waiting;

	check_db(shop, sqlite3_prepare_v2(shop->db, sql, -1, &waiting, NULL));
	while (sqlite3_step(waiting) == SQLITE_ROW)
		set_timer(shop, sqlite3_column_int64(waiting, 0), sqlite3_column_int(waiting, 1),
			  sqlite3_column_int64(waiting, 2));
	check_db(shop, sqlite3_finalize(waiting));
}

/* Another instance means a reboot or a new wheel, which has none of our timers. */
void shop_recover(struct shop *shop)
{
	struct timewheel_status status;

	check_wheel(timewheel_get_status(shop->wheel, &status));
	if (!status.settings.lease_ns)
		errx(1, "the wheel needs a lease, or a crash could lose an event");
	execute(shop, "BEGIN IMMEDIATE");
	if (run(shop, "INSERT INTO t_wheel VALUES (1, ?1) ON CONFLICT (only) DO UPDATE"
		" SET instance = ?1 WHERE instance != ?1", (int64_t)status.instance, 0, 0))
		set_all_timers(shop);
	execute(shop, "COMMIT");
}

bool shop_expire(struct shop *shop, const struct timewheel_event *event)
{
	bool changed = run(shop, event->id % 2 == FOR_PAYMENT ?
			   "UPDATE t_order SET status = 'cancelled', close_time = ?2"
			   " WHERE oid = ?1 AND status = 'unpaid'" :
			   "UPDATE t_order SET status = 'rated', stars = 5, close_time = ?2"
			   " WHERE oid = ?1 AND status = 'finished'",
			   (int64_t)(event->id / 2), wall_clock(), 0);

	check_wheel(timewheel_ack(shop->wheel, event->id, event->receipt, 0));
	return changed;
}
