/* SPDX-License-Identifier: MIT */
/* The keeper's side of a wheel's feed. These return as control() does. */
#ifndef FEED_H
#define FEED_H

#include "harness.h"

#define CURRENT		TIMEWHEEL_KEEPER_CURRENT
#define CATCHING_UP	TIMEWHEEL_KEEPER_CATCHING_UP
#define RESTORING	TIMEWHEEL_KEEPER_RESTORING
#define FAILING		TIMEWHEEL_KEEPER_FAILING

static inline int follow(int fd, uint32_t flags)
{
	return control(fd, TIMEWHEEL_IOC_FOLLOW, &(struct timewheel_follow){ flags });
}

static inline int report(int keeper, uint64_t done, uint32_t state)
{
	return control(keeper, TIMEWHEEL_IOC_REPORT,
		       &(struct timewheel_report){ done, state, state == FAILING ? ENOSPC : 0 });
}

static inline const struct timewheel_record *record_of(const struct timewheel_change *change)
{
	return (const void *)(change + 1);
}

static inline const char *payload_of(const struct timewheel_record *record)
{
	return (const char *)(record + 1) + record->key_size + 1;
}

#endif
