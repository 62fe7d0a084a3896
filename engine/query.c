// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Listings go by the pool, not the index. Ids in hash order would give away which
 * of them collide, and would all land in a few chains if set again in that order.
 */
#include "keeper_state.h"
#include "query.h"
#include "running.h"

void tw_query_status(const struct tw_engine *engine, struct timewheel_status *status)
{
	struct timewheel_counters *counters = &status->counters;

	*status = (struct timewheel_status){
		.instance = engine->instance,
		.kind = engine->kind,
		.flags = engine->is_throttled && engine->rings->due.first ?
			 TIMEWHEEL_STATUS_THROTTLED : 0,
		.settings = engine->settings,
		.counters = engine->counters,
	};
	counters->due = tw_rings_due_count(engine->rings);
	tw_running_describe(engine, counters);
	counters->pending = engine->index.count - counters->due - counters->leased - counters->dead;
	counters->oldest_due_ns = tw_events_longest_wait(engine);
	tw_keeper_state_describe(engine, status);
}

/* Needs no hold. @key is the host's copy, which it need not make of too long a key. */
int tw_fetch_begin(const struct tw_engine *engine, struct tw_fetch *fetch, unsigned int command,
		   const struct timewheel_fetch *asked, const char *key)
{
	u32 own_flags = command == TIMEWHEEL_IOC_TAKE ? TIMEWHEEL_NO_WAIT | TIMEWHEEL_WITH_LEASE :
							TIMEWHEEL_SKIP_PAYLOADS;
	bool finds = command == TIMEWHEEL_IOC_FIND, walks = command == TIMEWHEEL_IOC_WALK;

	*fetch = (struct tw_fetch){
		.command = command,
		.flags = asked->flags,
		.most = finds ? 1 : asked->most,
		.cursor = asked->cursor,
		.id = asked->id,
		.key = { key, asked->key_size },
		.selection = { { key, asked->key_size }, asked->states },
	};
	if (!asked->most || asked->most > S32_MAX ||
	    asked->flags & ~(own_flags | TIMEWHEEL_WITH_SERIES) ||
	    (!walks && (asked->cursor || asked->states)) || (!finds && asked->id) ||
	    (!finds && !walks && asked->key_size) || asked->reserved[0] || asked->reserved[1])
		return -EINVAL;
	if (walks)
		return tw_selection_check(&fetch->selection);
	return tw_key_resolve(engine, &fetch->key, &fetch->id);
}

static bool asks_lease_in_vain(const struct tw_engine *engine, const struct tw_fetch *fetch)
{
	return fetch->flags & TIMEWHEEL_WITH_LEASE && !engine->terms.lease_ns;
}

static int peek_event(const struct tw_engine *engine, s64 caller_offset, struct tw_fetch *fetch,
		      struct tw_record *record)
{
	bool asks_lease = fetch->flags & TIMEWHEEL_WITH_LEASE;
	int err;

	fetch->needs_plan = false;
	if (asks_lease_in_vain(engine, fetch))
		return -EINVAL;
	err = tw_events_peek_record(engine, caller_offset, asks_lease, record);
	if (err || likely(!record->series))
		return err;
	if (!(fetch->flags & TIMEWHEEL_WITH_SERIES)) {
		tw_record_skip_series(record);
	} else if (tw_events_need_plan(engine, fetch->reader)) {
		fetch->needs_plan = true;
		record->head.state = TIMEWHEEL_STATE_PENDING;
		record->head.receipt = 0;
		tw_record_skip_payload(record);
	}
	return 0;
}

static int pass_over(const struct tw_engine *engine, struct tw_fetch *fetch)
{
	fetch->passed_over += tw_selection_pass_over(engine, &fetch->selection, &fetch->cursor);
	if (fetch->passed_over >= TW_MOST_PER_STEP)
		fetch->most = 0;
	return TW_FETCH_AGAIN;
}

/* Shows the next record. If there is none, it returns -EAGAIN for an event and else -ENOENT. */
int tw_fetch_peek(const struct tw_engine *engine, s64 caller_offset, struct tw_fetch *fetch,
		  struct tw_record *record)
{
	void *timer = NULL;

	if (fetch->command == TIMEWHEEL_IOC_TAKE)
		return peek_event(engine, caller_offset, fetch, record);

	if (tw_engine_is_remote_to(engine, caller_offset))
		return -EREMOTE;
	fetch->next_cursor = fetch->cursor;
	if (fetch->command == TIMEWHEEL_IOC_WALK)
		tw_pool_walk(&engine->pool, &fetch->next_cursor, &timer, 1);
	else
		timer = tw_timer_find(engine, fetch->id, fetch->key);
	if (!timer) {
		fetch->cursor = fetch->command == TIMEWHEEL_IOC_WALK ? TIMEWHEEL_WALK_END : 0;
		return -ENOENT;
	}
	if (fetch->command == TIMEWHEEL_IOC_WALK && !tw_selects(engine, &fetch->selection, timer))
		return pass_over(engine, fetch);
	tw_record_describe(engine, caller_offset, timer, record);
	tw_record_add_error(engine, timer, record);
	if (fetch->flags & TIMEWHEEL_SKIP_PAYLOADS)
		tw_record_skip_payload(record);
	if (!(fetch->flags & TIMEWHEEL_WITH_SERIES))
		tw_record_skip_series(record);
	return 0;
}

/* The record that was shown in this hold is the user's. */
void tw_fetch_accept(struct tw_engine *engine, struct tw_fetch *fetch)
{
	if (fetch->needs_plan)
		fetch->most = 0;
	else if (fetch->command == TIMEWHEEL_IOC_TAKE)
		tw_events_deliver(engine, 1, fetch->flags & TIMEWHEEL_WITH_LEASE);
	fetch->cursor = fetch->next_cursor;
	fetch->count++;
}

/* A cheaper way for events, several at a time. If it shows none, tw_fetch_peek() knows more. */
bool tw_fetch_peek_many(const struct tw_engine *engine, s64 caller_offset,
			const struct tw_fetch *fetch, struct tw_packing *packing)
{
	if (fetch->command != TIMEWHEEL_IOC_TAKE || asks_lease_in_vain(engine, fetch))
		return false;
	packing->most = min(packing->most, fetch->most - fetch->count);
	tw_events_pack(engine, caller_offset, fetch->flags & TIMEWHEEL_WITH_LEASE, packing);
	return packing->count;
}

void tw_fetch_accept_many(struct tw_engine *engine, struct tw_fetch *fetch,
			  const struct tw_packing *packing)
{
	tw_events_deliver(engine, packing->count, fetch->flags & TIMEWHEEL_WITH_LEASE);
	fetch->count += packing->count;
}

/* What the call returns, having stopped for @err. */
int tw_fetch_result(const struct tw_fetch *fetch, int err)
{
	if (fetch->count || (err == -ENOENT && fetch->command == TIMEWHEEL_IOC_WALK))
		return (int)fetch->count;
	return err;
}
