// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "escapes.h"
#include "text_event.h"
#include "words.h"

/* snprintf() would cost more than all the rest of a read. */
static __always_inline char *put_field(char *to, const char *name, u64 value)
{
	memcpy(to, name, strlen(name));
	return tw_put_number(to + strlen(name), value);
}

/* Copies all but a blob, whose @parts the caller keeps alive. */
void tw_text_event_load(struct tw_text_event *event, const struct tw_record *record,
			char *const *parts)
{
	const struct timewheel_record *head = &record->head;
	char *end = head->key_size ? event->fields : tw_put_number(event->fields, head->id);

	end = put_field(end, " data=", head->data);
	end = put_field(end, " count=", min_t(u64, head->count, U32_MAX));
	if (head->receipt) {
		end = put_field(end, " receipt=", head->receipt);
		end = put_field(end, " attempt=", head->attempt);
	}
	if (head->payload_size)
		end = memcpy(end, " payload=", 9) + 9;

	event->parts = parts;
	event->payload_size = head->payload_size;
	event->key_size = head->key_size;
	event->fields_size = end - event->fields;
	memcpy(event->bytes, record->key, head->key_size);
	if (!parts)
		memcpy(event->bytes + head->key_size, record->payload, head->payload_size);
}

/* Bytes that lie together in memory. */
struct run {
	const char *at;
	size_t size;
	bool is_encoded;
};

static struct run run_at(const struct tw_text_event *event, size_t offset)
{
	size_t left;

	if (offset < event->key_size)
		return (struct run){ event->bytes + offset, event->key_size - offset, true };
	offset -= event->key_size;
	if (offset < event->fields_size)
		return (struct run){ event->fields + offset, event->fields_size - offset };
	offset -= event->fields_size;
	left = event->payload_size - offset;
	if (!left)
		return (struct run){ "\n", 1 };
	if (!event->parts)
		return (struct run){ event->bytes + event->key_size + offset, left, true };
	return (struct run){
		event->parts[offset / TW_BLOCK_BYTES] + offset % TW_BLOCK_BYTES,
		min_t(size_t, left, TW_BLOCK_BYTES - offset % TW_BLOCK_BYTES), true
	};
}

/* Writes as much of the escape for @byte as there is room for. */
static char *put_escape(u8 byte, struct tw_text_place *place, char *to, const char *end)
{
	static const char digits[] = "0123456789ABCDEF";
	const char escape[] = { '%', digits[byte / 16], digits[byte % 16] };

	if (!place->in_escape && end - to >= (long)sizeof(escape)) {
		place->done++;
		return memcpy(to, escape, sizeof(escape)) + sizeof(escape);
	}
	while (to < end && place->in_escape < sizeof(escape))
		*to++ = escape[place->in_escape++];
	if (place->in_escape == sizeof(escape))
		*place = (struct tw_text_place){ place->done + 1 };
	return to;
}

static char *put_plain(const char *from, size_t size, struct tw_text_place *place, char *to)
{
	place->done += size;
	if (size == 1)
		*to = *from;
	else
		memcpy(to, from, size);
	return to + size;
}

/* Writes as much of @run as there is room for. */
static char *put_run(struct run run, struct tw_text_place *place, char *to, const char *end)
{
	const char *stop = run.at + run.size;

	if (!run.is_encoded)
		return put_plain(run.at, min_t(size_t, run.size, end - to), place, to);
	while (run.at < stop && to < end) {
		size_t plain = min(stop - run.at, end - to);

		plain = (u8)*run.at <= ' ' ? 0 : tw_skip_plain(run.at, run.at + plain) - run.at;
		if (plain)
			to = put_plain(run.at, plain, place, to);
		run.at += plain;
		if (run.at < stop && to < end)
			to = put_escape(*run.at++, place, to, end);
	}
	return to;
}

/* Fills @room from @place on, or ends the line. Returns how many bytes that was. */
size_t tw_text_event_render(const struct tw_text_event *event, struct tw_text_place *place,
			    char *to, size_t room)
{
	const char *start = to, *end = to + room;

	while (to < end && !tw_text_event_is_over(event, place))
		to = put_run(run_at(event, place->done), place, to, end);
	return to - start;
}
