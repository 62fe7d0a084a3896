// SPDX-License-Identifier: MIT
/* What time it is on a wheel, and moving a manual clock. */
#include "process_wheel.h"

int64_t timewheel_now(unsigned int clock)
{
	static const clockid_t clocks[] = {
		[TIMEWHEEL_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
		[TIMEWHEEL_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
		[TIMEWHEEL_CLOCK_REALTIME] = CLOCK_REALTIME,
	};

	return clock < ARRAY_SIZE(clocks) ? tw_time_on(clocks[clock]) : -EINVAL;
}

int64_t timewheel_get_time(struct timewheel *wheel)
{
	struct timewheel_status status = {};
	struct process_wheel *own;
	s64 now;

	if (wheel->may_be_another && !tw_describe_at_once(wheel, &status))
		wheel->may_be_another = false;
	if (wheel->known_clock)
		return timewheel_now(wheel->known_clock - 1);
	if (!wheel->has_manual_clock)
		return tw_describe_at_once(wheel, &status) ?: timewheel_now(status.settings.clock);
	own = enter(wheel);
	now = own->engine.now + tw_engine_offset_for(&own->engine, 0);
	leave(own, 0);
	return now;
}

int64_t timewheel_get_wall_time(struct timewheel *wheel)
{
	struct process_wheel *own;
	s64 now;

	if (!wheel->has_manual_clock)
		return tw_time_on(CLOCK_REALTIME);
	own = enter(wheel);
	now = own->clocks.manual_now + own->clocks.manual_wall_offset;
	leave(own, 0);
	return now;
}

int timewheel_set_wall_time(struct timewheel *wheel, int64_t ns)
{
	struct process_wheel *own;

	if (!wheel->has_manual_clock)
		return -EINVAL;
	if (ns < 0 || ns > TW_WALL_MAX)
		return -ERANGE;
	own = enter(wheel);
	own->clocks.manual_wall_offset = ns - own->clocks.manual_now;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

/* Within the horizon, as the engine's sums of times need. */
static int advance(struct timewheel *wheel, uint64_t ns)
{
	struct process_wheel *own = enter(wheel);

	if (ns > TIMEWHEEL_HORIZON_NS - own->clocks.manual_now ||
	    ns > (u64)(TW_WALL_MAX - (own->clocks.manual_now + own->clocks.manual_wall_offset)))
		return leave(own, -ERANGE);
	own->clocks.manual_now += ns;
	turn(own, TW_FULL_BUDGET);
	return leave(own, 0);
}

int timewheel_advance(struct timewheel *wheel, uint64_t ns)
{
	int err;

	if (!wheel->has_manual_clock)
		return -EINVAL;
	tw_observers_tell(&wheel->observers, TW_CALL_ADVANCE, ns);
	err = advance(wheel, ns);
	tw_observers_tell(&wheel->observers, TW_CALL_ADVANCE, 0);
	return err;
}
