/* SPDX-License-Identifier: MIT */
/* One round of the keeper. docs/design.md, "The feed and sync", says why it is safe. */
#ifndef STORE_ROUND_H
#define STORE_ROUND_H

#include <poll.h>

#include "lib/feed_client.h"
#include "store/copy.h"
#include "store/history.h"
#include "store/restore.h"

/* All that a failed commit takes back. */
struct keeper_progress {
	struct stored_wheel stored;
	bool has_origin;
	bool is_epoch_over;	/* the stored one is another instance's */
	struct copy copy;
	bool copy_ignores_feed;
	uint64_t done;		/* as last reported */
	struct history_upkeep upkeep;
};

struct keeper;

/* What differs between the module and a server. */
struct keeper_host {
	int stop;		/* readable when the keeper is to stop */
	struct pollfd urgency;	/* ready when a sync waits or the feed is filling */
	struct pollfd questions;	/* ready when one waits */
	int node;		/* has the wheel's owner and mode */
	/* A limit of 0 stays as it is. */
	int (*change_limits)(const struct keeper *keeper, uint64_t max, uint64_t max_bytes);
	/* NULL where readers end with their wheel. */
	void (*resume_lease)(const struct keeper *keeper, const struct stored_lease *lease);
	void (*is_current)(void);	/* or NULL */
	bool wheel_ends_at_stop;
};

struct keeper {
	struct timewheel *wheel;
	struct keeper_host host;
	struct tw_feed_client feed;
	struct store store;
	struct keeper_progress now;
	struct restore *restore;	/* NULL unless one is under way */
	bool has_met_damage;		/* in this round */
	GArray *leases;			/* that it has met, to resume at its end */
	struct rewind rewind;
	GQueue questions;		/* that it has heard, and not yet answered */
	uint32_t state;			/* as last reported */
	int error;			/* why it is failing */
};

enum round_kind {
	/* The file must name the wheel before that has any of its timers. */
	ROUND_FIRST,
	ROUND_USUAL,
	ROUND_LAST,
};

/* Returns 0, or the errno for which it was undone. It prints, and may exit. */
int keeper_run_round(struct keeper *keeper, enum round_kind kind);

struct timewheel_status keeper_look(const struct keeper *keeper);

static inline bool keeper_has_lost_wheel(const struct keeper *keeper)
{
	return keeper->feed.state.flags & TIMEWHEEL_FEED_ENDED;
}

#endif
