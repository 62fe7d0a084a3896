/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The one form in which a timer leaves the engine: as an event, in a listing or in the
 * feed. An edge packs it as struct timewheel_record, or renders it as text.
 */
#ifndef TIMEWHEEL_RECORD_H
#define TIMEWHEEL_RECORD_H

#include "failures.h"

/* The most that tw_record_pack() writes. */
#define TW_PACKED_MAX	(sizeof(struct timewheel_record) + TW_BODY_MAX + 8 + 2 + 7)

/* Its pointers last until the engine changes. */
struct tw_record {
	struct timewheel_record head;
	const char *series;	/* and its rule, with no alignment; or NULL */
	const char *key;
	const char *payload;
	struct tw_piece *blob;	/* in place of @payload */
	const char *error;	/* with its padding */
	u32 payload_bytes;	/* that go with it: all, or none */
	u32 series_bytes;
};

void tw_record_describe(const struct tw_engine *engine, s64 caller_offset,
			const struct tw_timer *timer, struct tw_record *__restrict record);
void tw_record_name(struct tw_record *record, u64 id, struct tw_key key);
void tw_record_set_error(struct tw_record *record, struct tw_error_text error);
void tw_record_skip_payload(struct tw_record *record);
void tw_record_skip_series(struct tw_record *record);
size_t tw_record_pack(const struct tw_record *record, void *to);

static inline size_t tw_record_error_room(const struct tw_record *record)
{
	return timewheel_error_room(record->head.error_size);
}

/* For a record that describes @timer. */
static inline void tw_record_add_error(const struct tw_engine *engine,
				       const struct tw_timer *timer, struct tw_record *record)
{
	if (tw_timer_has_failed(engine, timer))
		tw_record_set_error(record, tw_failure_text(engine, timer));
}

#endif
