// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives timers that the device would take. */
#include <assert.h>

#include "cli/formats/table.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	struct batch batch = {};
	struct fault fault = {};
	unsigned int heading_rows;

	if (table_read(file, &batch, &heading_rows, &fault)) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct batch_timer *timer = &batch.timers[i];

			assert(!i || timer[-1].id < timer->id);
			assert(timer->period_ns <= TIMEWHEEL_HORIZON_NS);
			assert(timer->flags == TIMEWHEEL_WALL_CLOCK ||
			       (!timer->flags && timer->when_ns <= TIMEWHEEL_HORIZON_NS));
		}
	} else {
		assert(*fault.cause);
	}
	batch_free(&batch);
	fclose(file);
	return 0;
}
