// SPDX-License-Identifier: MIT
#include <glib.h>

#include "postgres/schedule.h"

uint64_t schedule_count(const struct schedule *schedule, int64_t until_ns)
{
	if (until_ns <= schedule->first_ns || !schedule_repeats(schedule))
		return 1;
	if (schedule->calendar)
		return 1 + timewheel_calendar_count(schedule->calendar, schedule->first_ns,
						    until_ns);
	return 1 + (until_ns - schedule->first_ns) / schedule->period_ns;
}

int64_t schedule_next(const struct schedule *schedule, int64_t after_ns)
{
	int64_t next;

	after_ns = MAX(after_ns, schedule->first_ns);
	if (schedule->calendar)
		next = timewheel_calendar_next(schedule->calendar, after_ns);
	else if (__builtin_add_overflow(schedule->first_ns,
					schedule_count(schedule, after_ns) * schedule->period_ns,
					&next))
		next = 0;
	return MAX(next, 0);
}
