// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "selection.h"
#include "words.h"

#define ALL_STATES	(TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD + 1) - \
			 TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_PENDING))

int tw_selection_check(const struct tw_selection *selection)
{
	if (selection->states & ~ALL_STATES)
		return -EINVAL;
	return selection->prefix.size > TIMEWHEEL_KEY_MAX ? -EMSGSIZE : 0;
}

bool tw_selects(const struct tw_engine *engine, const struct tw_selection *selection,
		const struct tw_timer *timer)
{
	struct tw_key prefix = selection->prefix, key;
	char digits[TW_DIGITS_MAX];

	if (selection->states &&
	    !(selection->states & TIMEWHEEL_IN_STATE(tw_timer_state(engine, timer))))
		return false;
	if (!prefix.size)
		return true;
	key = tw_timer_key(timer);
	if (!key.size)
		key = (struct tw_key){ digits, tw_put_number(digits, timer->node.id) - digits };
	return key.size >= prefix.size && !memcmp(key.text, prefix.text, prefix.size);
}

/* Moves a walk past a few timers, but past none that is selected. Returns how many. */
unsigned int tw_selection_pass_over(const struct tw_engine *engine,
				    const struct tw_selection *selection, u64 *cursor)
{
	void *timers[TW_CHUNK / 2];
	unsigned int found, passed = 0;
	u64 ahead = *cursor;

	found = tw_pool_walk(&engine->pool, &ahead, timers, ARRAY_SIZE(timers));
	while (passed < found && !tw_selects(engine, selection, timers[passed]))
		passed++;
	if (passed)
		*cursor = tw_pool_cursor_after(&engine->pool, timers[passed - 1]);
	return passed;
}
