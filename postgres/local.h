/* SPDX-License-Identifier: MIT */
/* The named wheel that the workers read. An error of the wheel ends the program. */
#ifndef POSTGRES_LOCAL_H
#define POSTGRES_LOCAL_H

#include <poll.h>

#include "lib/feed_client.h"
#include "postgres/claims.h"

struct local {
	const char *name;
	struct timewheel *wheel;
	struct timewheel_status at_start;
	/* Ready when a sync waits, when a question does, and once a served wheel is destroyed. */
	struct pollfd urgency, questions, end;
	bool was_destroyed;	/* as the last of those has shown */
	struct claims claims;

	/* The queue's, as last heard; or until the revision is above 0, the wheel's own. */
	struct timewheel_tuning tuning;
	int64_t revision;
	bool is_paused;

	struct tw_feed_client feed;
	int64_t read_at;
	uint64_t seen;		/* the number of the latest change that was read */
	uint64_t done;		/* and of the latest that was reported */
	uint32_t reported;	/* TIMEWHEEL_KEEPER_* */
	int refusal;		/* the latest that was logged */
};

static inline bool local_has_ended(const struct local *local)
{
	return local->was_destroyed || local->feed.state.flags & TIMEWHEEL_FEED_ENDED;
}

/* With TIMEWHEEL_DIR, the relay makes the wheel and its socket. */
struct socket_access {
	uint32_t group, mode;
};

/* attach.c: refuses a wheel that is not fit, and drops what an earlier relay left. */
void local_attach(struct local *local, const char *name, unsigned int most,
		  struct socket_access access);
void local_detach(struct local *local);

/* fates.c: brings the claims up to date with the feed. */
void local_read_fates(struct local *local);
void local_report(struct local *local, uint64_t done, uint32_t state, int error);

/* offer.c: hands the rows that @reply has claimed to the workers. */
void local_offer(struct local *local, const struct request *request, const struct reply *reply);

/* review.c */

/* Takes back what should not stay, or all that waits. Returns when to call again. */
int64_t local_review(struct local *local, bool stopping);
/* Cancels the timer. The feed then ends the claim, and shows if an answer came first. */
void local_withdraw(struct local *local, struct claim *claim);
void local_withdraw_all(struct local *local);
/* Leaves those that a worker has. With a @key, only that job is meant. */
void local_withdraw_untaken(struct local *local, const char *key);
/* Another session has cancelled or replaced the job, or would like to change it. */
void local_recall(struct local *local, const char *name);

/* mirror.c: the wheel goes by the queue's settings, and shows its figures. */
json *tuning_to_json(struct timewheel_tuning tuning);
void local_mirror(struct local *local, const struct reply *reply);

#endif
