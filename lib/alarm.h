/* SPDX-License-Identifier: MIT */
/*
 * The descriptor of an in-process wheel. With no thread to turn the wheel, it stands
 * in for the hrtimer: it is a timerfd set for the engine's next turn, which the next
 * call then makes. A manual clock has an eventfd, as only calls move it.
 */
#ifndef TIMEWHEEL_ALARM_H
#define TIMEWHEEL_ALARM_H

#include "clocks.h"

/* Values of set_for besides times. */
#define TW_ALARM_READABLE	0
#define TW_ALARM_UNKNOWN	(-1)

struct tw_alarm {
	int fd;
	const struct tw_clocks *clocks;
	s64 set_for;		/* the descriptor is readable from then on */
	bool only_for_turns;	/* and not while an event waits */
};

/* Takes the flags of timewheel_open_in_process(). Returns the descriptor, or -errno. */
int tw_alarm_open(struct tw_alarm *alarm, const struct tw_clocks *clocks, unsigned int flags);
/* The one call that needs no lock. Whoever it wakes must call tw_alarm_forget(). */
int tw_alarm_wait(const struct tw_alarm *alarm);
void tw_alarm_follow_plan(struct tw_alarm *alarm, struct tw_engine *engine);
void tw_alarm_settle(struct tw_alarm *alarm, struct tw_engine *engine);

/* Has the next update set a timerfd, whatever it was set for. */
static inline void tw_alarm_forget(struct tw_alarm *alarm)
{
	if (!alarm->clocks->manual)
		alarm->set_for = TW_ALARM_UNKNOWN;
}

/* Most calls change nothing that the descriptor shows. */
static inline void tw_alarm_update(struct tw_alarm *alarm, struct tw_engine *engine)
{
	if (tw_engine_has_event(engine) ? alarm->set_for != TW_ALARM_READABLE :
	    alarm->set_for <= engine->now || tw_engine_needs_plan(engine) || engine->has_more_work)
		tw_alarm_follow_plan(alarm, engine);
}

#endif
