// SPDX-License-Identifier: MIT
/* A radix sort of the timers' indexes, at a quarter of the cost of qsort(). */
#include <errno.h>
#include <stdlib.h>

#include "cli/clock.h"
#include "cli/formats/sorting.h"

#define DIGIT_BITS	11
#define NR_DIGITS	(1 << DIGIT_BITS)

struct sorting {
	size_t count;
	uint64_t *keys;		/* one for each timer */
	uint32_t *order;	/* indexes of timers */
	uint32_t *spare;
};

static void order_by_digit(struct sorting *sorting, unsigned int shift)
{
	uint32_t places[NR_DIGITS] = {}, *from = sorting->order, *to = sorting->spare, total = 0;
	const uint64_t *keys = sorting->keys;

	for (size_t i = 0; i < sorting->count; i++)
		places[(keys[i] >> shift) % NR_DIGITS]++;
	for (size_t digit = 0; digit < NR_DIGITS; digit++) {
		total += places[digit];
		places[digit] = total - places[digit];
	}
	for (size_t i = 0; i < sorting->count; i++)
		to[places[(keys[from[i]] >> shift) % NR_DIGITS]++] = from[i];
	sorting->order = to;
	sorting->spare = from;
}

/* Equal keys keep their order. Bits that all keys share are passed over. */
static void order_by_keys(struct sorting *sorting)
{
	uint64_t differing = 0;

	for (size_t i = 0; i < sorting->count; i++)
		differing |= sorting->keys[i] ^ sorting->keys[0];
	while (differing) {
		unsigned int shift = __builtin_ctzll(differing);

		order_by_digit(sorting, shift);
		differing &= ~((NR_DIGITS - 1ULL) << shift);
	}
}

/* Follows each cycle of @order, so that no second array of timers is needed. */
static void rearrange(struct batch_timer *timers, uint32_t *order, size_t count)
{
	for (size_t start = 0; start < count; start++) {
		struct batch_timer first;
		size_t to = start;

		if (order[start] == start)
			continue;
		first = timers[start];
		for (size_t from = order[to]; from != start; to = from, from = order[to]) {
			timers[to] = timers[from];
			order[to] = to;
		}
		timers[to] = first;
		order[to] = to;
	}
}

static uint64_t wall_due_time(const struct batch_timer *timer, int64_t now)
{
	return batch_due_time(timer) + (timer->flags & TIMEWHEEL_WALL_CLOCK ? 0 : now);
}

static bool is_sorted(const struct batch *batch, int64_t now)
{
	uint64_t last_due = 0;
	uint32_t last_line = 0;

	for (size_t i = 0; i < batch->count; i++) {
		uint64_t due = wall_due_time(&batch->timers[i], now);

		if (due < last_due || (due == last_due && batch->timers[i].line < last_line))
			return false;
		last_due = due;
		last_line = batch->timers[i].line;
	}
	return true;
}

static void sort(struct sorting *sorting, struct batch_timer *timers, int64_t now)
{
	bool lines_ascend = true;

	for (size_t i = 0; i < sorting->count; i++) {
		sorting->order[i] = i;
		sorting->keys[i] = timers[i].line;
		lines_ascend &= !i || timers[i - 1].line <= timers[i].line;
	}
	if (!lines_ascend)
		order_by_keys(sorting);
	for (size_t i = 0; i < sorting->count; i++)
		sorting->keys[i] = wall_due_time(&timers[i], now);
	order_by_keys(sorting);
	rearrange(timers, sorting->order, sorting->count);
}

int sort_by_due_time(struct batch *batch)
{
	struct sorting sorting = { batch->count };
	int64_t now = wall_clock_now();
	int err = -ENOMEM;

	if (is_sorted(batch, now))
		return 0;
	sorting.keys = calloc(batch->count, sizeof(*sorting.keys));
	sorting.order = calloc(batch->count, sizeof(*sorting.order));
	sorting.spare = calloc(batch->count, sizeof(*sorting.spare));
	if (sorting.keys && sorting.order && sorting.spare) {
		sort(&sorting, batch->timers, now);
		err = 0;
	}
	free(sorting.keys);
	free(sorting.order);
	free(sorting.spare);
	return err;
}
