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
 * - A mail that fails is the wheel's to retry, and at last to keep as a dead
 *   timer. So a mail may be sent twice, or be lost with the wheel.
 */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "orders.h"

/* An order has one timer for each, so that a late cancel cannot hit the other. */
enum wait { FOR_PAYMENT, FOR_RATING };

static const char *const key_prefixes[] = { "unpaid:", "unrated:" };

struct key {
	char text[sizeof("unrated:") + OID_MAX];
};

/* For ?1 to ?4 in a statement. */
struct values {
	const char *oid;
	int64_t time, number;
	const char *email;
};

static const char schema[] =
	"PRAGMA journal_mode = WAL;"
	"CREATE TABLE IF NOT EXISTS t_order (oid TEXT PRIMARY KEY, email TEXT NOT NULL,"
	"  status TEXT NOT NULL, create_time INTEGER NOT NULL, finish_time INTEGER,"
	"  close_time INTEGER, stars INTEGER);"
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

/* Returns whether it changed a row. */
static bool run(struct shop *shop, const char *sql, struct values values)
{
	sqlite3_stmt *statement;

	check_db(shop, sqlite3_prepare_v2(shop->db, sql, -1, &statement, NULL));
	sqlite3_bind_text(statement, 1, values.oid, -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 2, values.time);
	sqlite3_bind_int64(statement, 3, values.number);
	sqlite3_bind_text(statement, 4, values.email, -1, SQLITE_STATIC);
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

static struct key key_of(const char *oid, enum wait wait)
{
	struct key key;

	snprintf(key.text, sizeof(key.text), "%s%s", key_prefixes[wait], oid);
	return key;
}

/* The payload is the address to tell. */
static void set_timer(struct shop *shop, enum wait wait, struct values order)
{
	int64_t allowed = wait == FOR_PAYMENT ? shop->time_to_pay : shop->time_to_rate;

	if (shop->wheel)
		check_wheel(timewheel_set_job(shop->wheel, key_of(order.oid, wait).text,
					      order.time + allowed, order.email,
					      wait == FOR_PAYMENT ? strlen(order.email) : 0,
					      TIMEWHEEL_WALL_CLOCK));
}

static bool begin_wait(struct shop *shop, enum wait wait, const char *sql, struct values order)
{
	bool changed;

	execute(shop, "BEGIN IMMEDIATE");
	changed = run(shop, sql, order);
	if (changed)
		set_timer(shop, wait, order);
	execute(shop, "COMMIT");
	return changed;
}

static bool end_wait(struct shop *shop, enum wait wait, const char *sql, struct values order)
{
	bool changed = run(shop, sql, order);

	if (changed && shop->wheel)
		check_wheel(timewheel_cancel_job(shop->wheel, key_of(order.oid, wait).text, 0));
	return changed;
}

bool order_place(struct shop *shop, const char *oid, const char *email)
{
	return begin_wait(shop, FOR_PAYMENT,
			  "INSERT OR IGNORE INTO t_order (oid, email, status, create_time)"
			  " VALUES (?1, ?4, 'unpaid', ?2)",
			  (struct values){ oid, wall_clock(), .email = email });
}

bool order_pay(struct shop *shop, const char *oid)
{
	return end_wait(shop, FOR_PAYMENT,
			"UPDATE t_order SET status = 'paid' WHERE oid = ?1 AND status = 'unpaid'",
			(struct values){ oid });
}

bool order_finish(struct shop *shop, const char *oid)
{
	return begin_wait(shop, FOR_RATING,
			  "UPDATE t_order SET status = 'finished', finish_time = ?2"
			  " WHERE oid = ?1 AND status = 'paid'",
			  (struct values){ oid, wall_clock() });
}

static const char rate[] = "UPDATE t_order SET status = 'rated', close_time = ?2, stars = ?3"
			   " WHERE oid = ?1 AND status = 'finished'";

bool order_rate(struct shop *shop, const char *oid, int stars)
{
	return end_wait(shop, FOR_RATING, rate, (struct values){ oid, wall_clock(), stars });
}

static void set_all_timers(struct shop *shop)
{
	static const char sql[] =
		"SELECT status = 'finished', oid, coalesce(finish_time, create_time), email"
		" FROM t_order WHERE status IN ('unpaid', 'finished')";
	sqlite3_stmt *waiting;

	check_db(shop, sqlite3_prepare_v2(shop->db, sql, -1, &waiting, NULL));
	while (sqlite3_step(waiting) == SQLITE_ROW)
		set_timer(shop, sqlite3_column_int(waiting, 0), (struct values){
			.oid = (const char *)sqlite3_column_text(waiting, 1),
			.time = sqlite3_column_int64(waiting, 2),
			.email = (const char *)sqlite3_column_text(waiting, 3),
		});
	check_db(shop, sqlite3_finalize(waiting));
}

/* Another instance means a reboot or a new wheel, which has none of our timers. */
void shop_recover(struct shop *shop)
{
	static const char note_instance[] =
		"INSERT INTO t_wheel VALUES (1, ?3) ON CONFLICT (only) DO UPDATE"
		" SET instance = ?3 WHERE instance != ?3";
	struct timewheel_status status;

	check_wheel(timewheel_describe(shop->wheel, &status));
	if (!status.settings.lease_ns)
		errx(1, "the wheel needs a lease, or a crash could lose an event");
	execute(shop, "BEGIN IMMEDIATE");
	if (run(shop, note_instance, (struct values){ NULL, 0, (int64_t)status.instance }))
		set_all_timers(shop);
	execute(shop, "COMMIT");
}

static bool send_mail(struct shop *shop, const char *email, const char *oid)
{
	char *const arguments[] = { shop->mailer, (char *)email, (char *)oid, NULL };
	pid_t child;
	int status;

	return !posix_spawnp(&child, shop->mailer, NULL, NULL, arguments, environ) &&
	       waitpid(child, &status, 0) == child && !status;
}

bool shop_expire(struct shop *shop, const struct timewheel_job *job)
{
	/* It matches a cancelled order too, whose mail may have failed the last time. */
	static const char cancel[] =
		"UPDATE t_order SET status = 'cancelled', close_time = coalesce(close_time, ?2)"
		" WHERE oid = ?1 AND status IN ('unpaid', 'cancelled')";
	const char *unpaid = key_prefixes[FOR_PAYMENT], *colon = strchr(job->key, ':');
	const char *oid = colon ? colon + 1 : NULL;
	bool matched = run(shop, strncmp(job->key, unpaid, strlen(unpaid)) == 0 ? cancel : rate,
			   (struct values){ oid, wall_clock(), 5 });

	if (matched && job->payload_size && !send_mail(shop, job->payload, oid))
		check_wheel(timewheel_retry_job(shop->wheel, job, 0, TIMEWHEEL_DEFAULT_DELAY));
	else
		check_wheel(timewheel_ack_job(shop->wheel, job, 0));
	return matched;
}
