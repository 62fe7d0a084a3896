/* SPDX-License-Identifier: MIT */
/* When to claim next: one timer, on a wheel of the relay's own, however many rows there are. */
#ifndef POSTGRES_ALARM_H
#define POSTGRES_ALARM_H

#include "postgres/exchange.h"

struct alarm {
	struct timewheel *wheel;
	int64_t set_for;	/* in elapsed time, or NEVER */
	bool ringing;		/* a row may be ready */
	int64_t offset;		/* the database's clock is at least this far ahead of ours */
	int64_t locked_wait;	/* before the next try at rows that others had locked */
};

void alarm_init(struct alarm *alarm);
/* Has it ring at @time, unless it will sooner. */
void alarm_advance(struct alarm *alarm, int64_t time);
/* For when the wheel's descriptor is readable. */
void alarm_check(struct alarm *alarm);
/* As a request leaves. Its reply and later notifications tell all that there is to know. */
void alarm_reset(struct alarm *alarm);
void alarm_note_reply(struct alarm *alarm, const struct request *request,
		      const struct reply *reply);
void alarm_note_notification(struct alarm *alarm, const char *payload);

#endif
