/* SPDX-License-Identifier: MIT */
/* What is to become of a claimed row. timewheel.apply() carries that out. */
#ifndef POSTGRES_VERDICT_H
#define POSTGRES_VERDICT_H

#include "postgres/json.h"

enum verb {
	/* A worker has had the job. */
	HOLD,		/* and still has */
	COMPLETE,
	RETRY,
	GIVE_UP,	/* it dies, or if it repeats this occurrence is abandoned */
	SNOOZE,
	LEAVE,		/* the worker may still be at it, but can no longer answer */
	/* None has. */
	GIVE_BACK,
	PLAN,		/* its first occurrence is the next */
	REFUSE,		/* no wheel takes it, so it dies */
};

/* Times of day are by the database's clock, and 0 if there is none. */
struct verdict {
	enum verb verb;
	/* The claim; or 0 for one that an earlier relay made before this change of the wheel. */
	uint64_t version, change;
	uint32_t attempts;
	bool is_retry;		/* by a request */
	int64_t ready_at;	/* in elapsed time: no host is to claim it sooner */
	int64_t late_ns, ran_ns;	/* -1 if not known */
	uint64_t occurrences;	/* that the event stood for; 0 if the job runs once */
	int64_t next_ns;	/* the one after those */
	int64_t resume_ns;	/* the first after it was given up */
	char *error;

	enum { APPLIED, ROW_BUSY, ROW_LOST } outcome;
	bool was_busy;
	char key[];
};

struct verdict *verdict_new(enum verb verb, const char *key, uint64_t version);
void verdict_free(void *verdict);
json *verdict_to_json(const struct verdict *verdict, int64_t now);

/* Most are, and those go as arrays, to be applied all at once. */
static inline bool verdict_is_plain(const struct verdict *verdict)
{
	return verdict->verb == COMPLETE && verdict->version && !verdict->occurrences &&
	       !verdict->was_busy && verdict->late_ns >= 0 && verdict->ran_ns >= 0;
}

#endif
