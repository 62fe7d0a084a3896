/* SPDX-License-Identifier: MIT */
/* All that cannot be the same on a relayed wheel. bindings/tests goes by these names too. */
#ifndef DIFFERENCES_H
#define DIFFERENCES_H

#include "../harness/common.h"
#include "lib/served.h"

enum difference {
	/* Only an answer tells the table that a job is done, so the lease cannot be zero. */
	ALWAYS_LEASED,
	/* The table has no max or max_bytes, and no slots or tick; those are the local wheel's. */
	NO_LIMITS,
	/* So are the counters bytes, stored_bytes, callbacks and refused. */
	LOCAL_FIGURES,
	/*
	 * Hosts share only the database's wall clock, which has microseconds. A time on the
	 * wheel's own clock goes there as a delay, and so grows by its time on the way.
	 */
	DATABASE_TIME,
	/* A table has no order of arrival, so jobs come by their times, even those long past. */
	ORDER_BY_TIME,
	/*
	 * A host claims only so many jobs, and leaves them to the others for a second if nobody
	 * takes them. So a read that does not wait can find none although some are due.
	 */
	CLAIMED_IN_ROUNDS,
	/* When a lease runs out the job is any host's again, so a late answer is stale. */
	NO_LATE_ANSWERS,
	/*
	 * The table knows claims, not leases. A running job's due_ns is the end of its claim, and
	 * one that has been set again counts as leased until that run ends.
	 */
	CLAIMS_SHOW,
	/* Columns have types: an error is made valid UTF-8, and attempts have 31 bits. */
	COLUMN_TYPES,
};

#define differs(difference)	((void)(difference), wheels_are_relayed)

/* A test that asks for no lease gets this one, and the helpers acknowledge what they take. */
#define UNWANTED_LEASE	(77 * HOUR)

static inline bool has_unwanted_lease(struct timewheel *wheel)
{
	struct timewheel_status status;

	return differs(ALWAYS_LEASED) && !tw_describe_at_once(wheel, &status) &&
	       status.settings.lease_ns == UNWANTED_LEASE;
}

/* For long loops, since each request to a relay is a transaction. */
static inline int scaled(int count)
{
	return wheels_are_relayed ? count / 20 : count;
}

#define assert_deadline(deadline, least, most)						\
	assert_between(deadline, (least) - (differs(DATABASE_TIME) ? 100 * US : 0),	\
		       (most) + (differs(DATABASE_TIME) ? SECOND : 0))

#endif
