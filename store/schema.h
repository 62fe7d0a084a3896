/* SPDX-License-Identifier: MIT */
/*
 * The database's format. A change needs a higher version, and a way to read each before it.
 * But filling a column that is NULL today is no change, since checksums leave NULLs out.
 */
#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include <glib.h>
#include <timewheel.h>

#define APPLICATION_ID	1953982565	/* "twhe" */
#define SCHEMA_VERSION	4

/*
 * A row's times on the wall clock, given the wheel's epoch and step_ns. A step of the
 * system clock changes only step_ns, and so is stored whole or not at all.
 */
#define STEP_OF_ROW(epoch, step)	"iif(stored_timers.epoch = " epoch ", " step ", 0)"
#define WALL_DEADLINE(epoch, step) \
	"deadline_ns + iif(on_wall, 0, " STEP_OF_ROW(epoch, step) ")"
#define WALL_DUE(epoch, step) \
	"coalesce(due_ns + iif(on_wall AND NOT count AND state != 'dead', 0,\n" \
	"      " STEP_OF_ROW(epoch, step) "),\n" \
	"    " WALL_DEADLINE(epoch, step) ")"

/* A roster is for a group of 32 row numbers, and has that group's number; see rosters.h. */
#define GROUP_BITS	5
#define PLACE_OF(number) "(" number " & ((1 << " G_STRINGIFY(GROUP_BITS) ") - 1))"

/*
 * rows.h says what the columns of "wheel" mean, and values.c how checksums are made. A timer with
 * on_wall follows the system clock, its series_ columns are those of struct timewheel_series, and
 * extra marks the extra run of one that repeats. Only a server stores a receipt; with an attempt
 * of 0 that is the lease of a timer which this one replaced.
 *
 * A number is the rowid, under a name so that VACUUM keeps it. Our connections run no trigger.
 */
#define SCHEMA \
	"PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";\n" \
	"PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION) ";\n" \
	"CREATE TABLE wheel (\n" \
	"  name TEXT NOT NULL, written_ns INT NOT NULL, clock TEXT NOT NULL,\n" \
	"  instance TEXT NOT NULL, tick_ns INT NOT NULL, slots INT NOT NULL,\n" \
	"  max INT NOT NULL, max_bytes INT NOT NULL, lease_ns INT NOT NULL,\n" \
	"  attempts INT NOT NULL, backoff_ns INT NOT NULL, backoff_max_ns INT NOT NULL,\n" \
	"  uid INT NOT NULL, gid INT NOT NULL, mode INT NOT NULL, paused INT NOT NULL,\n" \
	"  restored INT NOT NULL, copying INT NOT NULL, change INT NOT NULL,\n" \
	"  origin_ns INT NOT NULL, step_ns INT NOT NULL, epoch INT NOT NULL,\n" \
	"  commits INT NOT NULL, rate_used INT, max_running INT, rate INT, rate_ns INT,\n" \
	"  history_ns INT, history_rows INT, history_last INT, history_state INT,\n" \
	"  rate_used_ns INT, checksum INT) STRICT;\n" \
	"CREATE TABLE stored_timers (\n" \
	"  key TEXT NOT NULL, state TEXT NOT NULL, deadline_ns INT NOT NULL,\n" \
	"  due_ns INT, period_ns INT NOT NULL, data INT NOT NULL, count INT NOT NULL,\n" \
	"  attempt INT NOT NULL, epoch INT NOT NULL, on_wall INT NOT NULL,\n" \
	"  cron TEXT, zone TEXT, series_due_ns INT, series_next_ns INT,\n" \
	"  series_count INT, series_flags INT, receipt INT, extra INT, error TEXT,\n" \
	"  checksum INT, payload_checksum INT, payload BLOB NOT NULL,\n" \
	"  number INTEGER PRIMARY KEY) STRICT;\n" \
	"CREATE TABLE roster_names (number INTEGER PRIMARY KEY, names TEXT NOT NULL) STRICT;\n" \
	"CREATE TABLE roster_marks (number INTEGER PRIMARY KEY, marks INT NOT NULL) STRICT;\n" \
	"CREATE TRIGGER deleted_by_hand AFTER DELETE ON stored_timers BEGIN\n" \
	"  UPDATE roster_marks SET marks = marks & ~(1 << " PLACE_OF("old.number") ")\n" \
	"  WHERE number = old.number >> " G_STRINGIFY(GROUP_BITS) "; END;\n" \
	"CREATE TABLE stored_history (\n" \
	"  time_ns INT NOT NULL, key TEXT, outcome TEXT NOT NULL, attempt INT,\n" \
	"  late_ns INT, ran_ns INT, error TEXT, checksum INT,\n" \
	"  number INTEGER PRIMARY KEY) STRICT;\n" \
	"CREATE TABLE history_spans (\n" \
	"  latest_ns INT NOT NULL, keys BLOB NOT NULL, checksum INT,\n" \
	"  number INTEGER PRIMARY KEY) STRICT;\n" \
	"CREATE VIEW history AS SELECT\n" \
	"  strftime('%Y-%m-%dT%H:%M:%fZ', time_ns / 1e9, 'unixepoch') AS time,\n" \
	"  time_ns, key, outcome, attempt, late_ns, ran_ns, error FROM stored_history;\n" \
	"CREATE VIEW timers AS SELECT key, state,\n" \
	"  strftime('%Y-%m-%dT%H:%M:%fZ',\n" \
	"    (" WALL_DEADLINE("wheel.epoch", "step_ns") ") / 1e9,\n" \
	"    'unixepoch') AS deadline,\n" \
	"  " WALL_DEADLINE("wheel.epoch", "step_ns") " AS deadline_ns,\n" \
	"  " WALL_DUE("wheel.epoch", "step_ns") " AS due_ns,\n" \
	"  period_ns, data, count, attempt, cron, zone, payload FROM wheel, stored_timers;\n"

