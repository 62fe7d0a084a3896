// SPDX-License-Identifier: MIT
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "dashboard/filter.h"
#include "lib/vocabulary.h"

#define BATCH	256

bool read_filter(struct call *call, struct filter *filter)
{
	const char *state = parameter(call, "state") ?: "";
	const char *prefix = parameter(call, "prefix") ?: "";

	*filter = (struct filter){ { *prefix ? prefix : NULL }, parameter(call, "error") };
	if (tw_state_named(state))
		filter->selection.states = TIMEWHEEL_IN_STATE(tw_state_named(state));
	if (*state && !filter->selection.states)
		return refuse(call, MHD_HTTP_BAD_REQUEST,
			      "a state is pending, due, leased or dead");
	if (*prefix && tw_fault_of_key(prefix))
		return refuse(call, MHD_HTTP_BAD_REQUEST, "the prefix %s", tw_fault_of_key(prefix));
	return true;
}

const char *read_key(struct call *call)
{
	const char *key = parameter(call, "key") ?: "", *fault = tw_fault_of_key(key);

	if (fault)
		refuse(call, MHD_HTTP_BAD_REQUEST, "the key %s", fault);
	return fault ? NULL : key;
}

/* As the page was shown it. */
static bool has_error(const struct timewheel_job *job, const char *error)
{
	g_autofree char *shown = g_utf8_make_valid(job->error ?: "", -1);

	return g_str_equal(shown, error);
}

int filter_visit(const struct filter *filter, struct timewheel *wheel, visit_fn *visit,
		 void *context)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count, result = 0;

	while (!result && (count = timewheel_select_jobs(wheel, &filter->selection, &cursor, &jobs,
							 BATCH, TIMEWHEEL_SKIP_PAYLOADS)) > 0) {
		for (int i = 0; i < count && !result; i++)
			if (!filter->error || has_error(&jobs[i], filter->error))
				result = visit(&jobs[i], context);
		free(jobs);
	}
	return result ?: count;
}
