/* SPDX-License-Identifier: MIT */
/* The keeper: it works in rounds, each of which applies the feed and ends in one commit. */
#ifndef STORE_KEEPER_H
#define STORE_KEEPER_H

#include "store/feed.h"
#include "store/store.h"

/* All that a failed commit takes back. */
struct progress {
	struct stored_wheel stored;
	bool has_origin;
	uint64_t done;		/* as last reported */
	/* Of a copy: it lists the wheel, and then sweeps away the rows that it did not see. */
	bool listed;
	uint64_t cursor;
	int64_t swept;
};

struct keeper {
	struct timewheel *wheel;
	struct feed feed;
	struct store store;
	struct progress now;
	struct restoring *restoring;
};

void begin_copy(struct progress *progress);

/* Runs until a signal or the wheel's end. Returns the exit status. */
int keep(struct keeper *keeper);

#endif
