/* SPDX-License-Identifier: MIT */
/*
 * Rosters say which rows the table should have, so that those of a damaged page are missed and
 * can be named. Each is for a group of row numbers. Its names are written with the rows. Its
 * marks, a bit for each row, are in a table of their own, so that deleting writes few pages.
 */
#ifndef STORE_ROSTERS_H
#define STORE_ROSTERS_H

#include "store/store.h"

#define GROUP_ROWS	(1 << GROUP_BITS)

/* These three are for a transaction. */
void rosters_enter(struct store *store, int64_t number, const char *key);
void rosters_flush(struct store *store);
/* For after a flush. @numbers are sorted. */
void rosters_strike(struct store *store, const int64_t *numbers, size_t count);

/* A check of the rows against the marks. */
struct roll_call {
	sqlite3_stmt *marks;
	int64_t group;
	uint32_t unseen;
	bool is_over, has_missed;
	bool has_met_stranger;	/* a row with no mark, as one that was added by hand */
};

struct roll_call roll_call_begin(struct store *store);
/* For each row, in order. */
void roll_call_see(struct roll_call *call, struct store *store, int64_t number);
/* Returns whether every row that is marked was seen. */
bool roll_call_end(struct roll_call *call, struct store *store);

/* Goes through the timers without reading their table. */
struct name_walk {
	int64_t number;
	const char *key;

	sqlite3_stmt *rosters;
	char **lines, **next;
};

struct name_walk name_walk_begin(struct store *store);
/* Returns whether there is one more. After the last, or a failure, it has freed the walk. */
bool name_walk_next(struct name_walk *walk, struct store *store);

#endif
