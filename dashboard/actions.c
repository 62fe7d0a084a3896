// SPDX-License-Identifier: MIT
/* Changing one job, or all that match. */
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "dashboard/filter.h"
#include "dashboard/survey.h"
#include "dashboard/views.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define DEAD	TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD)

static void request(struct call *call, struct timewheel_job_request asked)
{
	int err;

	asked.key = read_key(call);
	if (!asked.key)
		return;
	err = timewheel_submit_jobs(call->wheel, &asked, 1, NULL);
	survey_outdate(call->wheel_name);
	if (err == -ENOENT)
		refuse(call, MHD_HTTP_CONFLICT, "there is no longer a%s job with that key",
		       asked.op == TIMEWHEEL_OP_REVIVE ? " dead" : "");
	else if (err == -EBUSY)
		refuse(call, MHD_HTTP_CONFLICT, "the job is running or dead by now");
	else if (err == -EDOM)
		refuse(call, MHD_HTTP_CONFLICT, "the job repeats, so it cannot be moved");
	else if (err == -ERANGE)
		refuse(call, MHD_HTTP_BAD_REQUEST, "%s", explain(err));
	else
		was_stored(call, err);
}

void run_job_now(struct call *call)
{
	request(call, (struct timewheel_job_request){ TIMEWHEEL_OP_RUN_NOW, TIMEWHEEL_EXISTING });
}

void revive_job(struct call *call)
{
	request(call, (struct timewheel_job_request){ TIMEWHEEL_OP_REVIVE, TIMEWHEEL_EXISTING });
}

/*
 * A wheel cancels whatever has the key, and says nothing if that is no job. But while the reader
 * was being asked, the job may have run, or a dead one may have been set again.
 */
void cancel_job(struct call *call)
{
	const char *key = read_key(call);
	struct timewheel_job *job = NULL;
	struct filter seen;
	uint32_t state;
	int err;

	if (!key || !read_filter(call, &seen))
		return;
	err = timewheel_get_job(call->wheel, key, &job);
	state = job ? job->state : 0;
	free(job);
	if (err == -ENOENT) {
		refuse(call, MHD_HTTP_CONFLICT, "the job has finished or been cancelled by now");
	} else if (err < 0) {
		refuse_for(call, err);
	} else if (seen.selection.states == DEAD && state != TIMEWHEEL_STATE_DEAD) {
		refuse(call, MHD_HTTP_CONFLICT, "the job is no longer dead, and was left alone");
	} else {
		put_text(call->reply, "state", tw_name_of_state(state));
		request(call, (struct timewheel_job_request){ TIMEWHEEL_OP_CANCEL });
	}
}

void move_job(struct call *call)
{
	uint64_t time = 0;

	if (!parameter(call, "time"))
		refuse(call, MHD_HTTP_BAD_REQUEST, "a move needs a time");
	else if (read_number(call, "time", INT64_MAX / NS_PER_MS, &time))
		request(call, (struct timewheel_job_request){
			TIMEWHEEL_OP_MOVE, TIMEWHEEL_EXISTING | TIMEWHEEL_WALL_CLOCK,
			.when_ns = time * NS_PER_MS,
		});
}

struct sweep {
	struct timewheel *wheel;
	uint64_t count;
};

static int count_one(const struct timewheel_job *job, void *sweep)
{
	((struct sweep *)sweep)->count++;
	return 0;
}

void count_jobs(struct call *call)
{
	struct sweep sweep = {};
	struct filter filter;

	if (read_filter(call, &filter) &&
	    went_well(call, filter.error ? filter_visit(&filter, call->wheel, count_one, &sweep) :
			    timewheel_count_jobs(call->wheel, &filter.selection, &sweep.count)))
		put_number(call->reply, "count", (int64_t)sweep.count);
}

static void report(struct call *call, int err, uint64_t count)
{
	survey_outdate(call->wheel_name);
	if (err && count)
		refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE,
		       "it stopped after %" G_GUINT64_FORMAT " job%s: %s", count, plural(count),
		       explain(err));
	else if (was_stored(call, err))
		put_number(call->reply, "count", (int64_t)count);
}

static int revive_one(const struct timewheel_job *job, void *context)
{
	struct sweep *sweep = context;
	int err = timewheel_revive_job(sweep->wheel, job->key, TIMEWHEEL_EXISTING);

	sweep->count += !err;
	return err == -ENOENT ? 0 : err;
}

void revive_jobs(struct call *call)
{
	struct sweep sweep = { call->wheel };
	struct filter filter;
	int err;

	if (!read_filter(call, &filter))
		return;
	if (filter.selection.states != DEAD) {
		refuse(call, MHD_HTTP_BAD_REQUEST, "only dead jobs can be revived");
		return;
	}
	err = filter.error ? filter_visit(&filter, call->wheel, revive_one, &sweep) :
	      timewheel_revive_jobs(call->wheel, &filter.selection, &sweep.count);
	report(call, err, sweep.count);
}

/*
 * A wheel selects by state and prefix in the same step as it cancels. By the error, we would
 * have to look first, and could then cancel a job that was set again in between.
 */
void cancel_jobs(struct call *call)
{
	struct filter filter;
	uint64_t count = 0;
	int err;

	if (!read_filter(call, &filter))
		return;
	err = timewheel_cancel_jobs(call->wheel, &filter.selection, &count);
	report(call, err, count);
}
