/* SPDX-License-Identifier: MIT */
/* A whole file's timers, held until all of it has been checked. */
#ifndef CLI_FORMATS_BATCH_H
#define CLI_FORMATS_BATCH_H

#include <timewheel.h>

#include "cli/formats/fault.h"

/* Millions are held at once, so mind the size. The fields are those of a set request. */
struct batch_timer {
	__u64 id, when_ns, period_ns, data;
	uint32_t line;		/* in the file; it also orders equal deadlines */
	uint16_t flags;
};

struct batch {
	struct batch_timer *timers;
	size_t count, capacity;
};

bool batch_add(struct batch *batch, const struct batch_timer *timer, struct fault *fault);
bool batch_check_ids(struct batch *batch, struct fault *fault);
void batch_drop_repeats(struct batch *batch);
void batch_sort_by_deadline(struct batch *batch);
void batch_free(struct batch *batch);

#endif
