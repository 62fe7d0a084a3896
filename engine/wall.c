// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "bodies.h"
#include "trace.h"
#include "wall.h"

/* Few, since a rewind visits each that is in use. */
#define SLOTS		64
/* Against a turn's budget. */
#define MOVE_COST	6

size_t tw_wall_bytes(const struct tw_engine *engine)
{
	return sizeof(struct tw_wall) +
	       tw_rings_whole_bytes(SLOTS, tw_last_tick(&engine->settings));
}

/* For a request that follows the wall clock, which is @wall_offset ahead. Returns 0 or a need. */
int tw_wall_need(struct tw_engine *engine, s64 wall_offset)
{
	if (!engine->reads_wall)
		engine->wall_offset = wall_offset;
	engine->reads_wall = true;
	return engine->wall ? 0 : (int)tw_wall_bytes(engine);
}

static u64 present_tick(const struct tw_engine *engine)
{
	return div64_u64(max_t(s64, tw_wall_now(engine), 0), engine->settings.tick_ns);
}

void tw_wall_give_memory(struct tw_engine *engine, void *memory)
{
	struct tw_wall *wall = memory;

	*wall = (struct tw_wall){ (void *)(wall + 1), present_tick(engine), present_tick(engine) };
	tw_rings_init_whole(wall->rings, &engine->refs, SLOTS, tw_last_tick(&engine->settings));
	tw_rings_turn(wall->rings, wall->reached, 1);
	engine->wall = wall;
	engine->has_more_work = true;
}

static void add(struct tw_engine *engine, struct tw_timer *timer, u64 tick, unsigned int flags)
{
	struct tw_wall *wall = engine->wall;

	if (tick > wall->reached || tick <= present_tick(engine)) {
		tw_timer_add(engine, wall->rings, timer, tick, flags);
	} else {
		u32 ref = tw_timer_ref(engine, timer);

		timer->entry = (struct tw_entry){ .flags = flags, .tick = tick };
		tw_list_join(&engine->refs, &wall->unsorted, ref, wall->unsorted.first);
		wall->unsorted.first = ref;
		wall->must_rewind = true;
	}
	/* The engine's plan covers these rings too, and looks at one flag. */
	engine->rings->sooner |= wall->rings->sooner || wall->must_rewind;
	wall->rings->sooner = false;
}

void tw_wall_schedule(struct tw_engine *engine, struct tw_timer *timer, s64 when,
		      unsigned int flags)
{
	if (when > tw_wall_now(engine)) {
		add(engine, timer, tw_tick_ending_after(engine, when), flags | TW_ON_WALL);
		return;
	}
	tw_timer_schedule(engine, timer, when - engine->wall_offset, flags);
	engine->wall->has_made_due = true;
}

/* A timer does not know that it is unsorted, so this is only right at an end of a list. */
struct tw_list *tw_wall_list_of(const struct tw_engine *engine, const struct tw_timer *timer)
{
	struct tw_wall *wall = engine->wall;
	u32 ref = tw_timer_ref(engine, timer);

	if (ref == wall->unsorted.first || ref == wall->unsorted.last)
		return &wall->unsorted;
	return tw_rings_list_of(wall->rings, &timer->entry);
}

/* Nothing reads the tallies of these rings. */
void tw_wall_unschedule(struct tw_engine *engine, struct tw_timer *timer)
{
	if (tw_wall_list_of(engine, timer) == &engine->wall->unsorted)
		tw_list_del(&engine->refs, &engine->wall->unsorted, &timer->entry.link);
	else
		tw_rings_del_end(engine->wall->rings, &timer->entry);
}

s64 tw_wall_after_periods(const struct tw_timer *timer, u64 periods)
{
	return min_t(u64, timer->deadline + periods * timer->period, TW_WALL_MAX);
}

static struct tw_timer *take_first(struct tw_engine *engine, struct tw_list *list)
{
	struct tw_timer *timer = tw_timer_at(engine, list->first);

	tw_list_del(&engine->refs, list, &timer->entry.link);
	return timer;
}

/* Whether timers may be late. */
bool tw_wall_is_behind(const struct tw_engine *engine)
{
	const struct tw_wall *wall = engine->wall;

	return wall->rings->hand < wall->reached || wall->rings->due.first ||
	       wall->unsorted.first || engine->rechecks_due;
}

