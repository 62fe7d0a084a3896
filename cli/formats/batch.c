// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/clock.h"
#include "cli/formats/batch.h"

bool batch_add(struct batch *batch, const struct batch_timer *timer, struct fault *fault)
{
	if (batch->count == batch->capacity) {
		size_t capacity = batch->capacity ? 2 * batch->capacity : 1024;
		void *timers = reallocarray(batch->timers, capacity, sizeof(*timer));

		if (!timers)
			return fault_at(fault, timer->line, "there is no memory for more timers");
		batch->timers = timers;
		batch->capacity = capacity;
	}
	batch->timers[batch->count++] = *timer;
	return true;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_id(const void *first, const void *second, void *unused)
{
	const struct batch_timer *a = first, *b = second;

	return compare(a->id, b->id) ?: compare(a->line, b->line);
}

static uint64_t wall_deadline(const struct batch_timer *timer, const int64_t *now)
{
	return timer->when_ns + (timer->flags & TIMEWHEEL_WALL_CLOCK ? 0 : *now);
}

static int by_deadline(const void *first, const void *second, void *now)
{
	const struct batch_timer *a = first, *b = second;

	return compare(wall_deadline(a, now), wall_deadline(b, now)) ?:
	       compare(a->line, b->line);
}

static void sort(struct batch *batch, int (*order)(const void *, const void *, void *))
{
	int64_t now = wall_clock_now();

	if (batch->count)
		qsort_r(batch->timers, batch->count, sizeof(*batch->timers), order, &now);
}

/* A second row would silently replace the first. */
bool batch_check_ids(struct batch *batch, struct fault *fault)
{
	sort(batch, by_id);
	for (size_t i = 1; i < batch->count; i++) {
		const struct batch_timer *timer = &batch->timers[i];

		if (timer->id == timer[-1].id)
			return fault_at(fault, timer->line,
					"id %llu is also on line %u; a wheel has one timer an id",
					timer->id, timer[-1].line);
	}
	return true;
}

/* Keeps the last line of each id. */
void batch_drop_repeats(struct batch *batch)
{
	size_t kept = 0;

	sort(batch, by_id);
	for (size_t i = 0; i < batch->count; i++)
		if (i + 1 == batch->count || batch->timers[i].id != batch->timers[i + 1].id)
			batch->timers[kept++] = batch->timers[i];
	batch->count = kept;
}

/* Overdue timers come out in the order they are set, so set the oldest first. */
void batch_sort_by_deadline(struct batch *batch)
{
	sort(batch, by_deadline);
}

void batch_free(struct batch *batch)
{
	free(batch->timers);
	*batch = (struct batch){};
}
