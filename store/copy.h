/* SPDX-License-Identifier: MIT */
/*
 * Making a store agree with a running wheel, a little at a time. A copy first asks the wheel
 * about each row, which frees room, and then lists the wheel for the timers that have none.
 * At its end every key is as it was at some moment since its beginning.
 */
#ifndef STORE_COPY_H
#define STORE_COPY_H

#include "store/store.h"

enum copy_phase { COPY_NONE, COPY_WANTED, COPY_ROWS, COPY_TIMERS };

struct copy {
	enum copy_phase phase;
	int64_t row, last_row;	/* the rowids above the first, up to the second, are yet to come */
	uint64_t cursor;	/* of the listing */
};

/* What is copied, and where to. @wheel is the keeper's handle. */
struct copy_ends {
	struct timewheel *wheel;
	struct store *store;
	const struct stored_wheel *stored;
};

void copy_want(struct copy *copy);
void copy_begin(struct copy *copy, struct store *store);
/* For a change that has no payload. */
void copy_apply_update(const struct copy *copy, struct store *store, const struct timer_row *row);

/* These two return 0 or the wheel's -errno. The store's failures are left for its commit. */
int copy_some(struct copy *copy, const struct copy_ends *ends, int64_t microseconds);
int copy_waits_again(const struct copy_ends *ends);

#endif
