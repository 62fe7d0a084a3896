/* SPDX-License-Identifier: MIT */
/* Which jobs a call means, by its parameters "state", "prefix" and "error"; or by "key". */
#ifndef DASHBOARD_FILTER_H
#define DASHBOARD_FILTER_H

#include "dashboard/call.h"

struct filter {
	struct timewheel_selection selection;
	const char *error;	/* the whole text, or NULL for any */
};

/* These two refuse what is wrong, and then return false or NULL. */
bool read_filter(struct call *call, struct filter *filter);
const char *read_key(struct call *call);

/* Without their payloads, until @visit returns other than 0. Returns that, or -errno. */
typedef int visit_fn(const struct timewheel_job *job, void *context);
int filter_visit(const struct filter *filter, struct timewheel *wheel, visit_fn *visit,
		 void *context);

#endif
