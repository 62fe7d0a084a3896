// SPDX-License-Identifier: MIT
/* The rules of every worker: when it takes a job, and how it answers. The caller runs handlers. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "renewer.h"
#include "served.h"
#include "waiter.h"
#include "worker.h"

/* A look at a wheel costs about as much as taking a job, so one serves for this long. */
#define LOOK_LASTS_NS	(10 * (int64_t)TIMEWHEEL_MILLISECOND)

static bool are_valid(const struct timewheel_worker_settings *settings)
{
	return settings->concurrency && !(settings->flags & ~TIMEWHEEL_WORKER_UNTIL_IDLE) &&
	       !settings->reserved[0] && !settings->reserved[1];
}

/* So that adding one to a time cannot overflow. */
static void limit_to_horizon(uint64_t *ns)
{
	if (*ns > TIMEWHEEL_HORIZON_NS)
		*ns = TIMEWHEEL_HORIZON_NS;
}

int timewheel_worker_new(struct timewheel_worker **made, struct timewheel *wheel,
			 const struct timewheel_worker_settings *settings)
{
	static const struct timewheel_worker_settings defaults = TIMEWHEEL_WORKER_DEFAULTS;
	struct timewheel_worker *worker;
	int err;

	*made = NULL;
	settings = settings ?: &defaults;
	if (!are_valid(settings) || !(fcntl(timewheel_fd(wheel), F_GETFL) & O_NONBLOCK))
		return -EINVAL;
	worker = malloc(sizeof(*worker));
	if (!worker)
		return -ENOMEM;
	*worker = (struct timewheel_worker){
		wheel, *settings,
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
	};
	limit_to_horizon(&worker->settings.time_limit_ns);
	limit_to_horizon(&worker->settings.grace_ns);
	limit_to_horizon(&worker->settings.wind_down_ns);
	tw_runs_init(&worker->runs);

	/* No job has receipt 0. This fails only if the worker could not answer for one. */
	err = tw_submit_jobs_at_once(wheel, &(struct timewheel_job_request){ TIMEWHEEL_OP_EXTEND },
				     1, NULL) ?:
	      tw_worker_look_at_wheel(worker) ?: tw_waiter_with_bell(&worker->waiter, wheel) ?:
	      tw_renewer_start(worker);
	if (err) {
		timewheel_waiter_free(worker->waiter);
		free(worker);
		return err;
	}
	tw_waiter_ring(worker->waiter);
	*made = worker;
	return 0;
}

int timewheel_worker_fd(const struct timewheel_worker *worker)
{
	return timewheel_waiter_fd(worker->waiter);
}

static bool lock(struct timewheel_worker *worker)
{
	return !tw_worker_is_inherited(worker) && !pthread_mutex_lock(&worker->lock);
}

/*
 * A wheel may have lost its own lease since we looked. But an upgrade leaves the old module
 * loaded until a reboot, and that cannot be asked for one.
 */
static int lease_job(struct timewheel_worker *worker, struct timewheel_job **job)
{
	if (worker->wheel->has_old_module && worker->has_own_lease)
		return timewheel_take_jobs(worker->wheel, job, 1);
	return timewheel_lease_jobs(worker->wheel, job, 1);
}

/* A server that is away is left for the take to find. */
static int look_before_taking(struct timewheel_worker *worker, int64_t now)
{
	int err;

	if (now - worker->looked_at < LOOK_LASTS_NS)
		return 0;
	err = tw_worker_look_at_wheel(worker);
	return tw_server_is_away(err) ? 0 : err;
}

/* Returns 1 or an error. A job that there is no memory for is left in *@unwanted. */
static int take_job(struct timewheel_worker *worker, struct timewheel_step *step,
		    struct timewheel_job **unwanted)
{
	int64_t limit = (int64_t)worker->settings.time_limit_ns, now = tw_worker_now(worker);
	struct timewheel_job *job = NULL;
	int result = look_before_taking(worker, now) ?: lease_job(worker, &job);
	struct tw_run *run;

	/* That is how a private wheel refuses, if it has lost its lease since we looked. */
	if (result == -EINVAL)
		return tw_worker_look_at_wheel(worker) ?: result;
	if (!job)
		return result == -EINTR ? -EAGAIN : result;
	run = tw_runs_add(&worker->runs, job, limit ? now + limit : TW_NEVER);
	if (!run) {
		*unwanted = job;
		return -ENOMEM;
	}
	run->leased_at = now;
	run->cancels = worker->cancels;
	/* The lease may have been tuned since we looked. */
	run->lease_ns = job->lease_ms ? job->lease_ms * (int64_t)TIMEWHEEL_MILLISECOND :
					worker->lease_ns;
	worker->taken++;
	tw_renewer_renew_by(worker, now + run->lease_ns / TW_RENEWALS_PER_LEASE);
	*step = (struct timewheel_step){ TIMEWHEEL_STEP_RUN, .receipt = job->receipt, .job = job };
	return 1;
}

