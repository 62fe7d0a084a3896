/* SPDX-License-Identifier: MIT */
/* The occurrences of a job that repeats. Times are by the database's clock, and 0 is none. */
#ifndef POSTGRES_SCHEDULE_H
#define POSTGRES_SCHEDULE_H

#include <stdbool.h>
#include <timewheel.h>

/* It has a period, a calendar, or for a job that runs once neither. */
struct schedule {
	int64_t first_ns;	/* that the job's next event stands for */
	int64_t period_ns;
	struct timewheel_calendar *calendar;
};

static inline bool schedule_repeats(const struct schedule *schedule)
{
	return schedule->period_ns || schedule->calendar;
}

int64_t schedule_next(const struct schedule *schedule, int64_t after_ns);
/* From the first up to @until_ns, and at least that one. */
uint64_t schedule_count(const struct schedule *schedule, int64_t until_ns);

#endif
