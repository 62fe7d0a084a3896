// SPDX-License-Identifier: MIT
/* Whatever a damaged file yields before it is refused must itself save and open whole. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/formats/saved.h"
#include "cli/formats/sorting.h"

static bool read_from(const char *bytes, size_t size, struct saved *saved)
{
	FILE *file = fmemopen((char *)bytes, size, "r");
	struct fault fault = {};
	bool sound = saved_read(file, saved, &fault);

	assert(sound || *fault.cause);
	fclose(file);
	return sound;
}

static void assert_same(const struct batch_timer *a, const struct batch_timer *b)
{
	const struct batch_job *x = a->job, *y = b->job;
	struct id_digits digits[2];

	assert(strcmp(batch_key(a, &digits[0]), batch_key(b, &digits[1])) == 0);
	assert(a->id == b->id && a->when_ns == b->when_ns && a->flags == b->flags);
	assert(a->period_ns == b->period_ns && a->data == b->data && !x == !y);
	if (!x)
		return;
	assert(x->due_ns == y->due_ns && x->count == y->count && x->attempt == y->attempt);
	assert(x->state == y->state && x->payload_size == y->payload_size);
	assert(memcmp(x->payload, y->payload, x->payload_size) == 0);
	assert(series_size(x->series) == series_size(y->series));
	assert(!x->series || memcmp(x->series, y->series, series_size(x->series)) == 0);
}

/* Format 1 leaves out the later settings if they have their defaults. */
static bool settings_are_same(struct saved a, struct saved b)
{
	if (saved_settings_are_plain(&a) && saved_settings_are_plain(&b)) {
		a.settings.max_bytes = b.settings.max_bytes;
		a.settings.backoff_max_ns = b.settings.backoff_max_ns;
	}
	return memcmp(&a.settings, &b.settings, sizeof(a.settings)) == 0 && a.mode == b.mode &&
	       a.paused == b.paused;
}

static int by_due_time(const void *first, const void *second)
{
	const struct batch_timer *a = first, *b = second;

	if (batch_due_time(a) != batch_due_time(b))
		return batch_due_time(a) < batch_due_time(b) ? -1 : 1;
	return (a->line > b->line) - (a->line < b->line);
}

/* Both have the same timers. A save numbers its lines @backwards. */
static void assert_sorted_as_by_qsort(struct batch *ours, struct batch *theirs, bool backwards)
{
	for (size_t i = 0; i < ours->count; i++) {
		ours->timers[i].line = backwards ? ~i : i;
		theirs->timers[i].line = ours->timers[i].line;
	}
	assert(!sort_by_due_time(ours));
	if (theirs->count)
		qsort(theirs->timers, theirs->count, sizeof(*theirs->timers), by_due_time);
	for (size_t i = 0; i < ours->count; i++)
		assert_same(&ours->timers[i], &theirs->timers[i]);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
	struct saved first = {}, second = {}, cut = {};
	struct fault fault;
	size_t length;
	char *text;
	FILE *file = open_memstream(&text, &length);

	read_from(bytes, size, &first);
	assert(batch_drop_repeats(&first.batch, &fault));
	saved_write(file, &first);
	fclose(file);

	assert(read_from(text, length, &second));
	assert(settings_are_same(first, second) && first.batch.count == second.batch.count);
	for (size_t i = 0; i < first.batch.count; i++)
		assert_same(&first.batch.timers[i], &second.batch.timers[i]);
	assert(!read_from(text, size % length, &cut));
	assert_sorted_as_by_qsort(&first.batch, &second.batch, size % 2);

	batch_free(&first.batch);
	batch_free(&second.batch);
	batch_free(&cut.batch);
	free(text);
	return 0;
}
