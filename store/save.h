/* SPDX-License-Identifier: MIT */
/* Saving a wheel: it is copied to a scratch store, and that to a file or a stream. */
#ifndef STORE_SAVE_H
#define STORE_SAVE_H

#include <stdio.h>

#include "store/store.h"

struct save {
	struct timewheel *wheel;
	struct stored_wheel stored;	/* its name, plan, pause and instance */
	int64_t wall_offset_ns;		/* the wall clock less the wheel's */
	size_t timers;			/* out: how many were saved */
};

/* Errors are those of a store. Close @scratch in any case. */
int save_to_scratch(struct store *scratch, struct save *save);
/* Replaces @path whole or not at all, and returns when that is on disk. */
int save_scratch_as(struct store *scratch, const char *path);
int save_scratch_to_stream(struct store *scratch, FILE *stream);

#endif
