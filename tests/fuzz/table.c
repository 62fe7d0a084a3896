// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives timers that the device would take. */
#include <assert.h>

#include "cli/formats/table.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	/* The length picks the options, so that the bytes stay a plain file. */
	struct table table = {
		.choices.names[ROLE_WHEN] = size % 5 ? NULL : "data",
		.times.unit_ns = size % 3 ? 0 : TIMEWHEEL_SECOND,
		.times.after_ns = size % 7 ? 0 : TIMEWHEEL_DAY,
	};
	struct fault fault = {};

	if (table_read(file, &table, &fault)) {
		for (size_t i = 0; i < table.batch.count; i++) {
			const struct batch_timer *timer = &table.batch.timers[i];

			assert(!i || timer[-1].id < timer->id);
			assert(timer->period_ns <= TIMEWHEEL_HORIZON_NS);
			assert(timer->flags == TIMEWHEEL_WALL_CLOCK ||
			       (!timer->flags && timer->when_ns <= TIMEWHEEL_HORIZON_NS));
		}
	} else {
		assert(*fault.cause);
	}
	batch_free(&table.batch);
	fclose(file);
	return 0;
}