/*
 * For a worker that was given no job. Some may be due all the same, if they are throttled or
 * the server was away. Another worker may get those, so this one looks again in a while.
 */
static bool is_done(struct timewheel_worker *worker)
{
	if (!(worker->settings.flags & TIMEWHEEL_WORKER_UNTIL_IDLE))
		return false;
	if (worker->wheel->has_manual_clock ||
	    (!tw_server_is_away(tw_worker_look_afresh(worker)) && !worker->has_event))
		return true;
	tw_renewer_renew_by(worker, tw_worker_now(worker) + TW_RETRY_NS);
	return false;
}

static bool takes_more(const struct timewheel_worker *worker)
{
	uint64_t most = worker->settings.most_jobs;

	return !worker->stopping && (!most || worker->taken < most);
}

static bool has_room(const struct timewheel_worker *worker)
{
	return takes_more(worker) && worker->runs.count < worker->settings.concurrency;
}

static bool may_have_ended(const struct timewheel_worker *worker)
{
	return !worker->runs.count &&
	       (!takes_more(worker) || worker->settings.flags & TIMEWHEEL_WORKER_UNTIL_IDLE);
}

/* The bell rings on while there are steps, so that a busy worker leaves it alone. */
static int next_step(struct timewheel_worker *worker, struct timewheel_step *step,
		     struct timewheel_job **unwanted)
{
	int result = worker->fault;

	worker->fault = 0;
	if (result)
		return result;
	if (tw_runs_take_news(&worker->runs, step))
		return 1;
	result = has_room(worker) ? take_job(worker, step, unwanted) : -EAGAIN;
	if (result == -EAGAIN)
		tw_waiter_silence(worker->waiter);
	else if (result < 0)
		tw_worker_shut_down(worker, 0);
	tw_waiter_want_event(worker->waiter, result == -EAGAIN && has_room(worker));
	if (result != -EAGAIN || !may_have_ended(worker))
		return result;
	return takes_more(worker) && !is_done(worker) ? -EAGAIN : 0;
}

static void unlock_and_hand_back(struct timewheel_worker *worker, struct timewheel_job *unwanted)
{
	pthread_mutex_unlock(&worker->lock);
	if (!unwanted)
		return;
	tw_worker_answer(worker->wheel, unwanted, TIMEWHEEL_OUTCOME_HANDED_BACK, NULL);
	free(unwanted);
}

int timewheel_worker_next(struct timewheel_worker *worker, struct timewheel_step *step)
{
	struct timewheel_job *unwanted = NULL;
	int result;

	if (!lock(worker))
		return 0;
	result = next_step(worker, step, &unwanted);
	unlock_and_hand_back(worker, unwanted);
	return result;
}

/* A waiter that is armed will ring when there is a job for the place. */
static void offer_place(struct timewheel_worker *worker)
{
	if (may_have_ended(worker))
		tw_waiter_ring(worker->waiter);
	else
		tw_waiter_ring_unless_armed(worker->waiter);
}

void tw_worker_offer_place(struct timewheel_worker *worker)
{
	if (!lock(worker))
		return;
	offer_place(worker);
	pthread_mutex_unlock(&worker->lock);
}

const struct timewheel_job *tw_worker_fill_place(struct timewheel_worker *worker)
{
	struct timewheel_job *unwanted = NULL;
	struct timewheel_step step = {};
	int result;

	if (!lock(worker))
		return NULL;
	result = has_room(worker) ? take_job(worker, &step, &unwanted) : -EAGAIN;
	if (result < 0 && result != -EAGAIN)
		tw_worker_shut_down(worker, result);
	if (!step.job || !has_room(worker))
		tw_waiter_want_event(worker->waiter, has_room(worker));
	if (may_have_ended(worker))
		tw_waiter_ring(worker->waiter);
	unlock_and_hand_back(worker, unwanted);
	return step.job;
}

/* A handler that was asked to stop may have left its work undone, however it ends. */
static unsigned int outcome_for(const struct tw_run *run, unsigned int reported)
{
	if (run->told & 1U << TIMEWHEEL_STEP_SHUTDOWN)
		return TIMEWHEEL_OUTCOME_HANDED_BACK;
	return run->told & 1U << TIMEWHEEL_STEP_TIME_LIMIT ? TIMEWHEEL_OUTCOME_FAILED : reported;
}

/* The end of @text that fits @room, from the start of a character. */
static const char *end_of(const char *text, size_t room)
{
	size_t size = strlen(text);

	if (size <= room)
		return text;
	for (text += size - room; (*text & 0xc0) == 0x80; text++)
		;
	return text;
}

/*
 * After a time limit, the end of what was reported shows how far the handler had got.
 * With no memory the failure goes without its text.
 */
