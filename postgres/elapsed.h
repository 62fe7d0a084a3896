/* SPDX-License-Identifier: MIT */
/* The relay's only clock. It counts suspend, and no setting of the host's time moves it. */
#ifndef POSTGRES_ELAPSED_H
#define POSTGRES_ELAPSED_H

#include <glib.h>
#include <limits.h>
#include <timewheel.h>

#define MICROSECOND	1000LL
#define MILLISECOND	(1000 * MICROSECOND)
#define SECOND		(1000 * MILLISECOND)
#define NEVER		INT64_MAX

static inline int64_t elapsed(void)
{
	return timewheel_now(TIMEWHEEL_CLOCK_BOOTTIME);
}

/* For poll(). */
static inline int milliseconds_until(int64_t time)
{
	int64_t left = time - elapsed();

	return left > 0 ? (int)MIN(left / MILLISECOND + 1, INT_MAX) : 0;
}

#endif
