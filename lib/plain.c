// SPDX-License-Identifier: MIT
/* The calls for plain timers, which have an id and no payload. None of them needs GLib. */
#include "backend.h"
#include "engine/words.h"

/* For a page of plain timers, or for one record with the longest key. */
#define RECORD_WORDS	1024

int timewheel_submit(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count, size_t *applied)
{
	size_t done = 0;
	int result = 0;

	/* After a short count, sending the rest tells why it stopped. */
	for (; done < count; done += result) {
		result = wheel->backend->write(wheel, requests + done,
					       min(count - done, TW_MOST_PER_CALL));
		if (result < 0)
			break;
	}
	if (done && tw_op_is_answer(requests[done - 1].op) && wheel->is_relayed)
		tw_await_commit(wheel);
	if (applied)
		*applied = done;
	return result < 0 ? result : 0;
}

static int write_one(struct timewheel *wheel, struct timewheel_request *request,
		     unsigned int flags)
{
	int result;

	if (flags > UINT16_MAX)
		return -EINVAL;
	request->flags = flags;
	result = wheel->backend->write(wheel, request, 1);
	if (request->op == TIMEWHEEL_OP_ACK && result > 0 && wheel->is_relayed)
		tw_await_commit(wheel);
	return result < 0 ? result : 0;
}

int timewheel_set(struct timewheel *wheel, uint64_t id, uint64_t when_ns, uint64_t period_ns,
		  uint64_t data, unsigned int flags)
{
	struct timewheel_request request = {
		.op = TIMEWHEEL_OP_SET,
		.id = id,
		.when_ns = when_ns,
		.period_ns = period_ns,
		.data = data,
	};

	return write_one(wheel, &request, flags);
}

int timewheel_cancel(struct timewheel *wheel, uint64_t id, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_CANCEL, .id = id };

	return write_one(wheel, &request, flags);
}

int timewheel_ack(struct timewheel *wheel, uint64_t id, uint64_t receipt, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_ACK, .id = id, .data = receipt };

	return write_one(wheel, &request, flags);
}

int timewheel_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	return wheel->backend->read(wheel, events, min(most, TW_MOST_PER_CALL));
}

/* Returns how many it filled in, or an error: -EPROTO if a record is no plain timer. */
static int fetch_timers(struct timewheel *wheel, unsigned int command,
			struct timewheel_fetch *fetch, struct timewheel_timer *timers)
{
	uint64_t buffer[RECORD_WORDS];
	const struct timewheel_record *record = (const void *)buffer;
	int count;

	fetch->buffer = (uintptr_t)buffer;
	fetch->size = sizeof(buffer);
	fetch->flags = TIMEWHEEL_SKIP_PAYLOADS;
	count = wheel->backend->fetch(wheel, command, fetch);
	fetch->buffer = 0;
	for (int i = 0; i < count; i++, record = (const void *)record + record->size) {
		if (record->key_size || record->payload_size ||
		    record->flags & TIMEWHEEL_RECORD_SERIES)
			return -EPROTO;
		timers[i] = (struct timewheel_timer){
			record->id, record->data, record->deadline_ns, record->period_ns,
			record->rounds, record->slot, record->state, record->attempt,
		};
	}
	return count;
}

int timewheel_get_timer(struct timewheel *wheel, uint64_t id, struct timewheel_timer *timer)
{
	struct timewheel_fetch fetch = { .most = 1, .id = id };

	return min(fetch_timers(wheel, TIMEWHEEL_IOC_FIND, &fetch, timer), 0);
}

int timewheel_list_timers(struct timewheel *wheel, uint64_t *cursor,
			  struct timewheel_timer *timers, size_t most)
{
	uint64_t at = *cursor;
	size_t done = 0;
	int count;

	most = min(most, TW_MOST_PER_CALL);
	do {
		struct timewheel_fetch fetch = { .most = most - done, .cursor = at };

		count = fetch_timers(wheel, TIMEWHEEL_IOC_WALK, &fetch, timers + done);
		if (count < 0)
			return count;
		at = fetch.cursor;
		done += count;
	} while (count && done < most);
	*cursor = at;
	return (int)done;
}
