// SPDX-License-Identifier: GPL-2.0
/* The module's wheel.c and index.c in user space, where caches are real. */
#include "bench.h"
#include "index.h"
#include "wheel.h"

#define SLOTS		256
#define LAST_TICK	(INT64_MAX / MS)
#define BUDGET		256
#define CHUNK		32
#define EXPIRY_TICK	40000

struct timer {
	struct wheel_entry entry;
	struct index_node node;
	int64_t deadline, period, data;
};

static struct wheel *wheel;
static struct index *ids;
static struct timer *unused_timers;

static void open_wheel(size_t count)
{
	wheel = malloc(wheel_bytes(SLOTS, LAST_TICK));
	ids = malloc(sizeof(*ids));
	unused_timers = aligned_alloc(sizeof(struct timer), count * sizeof(struct timer));
	require(wheel && ids && unused_timers);
	wheel_init(wheel, SLOTS, LAST_TICK, 0);
	index_init(ids, (u64[]){ 0x9f3c6a1d5b7e2481, 0x1234fedc5678ba90 });
}

static void apply(const struct operation *operation, struct index_node **bucket, u64 tick)
{
	struct index_node **link = index_find(bucket, operation->id);
	struct timer *timer = *link ? container_of(*link, struct timer, node) : unused_timers++;

	if (*link) {
		wheel_del(wheel, &timer->entry);
	} else {
		if (index_needs_level(ids))
			index_give_level(ids, malloc(index_level_bytes(ids)));
		index_add(ids, link, &timer->node, operation->id);
	}
	timer->deadline = operation->ns;
	if (tick)
		wheel_add(wheel, &timer->entry, tick, false);
	else
		index_remove(ids, link);
}

/* As timers_submit() goes through a chunk. A @tick of -1 is each one's own; 0 cancels. */
static void submit(const struct operation *operations, size_t count, int64_t tick)
{
	struct index_node **buckets[CHUNK];

	for (size_t piece; count; operations += piece, count -= piece) {
		piece = count < CHUNK ? count : CHUNK;
		for (size_t i = 0; i < piece; i++) {
			buckets[i] = index_bucket(ids, operations[i].id);
			__builtin_prefetch(buckets[i]);
		}
		for (size_t i = 0; i < piece; i++)
			apply(&operations[i], buckets[i],
			      tick < 0 ? operations[i].ns / MS + 1 : tick);
		index_resize(ids);
	}
}

static void set(const struct operation *operations, size_t count)
{
	submit(operations, count, -1);
}

static void set_at(const struct operation *operations, size_t count)
{
	submit(operations, count, EXPIRY_TICK);
}

static void cancel(const struct operation *operations, size_t count)
{
	submit(operations, count, 0);
}

/* The moves through the rings, which the module does ahead of time, count here too. */
static size_t collect(void)
{
	size_t count = 0;

	wheel_turn(wheel, EXPIRY_TICK, BUDGET);
	for (; count < CHUNK && !list_empty(&wheel->due); count++) {
		struct timer *timer = container_of(wheel->due.next, struct timer, entry.link);
		struct index_node **link = index_find(index_bucket(ids, timer->node.id),
						      timer->node.id);

		require(*link);
		wheel_del(wheel, &timer->entry);
		index_remove(ids, link);
	}
	index_resize(ids);
	return count;
}

const struct facility native_wheel = {
	"wheel.c and index.c", open_wheel, set, set, cancel, set_at, collect,
};