static char *error_for(const struct timewheel_worker *worker, const struct tw_run *run,
		       const char *reported)
{
	char text[TIMEWHEEL_ERROR_MAX + 1];
	const char *end;
	size_t size;

	if (!(run->told & 1U << TIMEWHEEL_STEP_TIME_LIMIT))
		return reported ? strndup(reported, TIMEWHEEL_ERROR_MAX + 1) : NULL;
	size = snprintf(text, sizeof(text), "the handler passed its time limit of %g s",
			(double)worker->settings.time_limit_ns / TIMEWHEEL_SECOND);
	if (reported && *reported) {
		end = end_of(reported, TIMEWHEEL_ERROR_MAX - size - strlen(": ..."));
		snprintf(text + size, sizeof(text) - size, ": %s%s", end > reported ? "..." : "",
			 end);
	}
	return strdup(text);
}

/* Called with the lock, which it drops for the answer. */
static int settle(struct timewheel_worker *worker, struct tw_run *run, unsigned int outcome,
		  const char *error)
{
	const unsigned int losses = 1U << TIMEWHEEL_STEP_LOST | 1U << TIMEWHEEL_STEP_CANCELLED;
	int err;

	if (run->told & losses)
		return TIMEWHEEL_OUTCOME_IGNORED;
	if (!run->has_lease)
		return run->news & losses ? TIMEWHEEL_OUTCOME_LOST : TIMEWHEEL_OUTCOME_ANSWERED;
	run->is_finishing = true;
	run->outcome = outcome;
	if (outcome == TIMEWHEEL_OUTCOME_FAILED)
		run->error = error_for(worker, run, error);
	pthread_mutex_unlock(&worker->lock);
	err = tw_worker_answer(worker->wheel, run->job, outcome, run->error);
	pthread_mutex_lock(&worker->lock);
	if (tw_server_is_away(err) && !worker->quitting) {
		tw_renewer_owe(worker, run);
		return (int)outcome;
	}
	if (err != -ENOENT)
		return err ?: (int)outcome;
	return tw_worker_explain_stale(worker, run) ? TIMEWHEEL_OUTCOME_LOST :
						      TIMEWHEEL_OUTCOME_ANSWERED;
}

static int finish(struct timewheel_worker *worker, uint64_t receipt, unsigned int outcome,
		  const char *error, bool is_quiet)
{
	int result = TIMEWHEEL_OUTCOME_IGNORED;
	struct tw_run *run;

	if (!lock(worker))
		return result;
	run = tw_runs_find(&worker->runs, receipt);
	if (run && !run->is_finishing) {
		result = settle(worker, run, outcome_for(run, outcome), error);
		if (run->phase != TW_OWED)
			tw_runs_remove(&worker->runs, run);
		if (!is_quiet)
			offer_place(worker);
	}
	pthread_mutex_unlock(&worker->lock);
	return result;
}

int tw_worker_finish_quietly(struct timewheel_worker *worker, uint64_t receipt)
{
	return finish(worker, receipt, TIMEWHEEL_OUTCOME_DONE, NULL, true);
}

int timewheel_worker_finish(struct timewheel_worker *worker, uint64_t receipt, unsigned int outcome)
{
	if (outcome < TIMEWHEEL_OUTCOME_DONE || outcome > TIMEWHEEL_OUTCOME_HANDED_BACK)
		return -EINVAL;
	return finish(worker, receipt, outcome, NULL, false);
}

int timewheel_worker_fail(struct timewheel_worker *worker, uint64_t receipt, const char *error)
{
	return finish(worker, receipt, TIMEWHEEL_OUTCOME_FAILED, error, false);
}

void timewheel_worker_stop(struct timewheel_worker *worker, unsigned int flags)
{
	if (!lock(worker))
		return;
	tw_worker_shut_down(worker, 0);
	if (flags & TIMEWHEEL_STOP_NOW) {
		worker->grace_ends = 0;
		tw_renewer_replan(worker);
	}
	pthread_mutex_unlock(&worker->lock);
}

/* In a child of fork() it may have been copied in the middle of a change, so it is left there. */
void timewheel_worker_free(struct timewheel_worker *worker)
{
	unsigned int outcome;

	if (!worker || tw_worker_is_inherited(worker))
		return;
	tw_renewer_end(worker);
	/* If nobody asked for this end, one of the jobs may have caused it. */
	outcome = worker->stopping ? TIMEWHEEL_OUTCOME_HANDED_BACK : TIMEWHEEL_OUTCOME_FAILED;
	for (int phase = 0; phase < TW_OWED; phase++) {
		const struct tw_run *run;

		while ((run = TAILQ_FIRST(&worker->runs.phases[phase])))
			finish(worker, run->receipt, outcome,
			       "the worker ended while the handler ran", false);
	}
	timewheel_waiter_free(worker->waiter);
	free(worker);
}
