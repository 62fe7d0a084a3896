/* SPDX-License-Identifier: MIT */
/* The database's format. A change needs a higher version, and a migration from each before it. */
#ifndef CLI_KEEPER_SCHEMA_H
#define CLI_KEEPER_SCHEMA_H

#include <glib.h>

#define APPLICATION_ID	1953982565	/* "twhe" */
#define SCHEMA_VERSION	1

/* A step of the system clock changes one value, step_ns, and so is stored whole or not at all. */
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
	"  attempt INT NOT NULL, copy INT NOT NULL, payload BLOB NOT NULL) STRICT;\n" \
	"CREATE VIEW IF NOT EXISTS timers AS SELECT key, state,\n" \
	"  strftime('%Y-%m-%dT%H:%M:%fZ', (deadline_ns + step_ns) / 1e9, 'unixepoch')\n" \
	"    AS deadline,\n" \
	"  deadline_ns + step_ns AS deadline_ns,\n" \
	"  coalesce(due_ns, deadline_ns) + step_ns AS due_ns,\n" \
	"  period_ns, data, count, attempt, payload FROM wheel, stored_timers;\n"

#endif
