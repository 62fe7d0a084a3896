/* SPDX-License-Identifier: MIT */
/* A wheel's timers in memory: each once, and soonest first. */
#ifndef CLI_LISTING_H
#define CLI_LISTING_H

#include <glib.h>
#include <timewheel.h>

struct selection {
	unsigned int state;	/* TIMEWHEEL_STATE_*, or 0 for any */
	size_t most;		/* the soonest so many */
	size_t payload_bytes;	/* how much of each payload is kept */
};

/* For g_ptr_array_unref(). */
GPtrArray *make_listing(struct timewheel *wheel, struct selection selection);
/* Its key and what was kept of its payload belong to @listing. */
struct timewheel_job listed_job(const GPtrArray *listing, size_t index);

#endif
