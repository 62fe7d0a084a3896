// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "throttle.h"

static u32 left_of(u32 limit, u32 used)
{
	return limit ? limit - min(used, limit) : U32_MAX;
}

u32 tw_throttle_allowance(const struct tw_engine *engine)
{
	const struct tw_throttle *throttle = engine->throttle;
	u32 by_rate = left_of(throttle->rate, throttle->used);

	return min(by_rate, left_of(throttle->max_running, engine->leases));
}

static struct tw_burst *newest_burst(struct tw_throttle *throttle)
{
	return &throttle->bursts[(throttle->oldest + throttle->nr_bursts - 1) % TW_BURSTS];
}

void tw_throttle_count(struct tw_engine *engine, u32 deliveries, s64 when)
{
	struct tw_throttle *throttle = engine->throttle;
	s64 burst_ns = div_u64(throttle->rate_ns, TW_BURSTS - 2);
	struct tw_burst *burst;

	if (!throttle->rate || !deliveries)
		return;
	if (!throttle->nr_bursts ||
	    (when - throttle->newest_began > burst_ns && throttle->nr_bursts < TW_BURSTS)) {
		throttle->bursts[(throttle->oldest + throttle->nr_bursts++) % TW_BURSTS] =
			(struct tw_burst){ when };
		throttle->newest_began = when;
	}
	deliveries = min(deliveries, U32_MAX - throttle->used);
	burst = newest_burst(throttle);
	burst->last = max(burst->last, when);
	burst->count += deliveries;
	throttle->used += deliveries;
	/* The plan must have the moment at which the rate lets more through. */
	engine->rings->sooner |= throttle->used >= throttle->rate;
	tw_throttle_update(engine);
}

/* How long ago the last delivery that still counts was made, or 0. */
u64 tw_throttle_idle_ns(const struct tw_engine *engine)
{
	struct tw_throttle *throttle = engine->throttle;

	return throttle->nr_bursts ? engine->now - newest_burst(throttle)->last : 0;
}

static s64 end_of_oldest(const struct tw_throttle *throttle)
{
	return throttle->bursts[throttle->oldest].last + throttle->rate_ns;
}

void tw_throttle_update(struct tw_engine *engine)
{
	struct tw_throttle *throttle = engine->throttle;
	bool was_throttled = engine->is_throttled;

	while (throttle->nr_bursts && end_of_oldest(throttle) <= engine->now) {
		throttle->used -= throttle->bursts[throttle->oldest].count;
		throttle->oldest = (throttle->oldest + 1) % TW_BURSTS;
		throttle->nr_bursts--;
	}
	engine->is_throttled = !tw_throttle_allowance(engine);
	if (was_throttled && !engine->is_throttled)
		tw_engine_repeat_news(engine);
}

/* S64_MAX unless the rate is used up. */
s64 tw_throttle_next_change(const struct tw_engine *engine)
{
	const struct tw_throttle *throttle = engine->throttle;

	return left_of(throttle->rate, throttle->used) ? S64_MAX : end_of_oldest(throttle);
}