static bool has_work(const struct tw_engine *engine)
{
	return tw_wall_is_behind(engine) || engine->wall->rings->next <= engine->wall->reached;
}

static void pass_on_due(struct tw_engine *engine, int budget)
{
	struct tw_wall *wall = engine->wall;
	u32 passed = 0;

	for (; budget > 0 && wall->rings->due.first; budget -= MOVE_COST) {
		struct tw_timer *timer = take_first(engine, &wall->rings->due);

		if (timer->entry.tick > wall->seen) {
			add(engine, timer, timer->entry.tick, timer->entry.flags);
			continue;
		}
		tw_timer_add(engine, engine->rings, timer, engine->now_tick,
			     timer->entry.flags & ~TW_ON_WALL);
		wall->has_made_due = true;
		passed++;
	}
	if (passed)
		trace_timewheel_expire(engine, passed);
}

static void put_back_if_early(struct tw_engine *engine, struct tw_timer *timer)
{
	unsigned int flags = timer->entry.flags;
	s64 when;

	if ((flags & (TW_WALL | TW_ON_WALL | TW_TRIED | TW_EXTRA | TW_IN_LEASE | TW_DEAD)) !=
	    TW_WALL)
		return;
	when = flags & TW_SERIES ? tw_series_of(timer).due_ns : timer->deadline;
	if (when <= tw_wall_now(engine))
		return;
	tw_rings_del(engine->rings, &engine->refs, &timer->entry);
	tw_wall_schedule(engine, timer, when, flags);
}

/* By the pool, as a place in the due list would not outlast the hold. No event shows till then. */
static void recheck_due(struct tw_engine *engine, int budget)
{
	unsigned int most = min(budget / MOVE_COST + 1, TW_CHUNK), found, i;
	void *timers[TW_CHUNK];

	found = tw_pool_walk(&engine->pool, &engine->wall->recheck_cursor, timers, most);
	for (i = 0; i < found; i++)
		put_back_if_early(engine, timers[i]);
	engine->rechecks_due = found == most && engine->wall->has_made_due;
	engine->rings->sooner = true;
	tw_engine_repeat_news(engine);
}

/* A clock that was ahead may have made timers due too soon. */
static void notice_step_back(struct tw_engine *engine)
{
	struct tw_wall *wall = engine->wall;
	u64 present = present_tick(engine);

	/* A hand that lags has yet to reach some that count as due. */
	wall->has_made_due &= engine->rings->due.first || engine->lagging;
	if (present < wall->seen && wall->has_made_due) {
		engine->rechecks_due = true;
		wall->recheck_cursor = 0;
	}
	wall->seen = present;
}

void tw_wall_turn(struct tw_engine *engine, int budget)
{
	struct tw_wall *wall = engine->wall;
	struct tw_rings *rings = wall->rings;
	int third = budget / 3, for_turning, left;

	notice_step_back(engine);
	if (engine->rechecks_due) {
		recheck_due(engine, budget);
		return;
	}
	/* A rewind needs the slots to hold every timer, so the hand first ends its way. */
	if (wall->must_rewind && rings->hand == wall->reached && !rings->due.first) {
		wall->must_rewind = false;
		wall->reached = min(wall->reached, wall->seen);
		tw_rings_rewind(rings, wall->reached, &wall->unsorted);
		engine->rings->sooner = true;
		return;
	}
	if (!wall->must_rewind)
		wall->reached = max(wall->reached, wall->seen);
	/* Sorting and turning each have a third, and what the other has no use for. */
	for_turning = rings->next > wall->reached ? 0 : third;
	for (left = 2 * third - for_turning;
	     left > 0 && !wall->must_rewind && wall->unsorted.first; left -= MOVE_COST) {
		struct tw_timer *timer = take_first(engine, &wall->unsorted);

		add(engine, timer, timer->entry.tick, timer->entry.flags);
	}
	tw_rings_turn(rings, wall->reached, for_turning + max(left, 0));
	pass_on_due(engine, third);
	engine->rings->sooner |= has_work(engine);
}

void tw_wall_plan(const struct tw_engine *engine, struct tw_plan *plan)
{
	const struct tw_wall *wall = engine->wall;

	if (!has_work(engine)) {
		plan->wall_when = tw_engine_time_of(engine, wall->rings->next);
		return;
	}
	plan->when = min(plan->when, engine->now);
	plan->deadline = min(plan->deadline, engine->now);
}
