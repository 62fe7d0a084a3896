// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "bodies.h"
#include "record.h"

static void set_size(struct tw_record *record)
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

/* All but the text of its error, which an event goes without. */
void tw_record_describe(const struct tw_engine *engine, s64 caller_offset,
			const struct tw_timer *timer, struct tw_record *record)
{
	s64 deadline = tw_timer_deadline(engine, timer);
	s64 tick_end = tw_timer_tick_end(engine, timer);
	s64 offset = tw_engine_offset_for(engine, caller_offset);
	struct timewheel_record *head = &record->head;
	bool abandoned;

	*record = (struct tw_record){
		.head = {
			.state = tw_timer_state(engine, timer),
			.id = tw_timer_id(timer),
			.deadline_ns = deadline + offset,
			.period_ns = tw_timer_period(timer),
			.flags = (tw_timer_has_failed(engine, timer) ?
				  TIMEWHEEL_RECORD_FAILED : 0) |
				 (tw_timer_is(timer, TW_EXTRA) ? TIMEWHEEL_RECORD_EXTRA : 0),
		},
		.key = "",
		.payload = "",
	};
	abandoned = timer->period && !tw_timer_is_held_back(timer) && tick_end > engine->now &&
		    tick_end - (s64)engine->settings.tick_ns >= deadline;
	head->due_ns = tw_timer_is(timer, TW_TRIED | TW_DEAD) || abandoned ?
		       tick_end + offset : head->deadline_ns;
	if (tw_timer_is(timer, TW_TRIED)) {
		head->attempt = timer->node.attempt;
		head->count = tw_timer_periods_tried(timer);
	}
	if (tw_timer_is(timer, TW_HAS_BODY)) {
		const struct tw_body *body = timer->body;

		head->data = body->data;
		head->key_size = body->key_size;
		head->payload_size = body->payload_size;
		record->key = body->bytes;
		record->payload = tw_body_payload(body);
		record->blob = tw_body_blob(body);
		record->payload_bytes = body->payload_size;
	} else {
		head->data = timer->data;
	}
	tw_rings_locate(engine->rings, &timer->entry, &head->slot, &head->rounds);
	if (unlikely(tw_timer_is(timer, TW_WALL)))
		describe_wall(engine, caller_offset, timer, record);
	if (unlikely(engine->saves_leases) && caller_offset == TW_AS_HELD)
		describe_lease(engine, timer, head);
	set_size(record);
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
	memcpy(bytes + payload_at, record->payload, record->payload_bytes);
	return error_at;
}
