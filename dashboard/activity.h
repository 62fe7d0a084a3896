/* SPDX-License-Identifier: MIT */
/* A wheel's history of the last day, summed up by the minute. */
#ifndef DASHBOARD_ACTIVITY_H
#define DASHBOARD_ACTIVITY_H

#include "dashboard/call.h"

#define MINUTES_A_DAY	1440

struct minute {
	int64_t number;		/* since 1970 */
	uint64_t done, failed;
	uint64_t timed;		/* first attempts, of which the lateness is known */
	double late_ms, latest_ms;	/* its sum, and its most */
};

struct activity {
	uint64_t instance, cursor;
	int64_t first_ns;	/* of the entries that were read; 0 if there is none */
	int64_t gap_ns;		/* the last time that entries may be missing before; or 0 */
	int error;		/* -ENODATA if the wheel keeps no history */
	struct minute minutes[MINUTES_A_DAY];
};

/* Adds what is new. @activity is all zero at first. */
void activity_update(struct activity *activity, struct timewheel *wheel);
/* The last @steps steps of so many @minutes. */
json *activity_chart(const struct activity *activity, int minutes, int steps);

#endif
