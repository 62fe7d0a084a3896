/* SPDX-License-Identifier: GPL-2.0 */
/* A wheel that is kept: the way of its feed to the keeper, and of the keeper's word to fsync(). */
#ifndef TIMEWHEEL_KEEPING_H
#define TIMEWHEEL_KEEPING_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/poll.h>

#include "core.h"
#include "engine/feed.h"

/* Lasts from the first keeper until the wheel is freed, so a keeper can drain a destroyed one. */
struct tw_keeping {
	/* Keeps the keeper's calls apart, and guards the entries up to the head. */
	struct mutex lock;
	u64 cursor;		/* in the ring, of the next entry to give */
	u64 done;		/* the number last reported */
	bool unclaimed;

	/* Under the wheel's lock, while that lives. */
	struct tw_feed feed;
	u64 given;		/* the number up to which the keeper has read */
	u64 awaited;		/* and for which a sync has waited */
	u64 announced;		/* the latest when the keeper was last woken */
	bool has_keeper;
	bool was_current;	/* until then, what earlier keepers saved may be in another file */
	u16 state, error;	/* as last reported */
};

struct tw_client;

int tw_keeping_await_restore(struct tw_wheel *wheel);
void tw_keeping_free(struct tw_keeping *keeping);

/* In an entered wheel that is kept. */
__poll_t tw_keeping_take_news(struct tw_keeping *keeping);
void tw_keeping_describe(struct tw_wheel *wheel, struct timewheel_counters *counters);

/* For the keeper's file. */
int tw_keeping_follow(struct tw_client *client, struct timewheel_follow *follow);
int tw_keeping_read(struct tw_wheel *wheel, struct timewheel_changes *changes);
int tw_keeping_report(struct tw_wheel *wheel, const struct timewheel_report *report);
__poll_t tw_keeping_poll(struct file *file, struct tw_wheel *wheel, poll_table *table);
void tw_keeping_unfollow(struct tw_wheel *wheel);

int tw_wheel_sync(struct tw_wheel *wheel);

/* NULL if it never had a keeper. */
static inline struct tw_keeping *tw_keeping_of(const struct tw_wheel *wheel)
{
	struct tw_feed *feed = wheel->engine.feed;

	return feed ? container_of(feed, struct tw_keeping, feed) : NULL;
}

#endif
