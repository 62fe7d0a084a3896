/* SPDX-License-Identifier: MIT */
/* Inside the library: a calendar as a wheel stores it. The rule's bytes are "RULE\0ZONE". */
#ifndef TIMEWHEEL_LIB_SERIES_H
#define TIMEWHEEL_LIB_SERIES_H

#include <string.h>

#include "backend.h"

struct tw_stored_series {
	struct timewheel_series head;
	char rule[TIMEWHEEL_RULE_MAX + 1];
};

int tw_series_from_request(struct timewheel *wheel, const struct timewheel_job_request *request,
			   struct tw_stored_series *series);
int tw_series_send_plan(struct timewheel *wheel, const struct timewheel_record *record);

/* Of a series in a record, whose rule has a NUL after it. */
static inline const char *tw_series_rule(const struct timewheel_series *series)
{
	return (const char *)(series + 1);
}

static inline const char *tw_series_zone(const struct timewheel_series *series)
{
	size_t length = strlen(tw_series_rule(series));

	return length < series->rule_size ? tw_series_rule(series) + length + 1 : "";
}

#endif
