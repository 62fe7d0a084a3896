/* SPDX-License-Identifier: MIT */
/* A whole file's requests, held until all of it has been checked. */
#ifndef CLI_LOAD_SCHEDULE_H
#define CLI_LOAD_SCHEDULE_H

#include <glib.h>
#include <timewheel.h>

#include "cli/load/fault.h"

/*
 * Each request is a set with a key. That of a series has its first occurrence as its
 * time, by which it is sorted and shown; the wheel is given only its rule.
 */
struct schedule {
	GArray *requests;
	GStringChunk *texts;	/* their keys, payloads, rules and zones */
	GHashTable *lines;	/* the line of each key, until the schedule is sorted */
	uint32_t first_line;
};

void schedule_init(struct schedule *schedule);
void schedule_free(struct schedule *schedule);
/* Copies what @request points to. Refuses a key that is there already. */
bool schedule_add(struct schedule *schedule, struct timewheel_job_request request, uint32_t line,
		  struct fault *fault);
/* Soonest first, since overdue timers come in the order they were set. Add none after this. */
void schedule_sort(struct schedule *schedule);

static inline size_t schedule_count(const struct schedule *schedule)
{
	return schedule->requests->len;
}

static inline struct timewheel_job_request *schedule_at(const struct schedule *schedule, size_t i)
{
	return &g_array_index(schedule->requests, struct timewheel_job_request, i);
}

#endif
