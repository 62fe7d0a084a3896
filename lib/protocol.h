/* SPDX-License-Identifier: MIT */
/*
 * What the library and a server say to each other. The first two lines are text, and are the
 * same in every release, so that two which differ can say so:
 *
 *	binary VERSION FLAGS	the flags are TIMEWHEEL_OPEN_READ and _WRITE
 *	# ok CLOCK NOW		the wheel's clock of elapsed time; or "# error ERRNO: WORDS"
 *
 * Then each frame gets one reply. Both ends are on one machine, so all is in its byte order.
 * A question for a keeper is a frame too, and its answer a reply.
 */
#ifndef LIB_PROTOCOL_H
#define LIB_PROTOCOL_H

#include <stdbool.h>

#include "timewheel.h"

/* Grows with each change below, or to a structure that a frame carries. */
#define TW_PROTOCOL_VERSION	2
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
	TW_FRAME_TUNE,		/* struct timewheel_tuning; the same */
	TW_FRAME_DESTROY,	/* the flags, as a uint64_t */
	TW_FRAME_SWEEP,		/* struct timewheel_sweep and its prefix; the first */
	TW_FRAME_HISTORY,	/* struct tw_history_query and its key; struct tw_history_record */
	/* These two have nothing either way, and are for a relay. */
	TW_FRAME_REFRESH,	/* the reply comes when the wheel shows fresh figures */
	TW_FRAME_COMMIT,	/* and here, when the table has heard the answers so far */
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

/* One frame and its reply. */
struct tw_exchange {
	uint32_t kind;
	const void *body;
	size_t size;
	void *answer;
	size_t room;
	struct tw_reply reply;
};

/* The result counts the records. A reply's @needed is 1 if it stopped before the end. */
struct tw_history_query {
	uint64_t cursor;
	int64_t since_ns;
	uint32_t flags, most;
	uint32_t room;		/* for records */
	uint32_t key_size;
};

/* The key and the error follow, each with a NUL, and then padding. */
struct tw_history_record {
	int64_t time_ns;
	struct timewheel_fate fate;
	uint32_t key_size, error_size;
};

/*
 * The sizes of what follows a keyed request, in this order and then padded. In place of its
 * address, the request has the size of its series and rule. A part that is too long for any
 * wheel is left out, and the server refuses the request for its size. But an error is cut.
 */
struct tw_parts {
	size_t series, key, payload, error;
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
		keyed->payload_size <= TIMEWHEEL_PAYLOAD_MAX ? keyed->payload_size : 0,
		keyed->error_size <= TIMEWHEEL_ERROR_MAX ? keyed->error_size :
							   TIMEWHEEL_ERROR_MAX + 1
	};
}

static inline size_t tw_series_bytes(const struct timewheel_series *series)
{
	return sizeof(*series) + (series->rule_size <= TIMEWHEEL_RULE_MAX ? series->rule_size : 0);
}

static inline size_t tw_request_bytes(struct tw_parts parts)
{
	return sizeof(struct timewheel_keyed_request) +
	       tw_padded(parts.series + parts.key + parts.payload + parts.error);
}

static inline size_t tw_history_record_bytes(const struct tw_history_record *record)
{
	return sizeof(*record) + tw_padded(record->key_size + 1 + record->error_size + 1);
}

#endif
