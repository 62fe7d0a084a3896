/* SPDX-License-Identifier: MIT */
/*
 * What the library and a server say to each other. The first two lines are text, and are the
 * same in every release, so that two which differ can say so:
 *
 *	binary VERSION FLAGS	the flags are TIMEWHEEL_OPEN_READ and _WRITE
 *	# ok CLOCK NOW		the wheel's clock of elapsed time; or "# error ERRNO: WORDS"
 *
 * Then each frame gets one reply. Both ends are on one machine, so all is in its byte order.
 */
#ifndef LIB_PROTOCOL_H
#define LIB_PROTOCOL_H

#include <stdbool.h>

#include "timewheel.h"

/* Grows with each change below, or to a structure that a frame carries. */
#define TW_PROTOCOL_VERSION	1
#define TW_GREETING		"binary "
#define TW_WELCOME		"# ok "
#define TW_REFUSAL		"# error "
#define TW_GREETING_MAX		256
/* Most bytes behind a frame or a reply. The longest request or record fits. */
#define TW_BODY_BYTES		(128 << 10)

/* What follows the frame; and after a semicolon, what follows the reply. */
enum tw_frame_kind {
	TW_FRAME_SUBMIT = 1,	/* keyed requests, each with its parts; see struct tw_parts */
	TW_FRAME_WRITE,		/* plain requests */
	TW_FRAME_READ,		/* how many, as a uint64_t; events */
	TW_FRAME_TAKE,		/* struct timewheel_fetch and its key; records */
	TW_FRAME_FIND,
	TW_FRAME_WALK,
	TW_FRAME_WAIT,		/* nothing: the reply comes when an event waits */
	TW_FRAME_SYNC,
	TW_FRAME_CLEAR,
	TW_FRAME_DESCRIBE,	/* nothing; struct timewheel_status */
	TW_FRAME_LATENESS,	/* nothing; struct tw_lateness */
	TW_FRAME_LIMITS,	/* max and max_bytes, each a uint64_t and 0 to leave it */
	TW_FRAME_DESTROY,	/* the flags, as a uint64_t */
};

struct tw_frame {
	uint32_t size;		/* of what follows, a multiple of 8 */
	uint32_t kind;
	int64_t clock_offset;	/* the client's time namespace less the server's */
};

struct tw_reply {
	uint32_t size;		/* of what follows */
	int32_t result;		/* as the device's */
	uint32_t has_event;	/* 1 if one waits now */
	uint32_t needed;	/* this and the next are as in struct timewheel_fetch */
	uint64_t cursor;
};

/*
 * The sizes of what follows a keyed request, in this order and then padded. In place of its
 * address, the request has the size of its series and rule. A part that is too long for any
 * wheel is left out, and the server refuses the request for its size.
 */
struct tw_parts {
	size_t series, key, payload;
};

static inline size_t tw_padded(size_t size)
{
	return (size + 7) / 8 * 8;
}

static inline size_t tw_key_bytes(uint32_t size)
{
	return size <= TIMEWHEEL_KEY_MAX ? size : 0;
}

static inline struct tw_parts tw_parts_of(const struct timewheel_keyed_request *keyed)
{
	return (struct tw_parts){
		keyed->series, tw_key_bytes(keyed->key_size),
		keyed->payload_size <= TIMEWHEEL_PAYLOAD_MAX ? keyed->payload_size : 0
	};
}

static inline size_t tw_series_bytes(const struct timewheel_series *series)
{
	return sizeof(*series) + (series->rule_size <= TIMEWHEEL_RULE_MAX ? series->rule_size : 0);
}

static inline size_t tw_request_bytes(struct tw_parts parts)
{
	return sizeof(struct timewheel_keyed_request) +
	       tw_padded(parts.series + parts.key + parts.payload);
}

#endif
