// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "bodies.h"
#include "record.h"

static __always_inline void set_size(struct tw_record *record)
{
	size_t bytes = sizeof(record->head) + record->head.series_size +
		       record->head.key_size + 1 + record->payload_bytes + 1;

	record->head.size = (bytes + 7) / 8 * 8 + tw_record_error_room(record);
}

/* Amends a description that treats the timer as any other. */
static void describe_wall(const struct tw_engine *engine, s64 caller_offset,
			  const struct tw_timer *timer, struct tw_record *record)
{
	bool waits_for_wall = !tw_timer_is(timer, TW_TRIED | TW_DEAD);
	struct timewheel_record *head = &record->head;

	head->flags |= TIMEWHEEL_RECORD_WALL;
	if (tw_timer_is(timer, TW_SERIES)) {
		struct timewheel_series series = tw_series_of(timer);

		head->flags |= TIMEWHEEL_RECORD_SERIES;
		head->series_size = (sizeof(series) + series.rule_size + 8) / 8 * 8;
		record->series = tw_body_end(timer->body);
		record->series_bytes = sizeof(series) + series.rule_size;
		if (waits_for_wall)
			head->due_ns = head->deadline_ns + (series.due_ns - series.first_ns);
		if (head->count && !tw_timer_is(timer, TW_EXTRA))
			head->count = series.count ?: 1;
	}
	if (caller_offset == TW_AS_HELD) {
		head->deadline_ns += engine->wall_offset;
		head->due_ns += waits_for_wall ? engine->wall_offset : 0;
	}
	if (tw_timer_is(timer, TW_ON_WALL))
		tw_rings_locate(engine->rings, &(struct tw_entry){
			.tick = tw_tick_for(engine, tw_timer_tick_end(engine, timer))
		}, &head->slot, &head->rounds);
}

/* A timer that is held back shows as leased with no attempt, since the lease is another's. */
static void describe_lease(const struct tw_engine *engine, const struct tw_timer *timer,
			   struct timewheel_record *head)
{
	if (head->state != TIMEWHEEL_STATE_LEASED && !tw_timer_is_held_back(timer))
		return;
	head->receipt = timer->lease->receipt;
	if (head->state == TIMEWHEEL_STATE_LEASED)
		return;
	head->state = TIMEWHEEL_STATE_LEASED;
	head->attempt = 0;
	head->count = 0;
	head->due_ns = tw_timer_tick_end(engine, timer) +
		       (tw_timer_is(timer, TW_WALL) ? engine->wall_offset : 0);
}

static noinline void describe_further(const struct tw_engine *engine, s64 caller_offset,
				      const struct tw_timer *timer, struct tw_record *record)
{
	tw_rings_locate(engine->rings, &timer->entry, &record->head.slot, &record->head.rounds);
	if (tw_timer_is(timer, TW_WALL))
		describe_wall(engine, caller_offset, timer, record);
	if (engine->saves_leases && caller_offset == TW_AS_HELD)
		describe_lease(engine, timer, &record->head);
	set_size(record);
}

/* Such a timer is due at the end of its tick, and not at its deadline. */
static bool was_abandoned(const struct tw_engine *engine, const struct tw_timer *timer,
			  s64 deadline, s64 tick_end)
{
	return timer->period && !tw_timer_is_held_back(timer) && tick_end > engine->now &&
	       tick_end - (s64)engine->settings.tick_ns >= deadline;
}

static __always_inline void describe_contents(const struct tw_timer *timer,
					      struct tw_record *__restrict record)
{
	bool has_body = tw_timer_is(timer, TW_HAS_BODY);
	const struct tw_body *body = timer->body;
	struct timewheel_record *head = &record->head;

	head->id = tw_timer_id(timer);
	head->data = has_body ? body->data : timer->data;
	head->key_size = has_body ? body->key_size : 0;
	head->payload_size = tw_timer_payload_size(timer);
	record->key = has_body ? body->bytes : "";
	record->payload = has_body ? tw_body_payload(body) : "";
	record->blob = has_body ? tw_body_blob(body) : NULL;
	record->payload_bytes = head->payload_size;
}

