/* SPDX-License-Identifier: MIT */
/* When a round with the database is due, what goes into it, and what is done with its reply. */
#ifndef POSTGRES_ROUNDS_H
#define POSTGRES_ROUNDS_H

#include "postgres/alarm.h"
#include "postgres/inbox.h"

struct rounds {
	const char *queue;
	char *host;
	struct local local;
	struct inbox inbox;
	struct alarm alarm;
	bool is_stopping;	/* and so claims no more */

	struct request request;
	uint64_t covered;	/* the changes that it accounts for */
	bool sync_waits;

	uint64_t session, old_session;	/* name connections in timewheel.hosts */
	bool is_new;		/* the connection has had no reply yet */
	bool has_stale_settings, needs_tidying;
	int64_t count_at;	/* when the wheel's figures are next refreshed unasked */

	/* Requests with no reply may have claimed rows all the same, with these versions. */
	uint64_t first_unheard, last_unheard;
	int64_t unheard_since;
	unsigned int disownings_left;
};

/* The wheel must be attached. */
void rounds_init(struct rounds *rounds, const char *queue);
void rounds_note_connection(struct rounds *rounds);
void rounds_note_notification(struct rounds *rounds, const char *payload);

/* Fills in the request and returns true, if a round is due. If not, the second says when one is. */
bool rounds_prepare(struct rounds *rounds);
int64_t rounds_next_time(const struct rounds *rounds);
/* When the server counts as gone, if it has not answered. */
int64_t rounds_deadline(const struct rounds *rounds);

/* One of these ends each request. The second is also for when there is no connection. */
void rounds_accept(struct rounds *rounds);
void rounds_fail(struct rounds *rounds);

#endif
