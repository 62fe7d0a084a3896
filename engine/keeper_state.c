// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "keeper_state.h"

/* What the wheel did before counts as one change, which the feed lacks. */
void tw_keeper_state_install(struct tw_engine *engine, struct tw_keeper_state *keeper)
{
	keeper->feed.paused = engine->counters.paused;
	keeper->feed.last = 1;
	keeper->feed.unsaved_since = engine->now;
	engine->feed = &keeper->feed;
}

/* For an empty wheel. Its earlier changes have no bearing on what is restored. */
static void begin_restoring(struct tw_engine *engine)
{
	struct tw_keeper_state *keeper = tw_keeper_state_of(engine);

	keeper->done = keeper->feed.last;
	keeper->unclaimed = true;
	tw_feed_set_restoring(engine, true);
}

/* The histogram is the wheel's own or a queue's, and never a mixture. */
static void set_relayed(struct tw_engine *engine, bool is_relayed)
{
	if (engine->is_relayed != is_relayed)
		engine->lateness = (struct tw_lateness){};
	engine->is_relayed = is_relayed;
}

void tw_keeper_state_await(struct tw_engine *engine, u32 flags)
{
	set_relayed(engine, flags & TIMEWHEEL_FEED_RELAYED);
	if (flags & TIMEWHEEL_FEED_RESTORING)
		begin_restoring(engine);
}

u32 tw_keeper_state_flags(const struct tw_keeper_state *keeper)
{
	return (keeper->feed.restoring ? TIMEWHEEL_FEED_RESTORING : 0) |
	       (keeper->unclaimed ? TIMEWHEEL_FEED_UNCLAIMED : 0) |
	       (keeper->feed.paused ? TIMEWHEEL_FEED_PAUSED : 0);
}

static bool begins_restoring(const struct tw_engine *engine, u32 flags)
{
	return flags & TIMEWHEEL_FEED_RESTORING && !tw_engine_is_restoring(engine);
}

int tw_keeper_state_check_follow(const struct tw_engine *engine, u32 flags)
{
	if (engine->feed && tw_keeper_state_of(engine)->has_keeper)
		return -EBUSY;
	if (flags & TIMEWHEEL_FEED_RELAYED && tw_engine_is_restoring(engine))
		return -ENOTEMPTY;
	if (!begins_restoring(engine, flags) &&
	    engine->is_relayed == !!(flags & TIMEWHEEL_FEED_RELAYED))
		return 0;
	return tw_engine_is_empty(engine) ? 0 : -ENOTEMPTY;
}

void tw_keeper_state_follow(struct tw_engine *engine, struct timewheel_follow *follow)
{
	struct tw_keeper_state *keeper = tw_keeper_state_of(engine);

	if (begins_restoring(engine, follow->flags))
		begin_restoring(engine);
	set_relayed(engine, follow->flags & TIMEWHEEL_FEED_RELAYED);
	keeper->has_keeper = true;
	keeper->was_current = false;
	keeper->state = TIMEWHEEL_KEEPER_CATCHING_UP;
	keeper->error = 0;
	tw_feed_rewind(&keeper->feed, keeper->done);
	*follow = (struct timewheel_follow){
		.flags = tw_keeper_state_flags(keeper),
		.done = keeper->done,
		.last = keeper->feed.last,
	};
}

int tw_keeper_state_check_report(const struct tw_keeper_state *keeper,
				 const struct timewheel_report *report)
{
	bool failing = report->state == TIMEWHEEL_KEEPER_FAILING;
	bool valid = failing || report->state == TIMEWHEEL_KEEPER_CURRENT ||
		     report->state == TIMEWHEEL_KEEPER_CATCHING_UP ||
		     (report->state == TIMEWHEEL_KEEPER_RESTORING && keeper->feed.restoring);

	if (!valid || report->error > MAX_ERRNO || failing == !report->error ||
	    report->done < keeper->done || report->done > keeper->feed.given)
		return -EINVAL;
	return 0;
}

