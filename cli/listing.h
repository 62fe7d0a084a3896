/* SPDX-License-Identifier: MIT */
/*
 * A wheel's timers: each once, and soonest first. SQLite sorts them, in bounded memory and a
 * temporary file that has no name. A failure ends the program.
 */
#ifndef CLI_LISTING_H
#define CLI_LISTING_H

#include <timewheel.h>

#include "cli/access.h"

struct listing;

/* Of the soonest @most that fit @selection, with the first @payload_bytes of each payload. */
struct listing *make_listing(struct timewheel *wheel, const struct timewheel_selection *selection,
			     size_t most, size_t payload_bytes);
/* A job's payload_size is that of the whole. */
void read_listing(struct listing *listing, job_fn *function, void *context);
void free_listing(struct listing *listing);

#endif
