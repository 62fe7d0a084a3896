/* SPDX-License-Identifier: MIT */
/* The named wheel that the workers read. An error of the device ends the program. */
#ifndef POSTGRES_LOCAL_H
#define POSTGRES_LOCAL_H

#include "lib/feed_client.h"
#include "postgres/claims.h"

struct local {
	const char *name;
	struct timewheel *wheel;
	struct timewheel *reader;	/* as a worker has it */
	struct timewheel_settings settings;
	struct claims claims;

	struct tw_feed_client feed;
	int64_t read_at;
	uint64_t seen;		/* the number of the latest change that was read */
	uint64_t done;		/* and of the latest that was reported */
	uint32_t reported;	/* TIMEWHEEL_KEEPER_* */
	bool has_warned_of_strangers;
	int refusal;		/* the latest that was logged */
};

static inline bool local_is_paused(const struct local *local)
{
	return local->feed.state.flags & TIMEWHEEL_FEED_PAUSED;
}

static inline bool local_has_ended(const struct local *local)
{
	return local->feed.state.flags & TIMEWHEEL_FEED_ENDED;
}

/* attach.c: refuses a wheel that is not fit, and drops what an earlier relay left. */
void local_attach(struct local *local, const char *name, const char *queue, unsigned int most);

/* fates.c: brings the claims up to date with the feed. */
void local_read_fates(struct local *local);
/* Updates @claim from what its timer was at @moment, which was @time_ns to the wheel. */
void local_note_timer(struct local *local, struct claim *claim,
		      const struct timewheel_job *timer, int64_t time_ns, int64_t moment);
/* The time now, as the feed counts it. */
int64_t local_time(const struct local *local);
void local_report(struct local *local, uint64_t done, uint32_t state, int error);

/* offer.c: hands the rows of @reply to the workers. */
void local_offer(struct local *local, const struct reply *reply, int64_t sent_at);

/* review.c: takes back what should not stay, or all that waits. Returns when to call again. */
int64_t local_review(struct local *local, bool stopping);

/* withdraw.c: cancels the timer. The feed then ends the claim, and shows if an ack came first. */
void local_withdraw(struct local *local, struct claim *claim);
void local_withdraw_all(struct local *local);
/* Returns false, and leaves the timer, if a worker has had it. */
bool local_withdraw_untaken(struct local *local, struct claim *claim);

#endif
