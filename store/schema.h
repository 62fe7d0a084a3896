/* SPDX-License-Identifier: MIT */
/* The database's format. A change needs a higher version, and a migration from each before it. */
#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include <glib.h>
#include <timewheel.h>

#define APPLICATION_ID	1953982565	/* "twhe" */
#define SCHEMA_VERSION	1

/*
 * A row's times on the wall clock, given the name of the value step_ns. A step of
 * the system clock changes only that, and so is stored whole or not at all.
 */
#define WALL_DEADLINE(step)	"deadline_ns + iif(on_wall, 0, " step ")"
#define WALL_DUE(step) \
	"coalesce(due_ns + iif(on_wall AND NOT count AND state != 'dead', 0, " step "),\n" \
	"    " WALL_DEADLINE(step) ")"

#define SCHEMA \
	"PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";\n" \
	"PRAGMA user_version = " G_STRINGIFY(SCHEMA_VERSION) ";\n" \
	"CREATE TABLE IF NOT EXISTS wheel (\n" \
	"  name TEXT NOT NULL, written_ns INT NOT NULL, clock TEXT NOT NULL,\n" \
	"  instance TEXT NOT NULL, tick_ns INT NOT NULL, slots INT NOT NULL,\n" \
	"  max INT NOT NULL, max_bytes INT NOT NULL, lease_ns INT NOT NULL,\n" \
	"  attempts INT NOT NULL, backoff_ns INT NOT NULL, backoff_max_ns INT NOT NULL,\n" \
	"  uid INT NOT NULL, gid INT NOT NULL, mode INT NOT NULL, paused INT NOT NULL,\n" \
	"  restored INT NOT NULL, copying INT NOT NULL, change INT NOT NULL,\n" \
	"  copy INT NOT NULL, origin_ns INT NOT NULL, step_ns INT NOT NULL) STRICT;\n" \
	"CREATE TABLE IF NOT EXISTS stored_timers (\n" \
	"  key TEXT NOT NULL UNIQUE, state TEXT NOT NULL, deadline_ns INT NOT NULL,\n" \
	"  due_ns INT, period_ns INT NOT NULL, data INT NOT NULL, count INT NOT NULL,\n" \
	"  attempt INT NOT NULL, copy INT NOT NULL, on_wall INT NOT NULL,\n" \
	"  cron TEXT, zone TEXT, series_due_ns INT, series_next_ns INT,\n" \
	"  series_count INT, series_flags INT, payload BLOB NOT NULL) STRICT;\n" \
	"CREATE VIEW IF NOT EXISTS timers AS SELECT key, state,\n" \
	"  strftime('%Y-%m-%dT%H:%M:%fZ', (" WALL_DEADLINE("step_ns") ") / 1e9,\n" \
	"    'unixepoch') AS deadline,\n" \
	"  " WALL_DEADLINE("step_ns") " AS deadline_ns,\n" \
	"  " WALL_DUE("step_ns") " AS due_ns,\n" \
	"  period_ns, data, count, attempt, cron, zone, payload FROM wheel, stored_timers;\n"

/* In the order in which they are read and written. */
#define WHEEL_COLUMNS	"clock, instance, tick_ns, slots, max, max_bytes, lease_ns, attempts, " \
			"backoff_ns, backoff_max_ns, uid, gid, mode, paused, restored, copying, " \
			"change, copy, origin_ns, step_ns"

/*
 * A series as a wheel holds it. The rule may be any bytes. The column zone has those
 * after the first NUL, and cron those before; or all of them, if that leaves no zone.
 */
struct series_and_rule {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX + 1];
};

#endif
