// SPDX-License-Identifier: MIT
/*
 * Records from a module of interface version 1, through its plain calls. After a
 * package upgrade that one stays loaded, and its wheels must still be saved.
 */
#include "backend.h"
#include "engine/base.h"

#define BATCH	64

/* With the two NULs that follow a record. */
struct plain_record {
	struct timewheel_record head;
	char zeros[8];
};

static int take(struct timewheel *wheel, struct plain_record *records, size_t most)
{
	struct timewheel_event events[BATCH];
	int count = timewheel_read(wheel, events, most);

	for (int i = 0; i < count; i++)
		records[i] = (struct plain_record){ {
			.size = sizeof(*records),
			.state = TIMEWHEEL_STATE_DUE,
			.attempt = events[i].attempt,
			.id = events[i].id,
			.data = events[i].data,
			.deadline_ns = events[i].deadline_ns,
			.due_ns = events[i].deadline_ns,
			.receipt = events[i].receipt,
			.count = events[i].count,
		} };
	return count;
}

int tw_fetch_from_version_1(struct timewheel *wheel, unsigned int command,
			    struct timewheel_fetch *fetch)
{
	struct plain_record *records = tw_pointer(fetch->buffer);
	size_t most = min_t(size_t, fetch->most, BATCH);
	struct timewheel_timer timers[BATCH];
	uint64_t cursor = fetch->cursor;
	int count;

	if (command == TIMEWHEEL_IOC_TAKE)
		return take(wheel, records, most);
	if (command == TIMEWHEEL_IOC_WALK)
		count = timewheel_list_timers(wheel, &cursor, timers, most);
	else if (fetch->key_size)
		count = -ENOENT;
	else
		count = timewheel_get_timer(wheel, fetch->id, timers) ?: 1;
	fetch->cursor = cursor;

	for (int i = 0; i < count; i++)
		records[i] = (struct plain_record){ {
			.size = sizeof(*records),
			.state = timers[i].state,
			.attempt = timers[i].attempt,
			.id = timers[i].id,
			.data = timers[i].data,
			.deadline_ns = timers[i].deadline_ns,
			.due_ns = timers[i].deadline_ns,
			.period_ns = timers[i].period_ns,
			.rounds = timers[i].rounds,
			.slot = timers[i].slot,
		} };
	return count;
}
