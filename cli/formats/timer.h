/* SPDX-License-Identifier: MIT */
/* A timer as get and list show it. */
#ifndef CLI_FORMATS_TIMER_H
#define CLI_FORMATS_TIMER_H

#include <timewheel.h>

#include "cli/formats/report.h"
#include "cli/formats/zones.h"

/* What all the timers of one listing share. */
struct view {
	int64_t now, wall_offset;
	size_t payload_bytes;	/* how much of a payload the table shows */
	size_t error_bytes;	/* and of an error */
	const struct tw_zone *zone;	/* for the times; NULL for UTC */
	int key_width, payload_width, zone_width, cron_width;
	bool has_attempts, has_text_keys, has_payloads, has_series, has_notes, has_errors;
};

struct view view_from_now(const struct timewheel_settings *settings, size_t payload_bytes,
			  const struct tw_zone *zone);
/* Before the heading, for each timer that the table will have. */
void make_room_in_table(struct view *view, const struct timewheel_job *job);
void print_timer_heading(const struct view *view);
void print_timer(const struct view *view, const struct timewheel_job *job);
struct json_object *timer_report(const struct view *view, const struct timewheel_job *job);
/* Adds key, id if that is a number, and payload or payload_base64 unless it was skipped. */
void report_key_and_payload(struct json_object *report, const struct timewheel_job *job);
/* Adds cron and zone, or the same with _base64, if @job is a series. */
void report_rule(struct json_object *report, const struct timewheel_job *job);

/* A series is never dead for a failure, only for want of its next occurrence. */
static inline bool has_run_out(const struct timewheel_job *job)
{
	return job->series && job->state == TIMEWHEEL_STATE_DEAD;
}

static inline bool is_failing(const struct timewheel_job *job)
{
	return (job->period_ns || job->series) && job->flags & TIMEWHEEL_RECORD_FAILED;
}

/* Says of a series that it @does so, why, and what to do. */
void note_end_of_series(const struct timewheel_job *job, const char *does);

#endif
