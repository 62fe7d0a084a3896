/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The link between a wheel and its keeper, the process that stores it. The feed goes
 * out over it, and the keeper's reports come back and end the waits of fsync().
 */
#ifndef TIMEWHEEL_KEEPER_LINK_H
#define TIMEWHEEL_KEEPER_LINK_H

#include <linux/mutex.h>
#include <linux/poll.h>

#include "engine/keeper_state.h"
#include "kernel_wheel.h"
#include "questions.h"

/* Lasts from the first keeper until the wheel is freed, so a keeper can drain a destroyed one. */
struct tw_keeper_link {
	/* Keeps the keeper's calls apart, and guards the entries up to the head. */
	struct mutex lock;
	u64 cursor;		/* in the ring, of the next entry to give */

	/* Under the wheel's lock, while that lives. */
	struct tw_keeper_state keeper;

	struct tw_questions questions;
};

int tw_keeper_await(struct tw_wheel *wheel, u32 flags);
void tw_keeper_link_free(struct tw_keeper_link *link);

/* For the keeper's file. */
int tw_keeper_follow(struct tw_wheel *wheel, struct tw_opener *opener, bool was_polled,
		     struct timewheel_follow *follow);
int tw_keeper_read(struct tw_wheel *wheel, struct timewheel_changes *changes);
int tw_keeper_report(struct tw_wheel *wheel, const struct timewheel_report *report);
int tw_keeper_summarize(struct tw_wheel *wheel, const struct timewheel_summary *summary);
__poll_t tw_keeper_poll(struct tw_wheel *wheel);
void tw_keeper_unfollow(struct tw_wheel *wheel);

int tw_wheel_sync(struct tw_wheel *wheel);
int tw_keeper_ask(struct tw_wheel *wheel, const struct tw_opener *opener,
		  struct timewheel_message *message);

/* NULL if it never had a keeper. */
static inline struct tw_keeper_link *tw_keeper_link_of(const struct tw_wheel *wheel)
{
	struct tw_feed *feed = wheel->engine.feed;

	return feed ? container_of(feed, struct tw_keeper_link, keeper.feed) : NULL;
}

#endif
