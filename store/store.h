/* SPDX-License-Identifier: MIT */
/*
 * The SQLite database of a kept wheel; docs/durable.md has its schema. Writes
 * begin a transaction. After one fails the rest do nothing, and the commit tells.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <sqlite3.h>
#include <stdbool.h>

#include "cli/creating.h"

#define WHEEL_COLUMNS	"clock, instance, tick_ns, slots, max, max_bytes, lease_ns, attempts, " \
			"backoff_ns, backoff_max_ns, uid, gid, mode, paused, restored, copying, " \
			"change, copy, origin_ns, step_ns"

/* The table "wheel". */
struct stored_wheel {
	const char *name;	/* only written */
	struct wheel_plan plan;
	bool paused;
	uint64_t instance;
	bool restored;		/* that instance has had all the timers */
	bool copying;		/* the timers may differ from that instance's */
	uint64_t change;	/* the last that was applied */
	int64_t copy;		/* counts the copies begun */
	int64_t origin_ns;	/* a stored time less the same on the wheel's clock */
	int64_t step_ns;	/* a wall-clock time less the same as stored */
};

enum statement {
	PUT_TIMER, UPDATE_TIMER, DELETE_TIMER, SWEEP, PUT_WHEEL, BEGIN, COMMIT, NR_STATEMENTS
};

extern const char *const store_statement_texts[NR_STATEMENTS];

struct store {
	const char *path;
	int lock_fd;
	struct sqlite3 *db;
	struct sqlite3_stmt *statements[NR_STATEMENTS];
	int error;		/* an errno, since the last commit */
	char reason[160];
};

/*
 * Locks and checks the file, and changes nothing. Returns false if it is new or
 * missing. For these two, a failure is explained and ends the program.
 */
bool store_inspect(struct store *store, const char *path, struct stored_wheel *wheel);
void store_open(struct store *store, bool is_new);
void store_close(struct store *store);

void store_put(struct store *store, const struct stored_wheel *wheel,
	       const struct timewheel_record *timer);
/* For all but the payload. */
void store_update(struct store *store, const struct stored_wheel *wheel,
		  const struct timewheel_record *timer);
/* Returns whether it was there. */
bool store_delete(struct store *store, const char *key);
/* Deletes some timers that the latest copy lacks. Start *@row at 0; false is the end. */
bool store_sweep(struct store *store, const struct stored_wheel *wheel, int64_t *row);

/* Returns 0 once all is on disk; or an errno, with store->reason, and all is undone. */
int store_commit(struct store *store, const struct stored_wheel *wheel);
bool store_has_moved(struct store *store);

#endif
