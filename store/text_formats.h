/* SPDX-License-Identifier: MIT */
/*
 * Reading saved formats 1 and 2: the text that earlier releases saved. Format 1 is:
 *
 *	timewheel-save 1
 *	tick_ns 10000000
 *	slots 64
 *	clock boottime
 *	max 1000
 *	lease_ns 30000000000
 *	owner 1001
 *	group 1002
 *	mode 640
 *	timer ID DEADLINE PERIOD DATA
 *	end TIMERS CRC
 *
 * The lines come in that order, with a "timer" for each. Numbers are decimal but for the mode,
 * and times are nanoseconds since 1970. CRC is gzip's CRC-32 of the lines before, each with its
 * LF. It has no attempts, so an event that was not acknowledged starts again from attempt 1.
 *
 * Format 2 adds max_bytes, attempts, backoff_ns, backoff_max_ns and paused after the mode, and
 * a timer is a list of NAME=VALUE. Both may come in any order, and what is left out is 0.
 *
 *	key, deadline_ns	required
 *	period_ns, data, payload
 *	due_ns			when the wait for a retry ends, or when it died
 *	count			the periods in an occurrence that a reader has had; else 1
 *	attempt			the deliveries of that occurrence
 *	state			dead
 *	delay			1 on a realtime wheel if it does not follow the clock
 *	cron, zone		the bytes of a series' rule before and after the first NUL
 *	until_ns, occurrences	its next event is for so many, from deadline_ns to this time
 *	next_ns			the occurrence after those, if it is known
 *	series			open if the event is yet to be worked out; last if none follows
 *
 * Spaces, control bytes, %, # and bytes beyond ASCII are percent-encoded.
 */
#ifndef STORE_TEXT_FORMATS_H
#define STORE_TEXT_FORMATS_H

#include <stdio.h>

#include "store/store.h"

bool is_in_text_format(int fd);
/* Reads all of @file into a scratch store. A max_bytes that it does not give stays 0. */
int store_open_text(struct store *store, FILE *file);

#endif
