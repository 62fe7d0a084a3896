// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "request.h"

static bool is_sound_restore(const struct timewheel_keyed_request *keyed)
{
	bool repeats = keyed->request.period_ns || keyed->series;
	u32 marks = TIMEWHEEL_RECORD_FAILED |
		    (repeats && !keyed->state ? TIMEWHEEL_RECORD_EXTRA : 0);

	if (keyed->state && (keyed->state != TIMEWHEEL_STATE_DEAD || keyed->request.period_ns))
		return false;
	return !(keyed->marks & ~marks) &&
	       (keyed->marks & TIMEWHEEL_RECORD_FAILED || !(keyed->error | keyed->error_size));
}

/* Whether any other request has only the parts that its op uses. */
static bool has_right_parts(const struct timewheel_keyed_request *keyed)
{
	u16 op = keyed->request.op;

	if (keyed->due_ns | keyed->count | keyed->attempt | keyed->state | keyed->marks ||
	    (keyed->error | keyed->error_size &&
	     op != TIMEWHEEL_OP_RETRY && op != TIMEWHEEL_OP_BURY))
		return false;
	return op == TIMEWHEEL_OP_SET ||
	       (!keyed->payload_size && (!keyed->series || op == TIMEWHEEL_OP_PLAN));
}

/* Checks and copies all but the key, payload, series and error, which the host fetches. */
int tw_request_from(struct tw_request *request, const struct timewheel_keyed_request *keyed)
{
	*request = (struct tw_request){
		.plain = keyed->request,
		.key.size = keyed->key_size,
		.payload_size = keyed->payload_size,
		.error_size = keyed->error_size,
		.attempt = keyed->attempt,
		.state = keyed->state,
		.marks = keyed->marks,
		.due_ns = keyed->due_ns,
		.count = keyed->count,
	};
	if (keyed->request.op == TIMEWHEEL_OP_RESTORE ? !is_sound_restore(keyed) :
							!has_right_parts(keyed))
		return -EINVAL;
	if (keyed->key_size > TIMEWHEEL_KEY_MAX || keyed->payload_size > TIMEWHEEL_PAYLOAD_MAX)
		return -EMSGSIZE;
	return 0;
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
