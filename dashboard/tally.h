/* SPDX-License-Identifier: MIT */
/* What one look at every job of a wheel has found. Once made it never changes. */
#ifndef DASHBOARD_TALLY_H
#define DASHBOARD_TALLY_H

#include "dashboard/call.h"

#define MOST_TALLIED	2000000
#define MOST_ERRORS	1000
#define MOST_SCHEDULES	10000

enum { NEXT_HOUR, NEXT_DAY, NEXT_WEEK, NR_OUTLOOKS };

/* How many runs fall due in each step. */
struct outlook {
	int64_t start_ns, step_ns;
	unsigned int steps;
	uint64_t runs[60];
};

/* The dead jobs with one error, or one job that repeats. */
struct group {
	uint64_t count;
	char text[];
};

struct tally {
	int64_t made_ns;
	bool is_partial;	/* the wheel has more than MOST_TALLIED jobs */
	struct outlook outlooks[NR_OUTLOOKS];
	GPtrArray *errors;	/* groups, the largest first */
	uint64_t dead;
	GPtrArray *schedules;	/* groups, by key */
	uint64_t repeating;
};

/* Returns 0 or -errno. Either way @tally needs clearing. */
int tally_make(struct tally *tally, struct timewheel *wheel);
void tally_clear(struct tally *tally);

#endif
