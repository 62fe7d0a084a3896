/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Delivery. A peek changes nothing; the delivery of what it showed must be in the same
 * hold. With @asks_lease an event is leased even if the wheel's settings have no lease.
 */
#ifndef TIMEWHEEL_EVENTS_H
#define TIMEWHEEL_EVENTS_H

#include "record.h"

/* Room for several records, and what tw_events_pack() has put there. */
struct tw_packing {
	void *buffer;
	u32 room, most;
	u32 bytes, count;
};

int tw_events_peek(const struct tw_engine *engine, s64 caller_offset,
		   struct timewheel_event *events, unsigned int most);
int tw_events_peek_record(const struct tw_engine *engine, s64 caller_offset,
			  bool asks_lease, struct tw_record *record);
void tw_events_pack(const struct tw_engine *engine, s64 caller_offset, bool asks_lease,
		    struct tw_packing *packing);
bool tw_events_need_plan(const struct tw_engine *engine, const void *reader);
void tw_events_deliver(struct tw_engine *engine, unsigned int count, bool asks_lease);

u64 tw_events_longest_wait(const struct tw_engine *engine);

/* Of each bucket of struct tw_lateness but the last. */
extern const u64 tw_lateness_bounds_ns[TW_LATENESS_BUCKETS - 1];

static inline unsigned int tw_bucket_for_wait(u64 wait)
{
	unsigned int bucket = 0;

	while (bucket < TW_LATENESS_BUCKETS - 1 && wait > tw_lateness_bounds_ns[bucket])
		bucket++;
	return bucket;
}

#endif
