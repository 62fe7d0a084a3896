/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An event as a line of text, which is encoded a piece at a time as it is read. */
#ifndef TIMEWHEEL_TEXT_EVENT_H
#define TIMEWHEEL_TEXT_EVENT_H

#include "record.h"

/* The line is the key, the fields, the payload and a newline. */
struct tw_text_event {
	char *const *parts;	/* of a blob, TW_BLOCK_BYTES each; else NULL */
	u32 payload_size;
	u8 key_size;
	u8 fields_size;
	char fields[128];
	char bytes[TW_INLINE_MAX];	/* the key, and then a payload that is no blob */
};

/* How far it has been read: in bytes before encoding, and within the escape of the next. */
struct tw_text_place {
	u32 done;
	u32 in_escape;
};

void tw_text_event_load(struct tw_text_event *event, const struct tw_record *record,
			char *const *parts);
size_t tw_text_event_render(const struct tw_text_event *event, struct tw_text_place *place,
			    char *to, size_t room);

static inline bool tw_text_event_is_over(const struct tw_text_event *event,
					 const struct tw_text_place *place)
{
	return place->done > event->key_size + event->fields_size + event->payload_size;
}

#endif
