// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "engine/state.h"
#include "frames.h"

static int ask(struct timewheel *wheel, struct tw_exchange exchange)
{
	return wheel->backend->control(wheel, TW_CONTROL_ASK, &exchange);
}

static char *put(char *to, uint64_t address, size_t size)
{
	return size ? mempcpy(to, tw_pointer(address), size) : to;
}

static struct timewheel_keyed_request head_of(const struct timewheel_keyed_request *request)
{
	struct timewheel_keyed_request head = *request;

	head.key = 0;
	head.payload = 0;
	head.error = 0;
	head.series = request->series ? tw_series_bytes(tw_pointer(request->series)) : 0;
	return head;
}

/* Returns its end. */
static char *pack_request(char *to, const struct timewheel_keyed_request *request)
{
	struct timewheel_keyed_request head = head_of(request);
	struct tw_parts parts = tw_parts_of(&head);
	char *end = to + tw_request_bytes(parts);

	memset(end - 8, 0, 8);
	to = put(mempcpy(to, &head, sizeof(head)), request->series, parts.series);
	to = put(put(to, request->key, parts.key), request->payload, parts.payload);
	put(to, request->error, parts.error);
	return end;
}

size_t tw_unpack_request(const char *from, size_t size, struct timewheel_keyed_request *keyed)
{
	const char *parts_at = from + sizeof(*keyed);
	struct tw_parts parts;

	if (size < sizeof(*keyed))
		return 0;
	memcpy(keyed, from, sizeof(*keyed));
	if (keyed->series > size)
		return 0;
	parts = tw_parts_of(keyed);
	if (tw_request_bytes(parts) > size ||
	    (parts.series && (parts.series < sizeof(struct timewheel_series) ||
			      parts.series != tw_series_bytes((const void *)parts_at))))
		return 0;
	keyed->series = parts.series ? (uintptr_t)parts_at : 0;
	keyed->key = (uintptr_t)(parts_at + parts.series);
	keyed->payload = keyed->key + parts.key;
	keyed->error = parts.error ? keyed->payload + parts.payload : 0;
	return tw_request_bytes(parts);
}

int tw_frames_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
		     size_t count)
{
	size_t size = 0, fitting = 0;
	char *body, *end;
	int result;

	for (; fitting < count; fitting++) {
		struct timewheel_keyed_request head = head_of(&requests[fitting]);
		size_t bytes = tw_request_bytes(tw_parts_of(&head));

		if (size + bytes > TW_BODY_BYTES)
			break;
		size += bytes;
	}
	if (!size)
		return 0;
	body = malloc(size);
	if (!body)
		return -ENOMEM;
	for (end = body; fitting--; requests++)
		end = pack_request(end, requests);
	result = ask(wheel, (struct tw_exchange){ TW_FRAME_SUBMIT, body, size });
	free(body);
	return result;
}

int tw_frames_write(struct timewheel *wheel, const struct timewheel_request *requests, size_t count)
{
	size_t size = min(count, TW_BODY_BYTES / sizeof(*requests)) * sizeof(*requests);

	return ask(wheel, (struct tw_exchange){ TW_FRAME_WRITE, requests, size });
}

void tw_fetch_call_begin(struct tw_fetch_call *call, unsigned int command,
			 const struct timewheel_fetch *fetch)
{
	size_t key_size = tw_key_bytes(fetch->key_size);

	call->exchange = (struct tw_exchange){
		command == TIMEWHEEL_IOC_TAKE ? TW_FRAME_TAKE :
		command == TIMEWHEEL_IOC_FIND ? TW_FRAME_FIND : TW_FRAME_WALK,
		&call->fetch, sizeof(*fetch) + tw_padded(key_size), tw_pointer(fetch->buffer),
		fetch->size,
	};
	call->fetch = *fetch;
	call->fetch.buffer = 0;
	call->fetch.key = 0;
	memset(put(call->key, fetch->key, key_size), 0, tw_padded(key_size) - key_size);
}

int tw_fetch_call_end(const struct tw_fetch_call *call, struct timewheel_fetch *fetch, int result)
{
	fetch->needed = result == -EMSGSIZE ? call->exchange.reply.needed : 0;
	if (result >= 0)
		fetch->cursor = call->exchange.reply.cursor;
	return result;
}

static int sweep(struct timewheel *wheel, struct timewheel_sweep *step)
{
	size_t prefix_size = tw_key_bytes(step->prefix_size);
	struct {
		struct timewheel_sweep step;
		char prefix[TIMEWHEEL_KEY_MAX + 1];
	} body = { *step };
	int err;

	put(body.prefix, step->prefix, prefix_size);
	body.step.prefix = 0;
	err = ask(wheel, (struct tw_exchange){
		TW_FRAME_SWEEP, &body, sizeof(*step) + tw_padded(prefix_size), &body, sizeof(*step)
	});
	step->cursor = body.step.cursor;
	step->count = body.step.count;
	return err;
}

int tw_frames_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	const struct timewheel_destroy *destroy = argument;
	struct tw_exchange call = { .body = argument, .answer = argument };
	uint64_t number;

	switch (command) {
	case TW_CONTROL_SYNC:
		call.kind = TW_FRAME_SYNC;
		break;
	case TIMEWHEEL_IOC_CLEAR:
		call.kind = TW_FRAME_CLEAR;
		break;
	case TIMEWHEEL_IOC_DESCRIBE:
		call.kind = TW_FRAME_DESCRIBE;
		call.room = sizeof(struct timewheel_status);
		break;
	case TW_CONTROL_LATENESS:
		call.kind = TW_FRAME_LATENESS;
		call.room = sizeof(struct tw_lateness);
		break;
	case TIMEWHEEL_IOC_TUNE:
		call.kind = TW_FRAME_TUNE;
		call.size = sizeof(struct timewheel_tuning);
		call.room = call.size;
		break;
	case TIMEWHEEL_IOC_DESTROY:
		number = destroy->flags;
		call = (struct tw_exchange){ TW_FRAME_DESTROY, &number, sizeof(number) };
		break;
	case TIMEWHEEL_IOC_SWEEP:
		return sweep(wheel, argument);
	default:
		return -EBUSY;	/* the server alone follows the feed */
	}
	return ask(wheel, call);
}
