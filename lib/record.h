/* SPDX-License-Identifier: MIT */
/* The one place where a record, as a wheel sends it, becomes a job. */
#ifndef LIB_RECORD_H
#define LIB_RECORD_H

#include "engine/words.h"
#include "series.h"
#include "vocabulary.h"

/* Empty if it has none. */
static inline const char *tw_error_in(const struct timewheel_record *record)
{
	size_t at = record->size - timewheel_error_room(record->error_size);

	return record->error_size ? (const char *)record + at : "";
}

/* @job points into @record, and into @id_text for a key that is a number. */
static inline void tw_job_from_record(struct timewheel_job *job,
				      const struct timewheel_record *record,
				      char id_text[TW_ID_TEXT_SIZE])
{
	const struct timewheel_series *series = (const void *)(record + 1);
	const char *key = (const char *)series + record->series_size;

	*job = (struct timewheel_job){
		.id = record->id,
		.data = record->data,
		.deadline_ns = record->deadline_ns,
		.due_ns = record->due_ns,
		.period_ns = record->period_ns,
		.receipt = record->receipt,
		.count = record->count,
		.rounds = record->rounds,
		.slot = record->slot,
		.state = record->state,
		.attempt = record->attempt,
		.has_id = !record->key_size,
		.key = record->key_size ? key : id_text,
		.payload = key + record->key_size + 1,
		.payload_size = record->payload_size,
		.error = record->flags & TIMEWHEEL_RECORD_FAILED ? tw_error_in(record) : NULL,
		.flags = record->flags,
		.lease_ms = record->lease_ms,
	};
	if (job->has_id)
		*tw_put_number(id_text, record->id) = '\0';
	if (record->series_size) {
		job->series = series;
		job->cron = tw_series_rule(series);
		job->zone = tw_series_zone(series);
	}
}

#endif
