/* SPDX-License-Identifier: MIT */
/*
 * A store: the SQLite file that holds a wheel, whether a keeper or a save wrote it.
 * schema.h has its tables.
 *
 * Nothing here exits, and only a rebuild prints. A function that returns int gives 0 or
 * -errno, and leaves words for the user in store->reason. -EUCLEAN means that the file is
 * at fault, so that trying again will not help. Close a store even if opening it failed.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "store/keys.h"
#include "store/pending.h"
#include "store/rows.h"

enum store_statement {
	ADD_TIMER, REPLACE_TIMER, UPDATE_TIMER, DELETE_TIMERS,
	READ_NAMES, APPEND_NAMES, DELETE_NAMES, READ_MARKS, WRITE_MARKS, DELETE_MARKS,
	PUT_WHEEL, COUNT_PAGES, BEGIN, COMMIT, NR_STATEMENTS
};

struct store {
	const char *path;	/* as the caller gave it */
	char *real_path;	/* with links followed; SQLite's own files lie beside this */
	int fd;			/* holds the lock; -1 while there is no file */
	struct sqlite3 *db;
	struct sqlite3_stmt *statements[NR_STATEMENTS];
	struct store_log *log;	/* only the writer has one */
	bool has_no_writer;	/* it is open to read, and keeps writers off */

	/* What the check found. */
	int64_t version;
	bool has_wheel;		/* false for a file that is missing or new */
	struct stored_wheel found;
	bool is_damaged, lacks_rosters;
	/* Only their keys were read, since a restore reads and checks every row anyway. */
	bool has_unchecked_rows;
	/* Unless empty: why it may lack timers that cannot be named, or have wrong ones. */
	char doubt[256];
	bool will_be_renewed;	/* the writer says: a wheel has all the timers, so doubt is idle */

	int64_t commits;	/* of a keeper that was current */
	struct row_keys keys;
	size_t timers_left_out;	/* by a rebuild, since they were damaged */
	int64_t last_number;	/* that a row was given */
	struct pending pending;
	bool counts_down;	/* each new row goes before the last */
	int error;		/* the errno of the first failure; all later SQL is skipped */
	char reason[512];
};

/* open.c */

enum depth { CHECK_ALL, CHECK_ALL_BUT_ROWS };

/* For the one writer: locks and checks the file, and does not change it. It may be missing. */
int store_claim(struct store *store, const char *path, enum depth depth);
/* Checks the file and shows it as of this moment, also under a keeper. It needs no write access. */
int store_open_to_read(struct store *store, const char *path);
/* An empty file in the temporary folder, which has no name and ends with the store. */
int store_open_scratch(struct store *store);
/* Keeps writers off @path until the store is closed, and leaves no log beside it. */
int store_hold_for_replacing(struct store *store, const char *path);
void store_close(struct store *store);

/* takeover.c */

/*
 * For a claimed store. A file that is missing, damaged or of an earlier schema is first
 * replaced by a sound one. That records @wheel, if there was none. A file that is in
 * doubt is refused, unless it will be renewed.
 */
int store_open_to_write(struct store *store, const struct stored_wheel *wheel);
/* Takes a store back to being claimed, and so shows what a new keeper would find. */
int store_check_again(struct store *store, enum depth depth);
/* For a claimed store whose file is of no use: opening it to write will set that aside. */
void store_disown(struct store *store);

/* check.c */

int store_check(struct store *store);

/* rebuild.c */

bool store_needs_rebuild(const struct store *store);
/* Fills the empty file of @to with the wheel and the sound rows of @from, and names the others. */
int store_rebuild(struct store *to, struct store *from);

/* write.c. The first write begins a transaction, and the commit tells of any failure. */

/* With no journal and no flush, for a file that is thrown away if anything fails. */
int store_create_tables(struct store *store);
int store_prepare_writes(struct store *store);

void store_put(struct store *store, const struct timer_row *row);
/* Returns whether the key is new. If not, it changes nothing. */
bool store_add(struct store *store, const struct timer_row *row);
/* For all but the payload. It leaves alone the numbers above @spared_after, up to @spared_last. */
void store_update(struct store *store, const struct timer_row *row, int64_t spared_after,
		  int64_t spared_last);
/* Returns whether it was there. */
bool store_delete(struct store *store, const char *key);
void store_add_history(struct store *store, int64_t number,
		       const struct value row[NR_HISTORY_COLUMNS]);
/* Changes gather in memory. Call this before a query or a statement of your own. */
void store_flush(struct store *store);
/* For a caller that writes by statements of its own. */
void store_begin(struct store *store);
/* Gives the rows of @wheel's epoch wall-clock times, so that no later step moves them. */
void store_end_epoch(struct store *store, const struct stored_wheel *wheel);
/* On success all is on disk. On failure all is undone, and the store can be used again. */
int store_commit(struct store *store, const struct stored_wheel *wheel);
void store_roll_back(struct store *store);

#endif
