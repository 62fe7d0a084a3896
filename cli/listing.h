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

/* Of struct timewheel_job, whose payload_size is that of the whole. For g_ptr_array_unref(). */
GPtrArray *make_listing(struct timewheel *wheel, struct selection selection);

#endif
