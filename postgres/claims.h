/* SPDX-License-Identifier: MIT */
/* The rows that this host holds, and what the table has yet to hear of them. */
#ifndef POSTGRES_CLAIMS_H
#define POSTGRES_CLAIMS_H

#include "postgres/exchange.h"
#include "postgres/schedule.h"

/* A claim lasts this much longer than a lease, as timewheel.term() has it. */
#define CLAIM_GRACE	(4 * SECOND)
/* A job leaves the wheel this long before its claim could end. */
#define CLAIM_MARGIN	SECOND
/* How long a job that is due waits for a worker. */
#define PATIENCE	SECOND

/* Times that end in _at are elapsed time, and the others are by the database's clock. */
struct claim {
	uint64_t version;
	uint32_t attempts;
	bool is_taken;		/* by a worker */
	bool needs_hold;	/* with the next request */
	bool was_held;		/* the table knows that it is taken */
	bool is_withdrawn;	/* the relay has cancelled it, and the feed will say so */
	int64_t offered_at, taken_at;
	int64_t renewed_at;	/* when the request left that last made or held it */
	int64_t safe_until;	/* when the job must have left the wheel, unless that is renewed */
	int64_t spared_until;	/* after a recall, when any host may claim it again */

	uint64_t name;		/* in a recall; 0 until one asks */

	int64_t offered_ns, ready_ns;
	struct schedule schedule;
	bool is_extra;
	uint64_t occurrences;	/* this and the next are as in a verdict */
	int64_t next_ns;
	char key[];
};

/* Since the table last heard. */
struct deliveries {
	uint64_t count, repeated;
	uint64_t lateness[TIMEWHEEL_LATENESS_BUCKETS], lateness_sum_us;
	uint64_t against_rate;	/* the same count, but none is dropped when a request fails */
};

struct claims {
	GHashTable *by_key;
	GPtrArray *verdicts;	/* on claims that have ended */
	struct deliveries deliveries;
	uint64_t sent_against_rate;
	int64_t write_at;	/* when the table should hear the news, or NEVER */
	bool gathering;		/* there has been news since the last request */
	int64_t news_at;	/* the first of it */
	bool is_throttled;	/* the queue is, so that other claims wait for the news */
	unsigned int waiting;	/* those that are not taken */
	uint64_t last_version;

	/* Claims follow what the workers take, so that a slow host does not hoard. */
	unsigned int most;
	unsigned int appetite;	/* how many may wait */
	int64_t rest_until;
};

void claims_init(struct claims *claims, unsigned int most);

/* There must be none of that key. */
struct claim *claims_add(struct claims *claims, const char *key, uint64_t version);
struct claim *claims_find(const struct claims *claims, const char *key);
/* By the name that timewheel.recall() gives it. */
struct claim *claims_find_recalled(const struct claims *claims, const char *name);
void claims_note_delivery(struct claims *claims, struct claim *claim, uint32_t attempt,
			  int64_t moment);
void claims_renew(struct claims *claims, struct claim *claim);
/* Frees @claim, which may be NULL. The caller fills in the rest of the verdict. */
struct verdict *claims_end(struct claims *claims, struct claim *claim, const char *key,
			   enum verb verb);

/* The database's time at a @moment after @claim was offered; never ahead of the true one. */
static inline int64_t claim_time_at(const struct claim *claim, int64_t moment)
{
	return claim->offered_ns + MAX(moment - claim->offered_at, 0);
}

/* How many to claim now, leaving aside any rest. */
unsigned int claims_room(const struct claims *claims);
/* A request that would only claim does better to wait until then. */
int64_t claims_best_time(const struct claims *claims);
/* For a request with a first step. With @holds_all the table hears of every job that is taken. */
void claims_fill_request(struct claims *claims, struct request *request, bool holds_all);
/*
 * Takes the verdicts back. With a @term_ns of 0 there was no reply, and they are sent again.
 * Returns whether all are settled.
 */
bool claims_close_request(struct claims *claims, struct request *request, int64_t term_ns);

#endif
