/* SPDX-License-Identifier: MIT */
/*
 * A store: the SQLite file that holds a wheel, whether a keeper or a save wrote it.
 * docs/durable.md has its schema.
 *
 * Nothing here prints or exits. A function that returns int gives 0 or -errno, and
 * leaves words for the user in store->reason. -EUCLEAN means that the file is at fault,
 * so that trying again will not help. Close a store even if opening it failed.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <sqlite3.h>
#include <stdbool.h>
#include <timewheel.h>

/* The table "wheel". */
struct stored_wheel {
	const char *name;	/* only written */
	struct timewheel_create plan;	/* its settings, and the node's owner and mode */
	bool paused;
	uint64_t instance;
	bool restored;		/* that instance has had all the timers */
	bool copying;		/* the timers may differ from that instance's */
	uint64_t change;	/* the last that was applied */
	int64_t copy;		/* counts the copies begun */
	int64_t origin_ns;	/* a stored time less the same on the wheel's clock */
	int64_t step_ns;	/* a wall-clock time less the same as stored */
};

enum store_statement {
	PUT_TIMER, UPDATE_TIMER, DELETE_TIMER, SWEEP, PUT_WHEEL, BEGIN, COMMIT, NR_STATEMENTS
};

struct store {
	const char *path;	/* as the caller gave it */
	char *real_path;	/* with links followed; SQLite's own files lie beside this */
	int fd;			/* holds the lock; -1 while there is no file */
	bool has_wheel;		/* false for a file that is missing or new */
	struct sqlite3 *db;
	struct sqlite3_stmt *statements[NR_STATEMENTS];
	int64_t next_row;	/* unless 0, each new row goes before the last, from this rowid */
	int error;		/* the errno of the first failure; all later SQL is skipped */
	char reason[512];
};

/* open.c */

/*
 * For the one writer, in two steps so that a file can still be refused unchanged.
 * The first locks and checks the file, and reads any @wheel. The second may create it.
 */
int store_claim(struct store *store, const char *path, struct stored_wheel *wheel);
int store_open_to_write(struct store *store);

/* Checks the file and shows it as of this moment, also under a keeper. It needs no write access. */
int store_open_to_read(struct store *store, const char *path, struct stored_wheel *wheel);
/* An empty file in the temporary folder, which has no name and ends with the store. */
int store_open_scratch(struct store *store);
/* Keeps writers off @path until the store is closed, and leaves no log beside it. */
int store_hold_for_replacing(struct store *store, const char *path);
void store_close(struct store *store);

/* SQLite goes on writing to a file that has lost its name. */
bool store_has_moved(struct store *store);

/* check.c */

int store_check(struct store *store, struct stored_wheel *wheel);

/* write.c. The first write begins a transaction, and the commit tells of any failure. */

int store_create_tables(struct store *store);
/* The same with no journal and no flush, for a file that is thrown away if anything fails. */
int store_create_scratch_tables(struct store *store);
int store_prepare_writes(struct store *store);

/* The times of @job are as the feed shows them; see struct timewheel_follow. */
void store_put(struct store *store, const struct stored_wheel *wheel,
	       const struct timewheel_job *job);
/* For all but the payload. */
void store_update(struct store *store, const struct stored_wheel *wheel,
		  const struct timewheel_job *job);
/* Returns whether it was there. */
bool store_delete(struct store *store, const char *key);
/* Deletes some timers that the latest copy lacks. Start *@row at 0; false is the end. */
bool store_sweep(struct store *store, const struct stored_wheel *wheel, int64_t *row);
/* On success all is on disk. On failure all is undone, and the store can be used again. */
int store_commit(struct store *store, const struct stored_wheel *wheel);

#endif
