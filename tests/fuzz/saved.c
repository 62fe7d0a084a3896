// SPDX-License-Identifier: MIT
/* Whatever a damaged file yields before it is refused must itself save and open whole. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/formats/saved.h"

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
	batch_drop_repeats(&first.batch);
	saved_write(file, &first);
	fclose(file);

	assert(read_from(text, length, &second));
	assert(memcmp(&first.settings, &second.settings, sizeof(first.settings)) == 0);
	assert(first.mode == second.mode && first.batch.count == second.batch.count);
	for (size_t i = 0; i < first.batch.count; i++) {
		const struct batch_timer *a = &first.batch.timers[i], *b = &second.batch.timers[i];

		assert(a->id == b->id && a->when_ns == b->when_ns && a->flags == b->flags);
		assert(a->period_ns == b->period_ns && a->data == b->data);
	}
	assert(!read_from(text, size % length, &cut));

	batch_free(&first.batch);
	batch_free(&second.batch);
	batch_free(&cut.batch);
	free(text);
	return 0;
}
