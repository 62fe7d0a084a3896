// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "batch.h"
#include "clock.h"

bool fault_at(struct fault *fault, uint32_t line, const char *format, ...)
{
	va_list arguments;

	fault->line = line;
	va_start(arguments, format);
	vsnprintf(fault->cause, sizeof(fault->cause), format, arguments);
	va_end(arguments);
	return false;
}

bool batch_add(struct batch *batch, const struct timewheel_request *request, uint32_t line,
	       struct fault *fault)
{
	if (batch->count == batch->capacity) {
		size_t capacity = batch->capacity ? 2 * batch->capacity : 1024;
		void *requests = reallocarray(batch->requests, capacity, sizeof(*request));

		if (!requests)
			return fault_at(fault, line, "there is no memory for more timers");
		batch->requests = requests;
		batch->capacity = capacity;
	}
	batch->requests[batch->count] = *request;
	batch->requests[batch->count].op = TIMEWHEEL_OP_SET;
	batch->requests[batch->count++].reserved = line;
	return true;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_id(const void *first, const void *second, void *unused)
{
	const struct timewheel_request *a = first, *b = second;

	return compare(a->id, b->id) ?: compare(a->reserved, b->reserved);
}

static uint64_t wall_deadline(const struct timewheel_request *request, const int64_t *now)
{
	return request->when_ns + (request->flags & TIMEWHEEL_WALL_CLOCK ? 0 : *now);
}

static int by_deadline(const void *first, const void *second, void *now)
{
	const struct timewheel_request *a = first, *b = second;

	return compare(wall_deadline(a, now), wall_deadline(b, now)) ?:
	       compare(a->reserved, b->reserved);
}

static void sort(struct batch *batch, int (*order)(const void *, const void *, void *))
{
	int64_t now = wall_clock_now();

	if (batch->count)
		qsort_r(batch->requests, batch->count, sizeof(*batch->requests), order, &now);
}

/* A second row would silently replace the first. */
bool batch_check_ids(struct batch *batch, struct fault *fault)
{
	sort(batch, by_id);
	for (size_t i = 1; i < batch->count; i++) {
		const struct timewheel_request *request = &batch->requests[i];

		if (request->id == request[-1].id)
			return fault_at(fault, request->reserved,
					"id %llu is also on line %u; a wheel has one timer an id",
					request->id, request[-1].reserved);
	}
	return true;
}

/* Keeps the last line of each id. */
void batch_drop_repeats(struct batch *batch)
{
	size_t kept = 0;

	sort(batch, by_id);
	for (size_t i = 0; i < batch->count; i++)
		if (i + 1 == batch->count || batch->requests[i].id != batch->requests[i + 1].id)
			batch->requests[kept++] = batch->requests[i];
	batch->count = kept;
}

/* Overdue timers come out in the order they are set, so set the oldest first. */
void batch_sort_by_deadline(struct batch *batch)
{
	sort(batch, by_deadline);
}

void batch_free(struct batch *batch)
{
	free(batch->requests);
	*batch = (struct batch){};
}