/* The columns of each table, in order, but for its number. */
enum wheel_column {
	WHEEL_NAME, WHEEL_WRITTEN, WHEEL_CLOCK, WHEEL_INSTANCE, WHEEL_TICK, WHEEL_SLOTS, WHEEL_MAX,
	WHEEL_MAX_BYTES, WHEEL_LEASE, WHEEL_ATTEMPTS, WHEEL_BACKOFF, WHEEL_BACKOFF_MAX, WHEEL_UID,
	WHEEL_GID, WHEEL_MODE, WHEEL_PAUSED, WHEEL_RESTORED, WHEEL_COPYING, WHEEL_CHANGE,
	WHEEL_ORIGIN, WHEEL_STEP, WHEEL_EPOCH, WHEEL_COMMITS, WHEEL_RATE_USED,
	WHEEL_MAX_RUNNING, WHEEL_RATE, WHEEL_RATE_NS, WHEEL_HISTORY_NS, WHEEL_HISTORY_ROWS,
	WHEEL_HISTORY_LAST, WHEEL_HISTORY_STATE, WHEEL_RATE_USED_NS, WHEEL_CHECKSUM,
	NR_WHEEL_COLUMNS
};

enum timer_column {
	TIMER_KEY, TIMER_STATE, TIMER_DEADLINE, TIMER_DUE, TIMER_PERIOD, TIMER_DATA, TIMER_COUNT,
	TIMER_ATTEMPT, TIMER_EPOCH, TIMER_ON_WALL, TIMER_CRON, TIMER_ZONE, TIMER_SERIES_DUE,
	TIMER_SERIES_NEXT, TIMER_SERIES_COUNT, TIMER_SERIES_FLAGS, TIMER_RECEIPT, TIMER_EXTRA,
	TIMER_ERROR, TIMER_CHECKSUM, TIMER_PAYLOAD_CHECKSUM, TIMER_PAYLOAD, NR_TIMER_COLUMNS
};

enum history_column {
	HISTORY_TIME, HISTORY_KEY, HISTORY_OUTCOME, HISTORY_ATTEMPT, HISTORY_LATE, HISTORY_RAN,
	HISTORY_ERROR, HISTORY_CHECKSUM, NR_HISTORY_COLUMNS
};

/* Earlier schemas are read as if they had today's columns. 1 has one epoch, and no checksums. */
#define FIRST_WHEEL_COLUMNS \
	"name, written_ns, clock, instance, tick_ns, slots, max, max_bytes, lease_ns, attempts, " \
	"backoff_ns, backoff_max_ns, uid, gid, mode, paused, restored, copying, change, " \
	"origin_ns, step_ns"
#define NEWER_WHEEL_COLUMNS	", NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL"
#define WHEEL_COLUMNS_FROM_1 \
	FIRST_WHEEL_COLUMNS ", origin_ns != 0 OR step_ns != 0, 0" NEWER_WHEEL_COLUMNS ", NULL"
#define WHEEL_COLUMNS_FROM_2 \
	FIRST_WHEEL_COLUMNS ", epoch, commits" NEWER_WHEEL_COLUMNS ", checksum"
#define FIRST_WITH_HISTORY	3
#define FIRST_WITH_ROSTERS	4
#define TIMER_COLUMNS_FROM_1 \
	"key, state, deadline_ns, due_ns, period_ns, data, count, attempt, " \
	"coalesce((SELECT origin_ns != 0 OR step_ns != 0 FROM wheel), 0), on_wall, cron, zone, " \
	"series_due_ns, series_next_ns, series_count, series_flags, NULL, NULL, NULL, NULL, " \
	"NULL, payload"

/*
 * A series as a wheel holds it. The rule may be any bytes. The column zone has those
 * after the first NUL, and cron those before; or all of them, if that leaves no zone.
 */
struct series_and_rule {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX + 1];
};

#endif
