// SPDX-License-Identifier: MIT
/* Whatever a damaged file yields before it is refused must itself save and open whole. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "saved.h"

static bool read_from(const char *bytes, size_t size, struct saved *saved)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	struct fault fault = {};
	bool sound = saved_read(file, saved, &fault);

	assert(sound || *fault.cause);
	fclose(file);
	return sound;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	struct saved first = {}, second = {}, cut = {};
	size_t length;
	char *text;
	FILE *file = open_memstream(&text, &length);

	read_from(bytes, size, &first);
	batch_drop_repeats(&first.timers);
	saved_write(file, &first);
	fclose(file);

	assert(read_from(text, length, &second));
	assert(memcmp(&first.settings, &second.settings, sizeof(first.settings)) == 0);
	assert(first.mode == second.mode && first.timers.count == second.timers.count);
	for (size_t i = 0; i < first.timers.count; i++) {
		second.timers.requests[i].reserved = first.timers.requests[i].reserved;
		assert(memcmp(&first.timers.requests[i], &second.timers.requests[i],
			      sizeof(*first.timers.requests)) == 0);
	}
	assert(!read_from(text, size % length, &cut));

	batch_free(&first.timers);
	batch_free(&second.timers);
	batch_free(&cut.timers);
	free(text);
	return 0;
}
