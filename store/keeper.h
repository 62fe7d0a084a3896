/* SPDX-License-Identifier: MIT */
/* The keeper: it works in rounds, each of which applies the feed and ends in one commit. */
#ifndef STORE_KEEPER_H
#define STORE_KEEPER_H

#include "lib/feed_client.h"
#include "store/restore.h"
#include "store/store.h"

/* All that a failed commit takes back. */
struct keeper_progress {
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
	struct tw_feed_client feed;
	struct store store;
	struct keeper_progress now;
	struct restore *restore;	/* NULL unless one is under way */
};

/* Has the next rounds copy the whole wheel to the store. */
void keeper_begin_copy(struct keeper_progress *progress);

/* Runs until a signal or the wheel's end, and returns the exit status. It prints, and may exit. */
int keeper_run(struct keeper *keeper);

#endif
