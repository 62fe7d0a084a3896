/* SPDX-License-Identifier: MIT */
/* The questions that wait for the table, and those that are with it. */
#ifndef POSTGRES_INBOX_H
#define POSTGRES_INBOX_H

#include "postgres/question.h"

struct inbox {
	struct desk desk;
	GQueue waiting;
	/* In the request that is under way: with its first step, with its second, and beside it. */
	GPtrArray *changing, *looking, *passing;
};

/* What those that are ready need of the next request. */
struct needs {
	bool any;
	bool fresh_states;	/* the table must know all that the wheel does */
	bool counters;
};

void inbox_init(struct inbox *inbox, struct local *local);
/* Whether to hear more. */
bool inbox_has_room(const struct inbox *inbox);
void inbox_hear(struct inbox *inbox);

/* Picks those for the next request. It may withdraw jobs, so read the feed afterwards. */
struct needs inbox_pick(struct inbox *inbox);
/* For when the table has heard all news. Returns whether any that was picked is left. */
bool inbox_confirm_commits(struct inbox *inbox);
void inbox_fill_request(const struct inbox *inbox, struct request *request);
/* When the first that waits is ready, or NEVER. */
int64_t inbox_next_time(const struct inbox *inbox);

void inbox_answer(struct inbox *inbox, const struct reply *reply);
/* For when there is no database: all get an error. */
void inbox_refuse(struct inbox *inbox);

#endif