/* @next is the first change that the host still holds after those reported, or NULL. */
void tw_keeper_state_accept(struct tw_keeper_state *keeper, const struct timewheel_report *report,
			    const struct timewheel_change *next)
{
	keeper->done = report->done;
	keeper->state = report->state;
	keeper->error = report->error;
	if (report->error)
		tw_feed_rewind(&keeper->feed, report->done);
	else
		keeper->unclaimed = false;
	if (report->state != TIMEWHEEL_KEEPER_CURRENT)
		return;
	keeper->was_current = true;
	keeper->feed.saved = report->done;
	if (next && next->number == report->done + 1)
		keeper->feed.unsaved_since = next->time_ns;
}

void tw_keeper_state_end_restoring(struct tw_engine *engine, const struct timewheel_report *report)
{
	if (tw_engine_is_restoring(engine) && !report->error &&
	    report->state != TIMEWHEEL_KEEPER_RESTORING)
		tw_feed_set_restoring(engine, false);
}

static u16 state_of(const struct tw_keeper_state *keeper)
{
	bool restoring = keeper->feed.restoring;

	if (!keeper->has_keeper)
		return restoring ? TIMEWHEEL_KEEPER_HALF_RESTORED : TIMEWHEEL_KEEPER_GONE;
	return restoring && !keeper->error ? TIMEWHEEL_KEEPER_RESTORING : keeper->state;
}

int tw_keeper_state_summarize(struct tw_engine *engine, const struct timewheel_summary *summary)
{
	struct tw_keeper_state *keeper = tw_keeper_state_of(engine);

	if (!engine->is_relayed || summary->flags & ~TIMEWHEEL_STATUS_THROTTLED ||
	    summary->reserved)
		return -EINVAL;
	keeper->summary = summary->counters;
	keeper->summary_flags = summary->flags;
	memcpy(engine->lateness.events, summary->lateness, sizeof(summary->lateness));
	engine->lateness.sum_us = summary->lateness_sum_us;
	return 0;
}

static void show_summary(const struct tw_keeper_state *keeper, struct timewheel_status *status)
{
	const struct timewheel_counters own = status->counters;

	status->flags = TIMEWHEEL_STATUS_RELAYED | keeper->summary_flags;
	status->counters = keeper->summary;
	status->counters.bytes = own.bytes;
	status->counters.stored_bytes = own.stored_bytes;
	status->counters.callbacks = own.callbacks;
	status->counters.behind = own.behind;
	status->counters.refused = own.refused;
	status->counters.paused = own.paused;
}

void tw_keeper_state_describe(const struct tw_engine *engine, struct timewheel_status *status)
{
	const struct tw_keeper_state *keeper = tw_keeper_state_of(engine);
	struct timewheel_counters *counters = &status->counters;

	if (!keeper)
		return;
	if (engine->is_relayed)
		show_summary(keeper, status);
	counters->keeper = state_of(keeper);
	counters->keeper_error = keeper->error;
	counters->unsaved = min_t(u64, keeper->feed.last - keeper->feed.saved, U32_MAX);
	counters->unsaved_ns = counters->unsaved ? engine->now - keeper->feed.unsaved_since : 0;
}

static bool can_save(const struct tw_keeper_state *keeper)
{
	return state_of(keeper) == TIMEWHEEL_KEEPER_CURRENT ||
	       state_of(keeper) == TIMEWHEEL_KEEPER_CATCHING_UP;
}

/* Leaves in *@number the change that the sync is to wait for. */
int tw_keeper_state_begin_sync(struct tw_engine *engine, u64 *number)
{
	if (!engine->feed)
		return -EINVAL;
	if (!can_save(tw_keeper_state_of(engine)))
		return -EIO;
	*number = engine->feed->last;
	engine->feed->awaited = *number;
	return 0;
}

/* 0 once change @number is on disk, -EINPROGRESS while it may get there, or why it will not. */
int tw_keeper_state_progress(const struct tw_keeper_state *keeper, u64 number)
{
	if (keeper->feed.saved >= number && keeper->was_current)
		return 0;
	return can_save(keeper) ? -EINPROGRESS : -EIO;
}
