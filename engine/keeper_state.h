/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a wheel knows of its keeper: whether it has one, how far that has saved the feed, and
 * so when a sync ends. The host carries the changes out and the reports back.
 */
#ifndef TIMEWHEEL_KEEPER_STATE_H
#define TIMEWHEEL_KEEPER_STATE_H

#include "feed.h"

struct tw_keeper_state {
	struct tw_feed feed;
	u64 done;		/* the number last reported */
	bool unclaimed;		/* no keeper has reported since a restore began */
	bool has_keeper;
	bool was_current;	/* until then, what earlier keepers saved may be in another file */
	u16 state, error;	/* as last reported */
	/* What a relay last said of its queue. */
	struct timewheel_counters summary;
	u32 summary_flags;
};

/* NULL if the wheel never had a keeper. */
static inline struct tw_keeper_state *tw_keeper_state_of(const struct tw_engine *engine)
{
	return engine->feed ? container_of(engine->feed, struct tw_keeper_state, feed) : NULL;
}

/* @keeper is zeroed, but for its feed's ring. */
void tw_keeper_state_install(struct tw_engine *engine, struct tw_keeper_state *keeper);
/* For a new wheel that is to wait for its keeper. @flags is one of those for following. */
void tw_keeper_state_await(struct tw_engine *engine, u32 flags);

/* TIMEWHEEL_IOC_FOLLOW. The host installs a state between the two, if there is none. */
int tw_keeper_state_check_follow(const struct tw_engine *engine, u32 flags);
void tw_keeper_state_follow(struct tw_engine *engine, struct timewheel_follow *follow);
u32 tw_keeper_state_flags(const struct tw_keeper_state *keeper);

/* TIMEWHEEL_IOC_REPORT. The last is for a wheel that still lives. */
int tw_keeper_state_check_report(const struct tw_keeper_state *keeper,
				 const struct timewheel_report *report);
void tw_keeper_state_accept(struct tw_keeper_state *keeper, const struct timewheel_report *report,
			    const struct timewheel_change *next);
void tw_keeper_state_end_restoring(struct tw_engine *engine, const struct timewheel_report *report);

int tw_keeper_state_summarize(struct tw_engine *engine, const struct timewheel_summary *summary);
void tw_keeper_state_describe(const struct tw_engine *engine, struct timewheel_status *status);

int tw_keeper_state_begin_sync(struct tw_engine *engine, u64 *number);
int tw_keeper_state_progress(const struct tw_keeper_state *keeper, u64 number);

static inline bool tw_is_way_to_follow(u32 flags)
{
	return !flags || flags == TIMEWHEEL_FEED_RESTORING || flags == TIMEWHEEL_FEED_RELAYED;
}

#endif
