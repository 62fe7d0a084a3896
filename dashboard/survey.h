/* SPDX-License-Identifier: MIT */
/*
 * What takes too long for a request: looking at every job, and reading a day of history. A thread
 * does that for all tabs together, only while one asks, and for at most a tenth of the time.
 */
#ifndef DASHBOARD_SURVEY_H
#define DASHBOARD_SURVEY_H

#include "dashboard/activity.h"
#include "dashboard/tally.h"

struct survey {
	int error;	/* then there is nothing else */
	struct tally tally;
	struct activity activity;
};

/* The latest, or NULL while the first is under way. It waits a little for a newer one. */
struct survey *survey_of(const char *wheel);
void survey_release(struct survey **survey);
#define scoped_survey	__attribute__((cleanup(survey_release))) struct survey *

/* After a change, so that the next look shows it. */
void survey_outdate(const char *wheel);

/* Says in the reply how it stands, and returns whether it has anything to show. */
bool survey_describe(const struct survey *survey, json *reply);

#endif
