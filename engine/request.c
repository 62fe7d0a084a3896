// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "request.h"

bool tw_is_sound_restore(const struct timewheel_keyed_request *keyed)
{
	bool repeats = keyed->request.period_ns || keyed->series;
	u32 marks = TIMEWHEEL_RECORD_FAILED |
		    (repeats && !keyed->state ? TIMEWHEEL_RECORD_EXTRA : 0);

	if (keyed->state && (keyed->state != TIMEWHEEL_STATE_DEAD || keyed->request.period_ns))
		return false;
	return !(keyed->marks & ~marks) &&
	       (keyed->marks & TIMEWHEEL_RECORD_FAILED || !(keyed->error | keyed->error_size));
}

static bool is_time(s64 ns)
{
	return ns > 0 && ns <= TW_WALL_MAX;
}

/* Checks a series that the host has fetched. Its rule follows it, and is not looked at here. */
int tw_request_add_series(struct tw_request *request, const struct timewheel_series *series)
{
	struct timewheel_request *plain = &request->plain;

	if (series->rule_size > TIMEWHEEL_RULE_MAX)
		return -EMSGSIZE;
	if (!series->rule_size || series->flags > TIMEWHEEL_SERIES_LAST ||
	    series->due_ns < series->first_ns ||
	    (series->next_ns && series->next_ns < series->due_ns) ||
	    (series->flags == TIMEWHEEL_SERIES_OPEN ? !series->next_ns : !series->count) ||
	    plain->when_ns || plain->period_ns ||
	    (plain->flags && plain->flags != TIMEWHEEL_NEW && plain->flags != TIMEWHEEL_EXISTING))
		return -EINVAL;
	if (!is_time(series->first_ns) || !is_time(max(series->due_ns, series->next_ns)))
		return -ERANGE;
	request->series = series;
	plain->flags |= TIMEWHEEL_WALL_CLOCK;
	plain->when_ns = series->first_ns;
	return 0;
}
