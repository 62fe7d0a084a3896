// SPDX-License-Identifier: MIT
/* A file for load is refused with a cause, or gives requests that the device would take. */
#include <assert.h>

#include "table.h"

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	struct batch batch = {};
	struct fault fault = {};
	unsigned int heading_rows;

	if (table_read(file, &batch, &heading_rows, &fault)) {
		for (size_t i = 0; i < batch.count; i++) {
			const struct timewheel_request *request = &batch.requests[i];

			assert(!i || request[-1].id < request->id);
			assert(request->period_ns <= TIMEWHEEL_HORIZON_NS);
			assert(request->flags == TIMEWHEEL_WALL_CLOCK ||
			       (!request->flags && request->when_ns <= TIMEWHEEL_HORIZON_NS));
		}
	} else {
		assert(*fault.cause);
	}
	batch_free(&batch);
	fclose(file);
	return 0;
}
