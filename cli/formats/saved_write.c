// SPDX-License-Identifier: MIT
/* Lines are put together without printf(), which would be most of the cost of a save. */
#include <glib.h>
#include <zlib.h>

#include "cli/formats/saved.h"
#include "engine/escapes.h"
#include "engine/settings.h"
#include "engine/words.h"

#define PIECE_SIZE	65536

/* A module of interface version 1 reports zeros for the settings that it lacks. */
bool saved_settings_are_plain(const struct saved *saved)
{
	const struct timewheel_settings *settings = &saved->settings;
	struct timewheel_settings usual = {};

	tw_settings_complete(&usual);
	return !saved->paused && !settings->attempts && !settings->backoff_ns &&
	       settings->clock != TIMEWHEEL_CLOCK_REALTIME &&
	       (!settings->max_bytes || settings->max_bytes == usual.max_bytes) &&
	       (!settings->backoff_max_ns || settings->backoff_max_ns == usual.backoff_max_ns);
}

static char *put_settings(char *to, const struct saved *saved, int version)
{
	const struct timewheel_settings *settings = &saved->settings;

	to += sprintf(to, SAVED_MAGIC " %d\ntick_ns %llu\nslots %u\nclock %s\n", version,
		      settings->tick_ns, settings->slots, tw_clock_name(settings->clock));
	to += sprintf(to, "max %llu\nlease_ns %llu\nowner %u\ngroup %u\nmode %o\n", settings->max,
		      settings->lease_ns, saved->uid, saved->gid, saved->mode);
	if (version == 1)
		return to;
	to += sprintf(to, "max_bytes %llu\nattempts %u\n", settings->max_bytes, settings->attempts);
	return to + sprintf(to, "backoff_ns %llu\nbackoff_max_ns %llu\npaused %d\n",
			    settings->backoff_ns, settings->backoff_max_ns, saved->paused);
}

static char *put_number(char *to, const char *label, uint64_t value)
{
	return tw_put_number(stpcpy(to, label), value);
}

static char *put_unless_zero(char *to, const char *label, uint64_t value)
{
	return value ? put_number(to, label, value) : to;
}

static char *put_encoded(char *to, const char *label, const char *bytes, size_t size)
{
	const char *end = bytes + size;

	to = stpcpy(to, label);
	for (;;) {
		const char *special = tw_skip_plain(bytes, end);

		to = mempcpy(to, bytes, special - bytes);
		if (special == end)
			return to;
		*to++ = '%';
		*to++ = "0123456789ABCDEF"[(unsigned char)*special >> 4];
		*to++ = "0123456789ABCDEF"[*special & 15];
		bytes = special + 1;
	}
}

static char *put_timer_by_place(char *to, const struct batch_timer *timer)
{
	to = put_number(to, "timer ", timer->id);
	to = put_number(to, " ", timer->when_ns);
	to = put_number(to, " ", timer->period_ns);
	return put_number(to, " ", timer->data);
}

/* Its first_ns is the timer's deadline. */
static char *put_series(char *to, const struct timewheel_series *series)
{
	to = put_encoded(to, " cron=", tw_series_rule(series), strlen(tw_series_rule(series)));
	if (series_has_zone(series))
		to = put_encoded(to, " zone=", tw_series_zone(series), series_zone_size(series));
	to = put_number(to, " until_ns=", series->due_ns);
	to = put_unless_zero(to, " occurrences=", series->count);
	to = put_unless_zero(to, " next_ns=", series->next_ns);
	if (series->flags)
		to = stpcpy(to, series->flags == TIMEWHEEL_SERIES_OPEN ? " series=open" :
									 " series=last");
	return to;
}

static char *put_timer_by_name(char *to, const struct batch_timer *timer)
{
	const struct batch_job *job = timer->job;

	to = batch_has_text_key(timer) ? put_encoded(to, "timer key=", job->key, job->key_size) :
					 put_number(to, "timer key=", timer->id);
	to = put_number(to, " deadline_ns=", timer->when_ns);
	to = put_unless_zero(to, " period_ns=", timer->period_ns);
	to = put_unless_zero(to, " data=", timer->data);
	to = put_unless_zero(to, " delay=", !!(timer->flags & TIMEWHEEL_CONVERT_ONCE));
	if (!job)
		return to;
	if (job->series)
		to = put_series(to, job->series);
	to = put_unless_zero(to, " due_ns=", job->due_ns);
	to = put_unless_zero(to, " count=", job->count);
	to = put_unless_zero(to, " attempt=", job->attempt);
	if (job->state == TIMEWHEEL_STATE_DEAD)
		to = stpcpy(to, " state=dead");
	if (job->payload_size)
		to = put_encoded(to, " payload=", job->payload, job->payload_size);
	return to;
}

static uint32_t write_piece(FILE *file, uint32_t crc, const char *start, const char *end)
{
	fwrite(start, 1, end - start, file);
	return crc32_z(crc, (const unsigned char *)start, end - start);
}

void saved_write(FILE *file, const struct saved *saved)
{
	static char piece[PIECE_SIZE + SAVED_LINE_SIZE];
	const struct batch *batch = &saved->batch;
	int version = saved_settings_are_plain(saved) && !batch_has_jobs(batch) ? 1 : 2;
	char *to = put_settings(piece, saved, version);
	uint32_t crc = 0;

	for (size_t i = 0; i < batch->count; i++) {
		to = (version == 1 ? put_timer_by_place : put_timer_by_name)(to, &batch->timers[i]);
		*to++ = '\n';
		if (to - piece >= PIECE_SIZE) {
			crc = write_piece(file, crc, piece, to);
			to = piece;
		}
	}
	crc = write_piece(file, crc, piece, to);
	fprintf(file, "end %zu %u\n", batch->count, crc);
}