/*
 * All but the text of its error, which an event goes without. Field by field, since gcc
 * would first clear the whole with a slow "rep stos".
 */
void tw_record_describe(const struct tw_engine *engine, s64 caller_offset,
			const struct tw_timer *timer, struct tw_record *__restrict record)
{
	s64 deadline = tw_timer_deadline(engine, timer);
	s64 tick_end = tw_timer_tick_end(engine, timer);
	s64 offset = tw_engine_offset_for(engine, caller_offset);
	struct timewheel_record *head = &record->head;
	bool tried = tw_timer_is(timer, TW_TRIED);

	describe_contents(timer, record);
	head->state = tw_timer_state(engine, timer);
	head->deadline_ns = deadline + offset;
	head->due_ns = head->deadline_ns;
	if (tw_timer_is(timer, TW_TRIED | TW_DEAD) ||
	    was_abandoned(engine, timer, deadline, tick_end))
		head->due_ns = tick_end + offset;
	head->period_ns = tw_timer_period(timer);
	head->attempt = tried ? timer->node.attempt : 0;
	head->count = tried ? tw_timer_periods_tried(timer) : 0;
	head->receipt = 0;
	head->flags = (tw_timer_has_failed(engine, timer) ? TIMEWHEEL_RECORD_FAILED : 0) |
		      (tw_timer_is(timer, TW_EXTRA) ? TIMEWHEEL_RECORD_EXTRA : 0);
	head->series_size = 0;
	head->error_size = 0;
	head->reserved = 0;
	head->lease_ms = 0;
	record->series = NULL;
	record->series_bytes = 0;
	record->error = NULL;
	set_size(record);
	if (unlikely(tw_timer_is(timer, TW_WALL) || engine->saves_leases))
		describe_further(engine, caller_offset, timer, record);
	else
		tw_rings_locate(engine->rings, &timer->entry, &head->slot, &head->rounds);
}

/* For a timer of which nothing else is known. */
void tw_record_name(struct tw_record *record, u64 id, struct tw_key key)
{
	*record = (struct tw_record){
		.head = { .id = id, .key_size = key.size },
		.key = key.size ? key.text : "",
		.payload = "",
	};
	set_size(record);
}

void tw_record_set_error(struct tw_record *record, struct tw_error_text error)
{
	record->error = error.text;
	record->head.error_size = error.size;
	set_size(record);
}

void tw_record_skip_payload(struct tw_record *record)
{
	record->blob = NULL;
	record->payload_bytes = 0;
	set_size(record);
}

void tw_record_skip_series(struct tw_record *record)
{
	record->head.size -= record->head.series_size;
	record->head.series_size = 0;
}

/*
 * Writes a record as users get it, up to its error, and returns how many bytes that was. With
 * a blob it stops before the payload, and the host adds that and zeros. The host adds the error.
 */
size_t tw_record_pack(const struct tw_record *record, void *to)
{
	const struct timewheel_record *head = &record->head;
	size_t key_at = sizeof(*head) + head->series_size, payload_at = key_at + head->key_size + 1;
	size_t error_at = head->size - tw_record_error_room(record);
	char *bytes = to;

	/* First, since the rest may overlap these zeros. */
	if (!record->blob)
		memset(bytes + error_at - 8, 0, 8);
	memcpy(bytes, head, sizeof(*head));
	if (unlikely(head->series_size)) {
		memset(bytes + key_at - 8, 0, 8);
		memcpy(bytes + sizeof(*head), record->series, record->series_bytes);
	}
	memcpy(bytes + key_at, record->key, head->key_size);
	bytes[payload_at - 1] = '\0';
	if (record->blob)
		return payload_at;
	if (record->payload_bytes)
		memcpy(bytes + payload_at, record->payload, record->payload_bytes);
	return error_at;
}
