/* SPDX-License-Identifier: MIT */
/* A timer as get and list show it. */
#ifndef CLI_FORMATS_TIMER_H
#define CLI_FORMATS_TIMER_H

#include <timewheel.h>

#include "cli/formats/report.h"

/* The moment from which all the timers of one listing are seen. */
struct view {
	int64_t now, wall_offset;
};

struct view view_from_now(unsigned int clock);
void print_timer_heading(void);
void print_timer(const struct view *view, const struct timewheel_timer *timer);
struct json_object *timer_report(const struct view *view, const struct timewheel_timer *timer);
/* Adds key, id if that is a number, and payload or payload_base64 unless it was skipped. */
void report_key_and_payload(struct json_object *report, const struct timewheel_job *job);

#endif
