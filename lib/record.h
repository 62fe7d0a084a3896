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
static inline void tw_job_from_record(struct timewheel_job *restrict job,
				      const struct timewheel_record *record,
				      char id_text[TW_ID_TEXT_SIZE])
{
	const struct timewheel_series *series = (const void *)(record + 1);
	const char *key = (const char *)series + record->series_size;

	/* Field by field, since gcc would first clear the whole with a slow "rep stos". */
	job->id = record->id;
	job->data = record->data;
	job->deadline_ns = record->deadline_ns;
	job->due_ns = record->due_ns;
	job->period_ns = record->period_ns;
	job->receipt = record->receipt;
	job->count = record->count;
	job->rounds = record->rounds;
	job->slot = record->slot;
	job->state = record->state;
	job->attempt = record->attempt;
	job->has_id = !record->key_size;
	job->key = record->key_size ? key : id_text;
	job->payload = key + record->key_size + 1;
	job->payload_size = record->payload_size;
	job->cron = NULL;
	job->zone = NULL;
	job->series = NULL;
	job->error = record->flags & TIMEWHEEL_RECORD_FAILED ? tw_error_in(record) : NULL;
	job->reserved[0] = NULL;
	job->flags = record->flags;
	job->lease_ms = record->lease_ms;
	if (job->has_id)
		*tw_put_number(id_text, record->id) = '\0';
	if (record->series_size) {
		job->series = series;
		job->cron = tw_series_rule(series);
		job->zone = tw_series_zone(series);
	}
}

#endif
