/* SPDX-License-Identifier: MIT */
/*
 * Undoing what a clock that was far ahead did to restored timers. One that repeats, and ran,
 * now waits for a day that is years away. One that waited for a retry has lost that wait.
 * So the keeper remembers those that came back long overdue, and if the clock is then
 * stepped back by more than a day, gives them their stored places again.
 */
#ifndef STORE_REWIND_H
#define STORE_REWIND_H

#include "store/rows.h"

struct rewind {
	GHashTable *timers;	/* NULL until there is one */
	int64_t latest_ns;	/* the system clock when the last was remembered */
};

/* For a timer that is being restored. @row has wall-clock times. */
void rewind_remember(struct rewind *rewind, const struct timer_row *row);
void rewind_forget(struct rewind *rewind, const char *key);
/* Does nothing unless the clock has gone back. Returns how many timers it moved, or -errno. */
int rewind_timers(struct rewind *rewind, struct timewheel *wheel);
void rewind_free(struct rewind *rewind);

#endif
