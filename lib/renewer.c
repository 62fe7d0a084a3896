// SPDX-License-Identifier: MIT
/*
 * What a worker does as time passes. It has a thread of its own, so that it goes on while
 * handlers block an event loop or hold an interpreter's lock.
 */
#include <errno.h>
#include <sys/param.h>

#include "backend.h"
#include "renewer.h"
#include "served.h"
#include "thread.h"
#include "waiter.h"

/* Counted, since getpid() would be three system calls for each job. */
static unsigned int forks;
static int fork_counting_error;

static void count_fork(void)
{
	forks++;
}

static void start_counting_forks(void)
{
	fork_counting_error = -pthread_atfork(NULL, NULL, count_fork);
}

bool tw_worker_is_inherited(const struct timewheel_worker *worker)
{
	return worker->forks != forks;
}

int64_t tw_worker_now(const struct timewheel_worker *worker)
{
	return timewheel_now(worker->clock);
}

static bool has_relay_failed(const struct timewheel_worker *worker,
			     const struct timewheel_status *status)
{
	return status->flags & TIMEWHEEL_STATUS_RELAYED &&
	       (status->instance != worker->instance ||
		status->counters.keeper == TIMEWHEEL_KEEPER_FAILING ||
		status->counters.keeper == TIMEWHEEL_KEEPER_GONE);
}

int tw_worker_look_at_wheel(struct timewheel_worker *worker)
{
	struct timewheel_status status;
	const struct timewheel_settings *settings = &status.settings;
	int err = tw_describe_at_once(worker->wheel, &status);

	worker->has_event = false;
	if (err)
		return err;
	if (!settings->lease_ns && status.kind == TIMEWHEEL_KIND_PRIVATE)
		return -ENOLCK;
	worker->clock = settings->clock == TIMEWHEEL_CLOCK_REALTIME ? TIMEWHEEL_CLOCK_MONOTONIC :
								      settings->clock;
	worker->lease_ns = (int64_t)(settings->lease_ns ?:
				     MAX(TIMEWHEEL_DEFAULT_LEASE_NS, settings->tick_ns));
	worker->has_own_lease = settings->lease_ns;
	worker->cancels = status.counters.cancelled;
	worker->has_event = status.counters.due && !status.counters.paused;
	worker->looked_at = tw_worker_now(worker);
	if (has_relay_failed(worker, &status))
		worker->relay_failed_at = worker->looked_at;
	worker->instance = status.instance;
	return 0;
}

/* The figures of a relayed wheel are as old as the relay's last look at the table. */
int tw_worker_look_afresh(struct timewheel_worker *worker)
{
	if (worker->wheel->is_relayed)
		timewheel_describe(worker->wheel, &(struct timewheel_status){});
	return tw_worker_look_at_wheel(worker);
}

/* A worker does not wait for a relay's commit. If that never comes, the job runs again. */
static int send_answer(struct timewheel *wheel, const struct timewheel_job *job,
		       struct timewheel_job_request request)
{
	request.flags |= TIMEWHEEL_EXISTING;
	request.key = job->key;
	request.data = job->receipt;
	return tw_submit_jobs_at_once(wheel, &request, 1, NULL);
}

int tw_worker_answer(struct timewheel *wheel, const struct timewheel_job *job,
		     unsigned int outcome, const char *error)
{
	switch (outcome) {
	case TIMEWHEEL_OUTCOME_DONE:
		return send_answer(wheel, job, (struct timewheel_job_request){ TIMEWHEEL_OP_ACK });
	case TIMEWHEEL_OUTCOME_FAILED:
		return send_answer(wheel, job, (struct timewheel_job_request){
			TIMEWHEEL_OP_RETRY, TIMEWHEEL_DEFAULT_DELAY, .error = error
		});
	default:
		return send_answer(wheel, job,
				   (struct timewheel_job_request){ TIMEWHEEL_OP_SNOOZE });
	}
}

void tw_worker_shut_down(struct timewheel_worker *worker, int fault)
{
	if (worker->stopping)
		return;
	worker->stopping = true;
	worker->fault = fault;
	worker->grace_ends = tw_worker_now(worker) + (int64_t)worker->settings.grace_ns;
	tw_renewer_replan(worker);
	tw_waiter_ring(worker->waiter);
}

/*
 * A handler may answer from another process, unseen. But within its lease only an answer or
 * a cancel makes a receipt stale, and the wheel counts its cancels. Besides, a relay that has
 * lost its database takes its jobs back, and a new one has none of them; those run elsewhere.
 */
unsigned int tw_worker_explain_stale(struct timewheel_worker *worker, const struct tw_run *run)
{
	if (run->is_answered)
		return 0;
	if (!worker->wheel->has_manual_clock &&
	    tw_worker_now(worker) - run->leased_at >= run->lease_ns)
		return TIMEWHEEL_STEP_LOST;
	tw_worker_look_afresh(worker);
	if (worker->relay_failed_at >= run->leased_at && worker->wheel->is_relayed)
		return TIMEWHEEL_STEP_LOST;
	return worker->cancels == run->cancels ? 0 : TIMEWHEEL_STEP_CANCELLED;
}

static void post(struct timewheel_worker *worker, struct tw_run *run, unsigned int kind)
{
	tw_runs_post(&worker->runs, run, kind);
	tw_waiter_ring(worker->waiter);
}

static void ask_to_stop(struct timewheel_worker *worker, struct tw_run *run, unsigned int kind)
{
	post(worker, run, kind);
	if (run->phase == TW_RUNNING)
		tw_runs_move(&worker->runs, run, TW_WINDING_DOWN,
			     tw_worker_now(worker) + (int64_t)worker->settings.wind_down_ns);
}

static void renew_soon(struct timewheel_worker *worker)
{
	worker->renew_at = MIN(worker->renew_at, tw_worker_now(worker) + TW_RETRY_NS);
}

/* Another reader may get the job, if its lease runs out in a server that does not renew it. */
static void note_absence(struct timewheel_worker *worker, struct tw_run *run, int err)
{
	if ((tw_server_is_down(err) && !worker->wheel->is_relayed) ||
	    tw_worker_now(worker) - run->leased_at < run->lease_ns) {
		renew_soon(worker);
		return;
	}
	run->has_lease = false;
	ask_to_stop(worker, run, TIMEWHEEL_STEP_LOST);
}

static void renew(struct timewheel_worker *worker, struct tw_run *run)
{
	uint64_t length = MIN(worker->lease_ns + worker->advancing_ns, TIMEWHEEL_HORIZON_NS);
	struct timewheel_job_request extension = { TIMEWHEEL_OP_EXTEND, .when_ns = length };
	uint64_t cancels = worker->cancels;
	int64_t now = tw_worker_now(worker);
	int err = send_answer(worker->wheel, run->job, extension);

	if (!err) {
		run->leased_at = now;
		run->lease_ns = worker->lease_ns;
		run->cancels = cancels;
	} else if (err == -ENODEV) {
		tw_worker_shut_down(worker, err);
	} else if (err == -ENOENT) {
		unsigned int loss = tw_worker_explain_stale(worker, run);

		run->has_lease = false;
		if (loss == TIMEWHEEL_STEP_LOST)
			ask_to_stop(worker, run, loss);
		else if (loss)
			post(worker, run, loss);
	} else {
		note_absence(worker, run, err);
	}
}

static void renew_all(struct timewheel_worker *worker)
{
	tw_worker_look_at_wheel(worker);
	worker->renew_at = TW_NEVER;
	if (worker->runs.count)
		worker->renew_at = tw_worker_now(worker) + worker->lease_ns / TW_RENEWALS_PER_LEASE;
	else if (worker->settings.flags & TIMEWHEEL_WORKER_UNTIL_IDLE)
		tw_waiter_ring(worker->waiter);
	for (int phase = TW_RUNNING; phase < TW_GIVEN_UP; phase++) {
		struct tw_run *run = TAILQ_FIRST(&worker->runs.phases[phase]), *next;

		for (; run; run = next) {
			next = TAILQ_NEXT(run, in_phase);
			if (run->has_lease && !run->is_finishing)
				renew(worker, run);
		}
	}
}

void tw_renewer_owe(struct timewheel_worker *worker, struct tw_run *run)
{
	tw_runs_move(&worker->runs, run, TW_OWED, tw_worker_now(worker) + TW_RETRY_NS);
	tw_renewer_replan(worker);
}

/* A receipt works only once, so an answer that did arrive the first time does no harm. */
static void pay_answer(struct timewheel_worker *worker, struct tw_run *run, bool is_last_try)
{
	int err;

	pthread_mutex_unlock(&worker->lock);
	err = tw_worker_answer(worker->wheel, run->job, run->outcome, run->error);
	pthread_mutex_lock(&worker->lock);
	if (tw_server_is_away(err) && !is_last_try) {
		tw_renewer_owe(worker, run);
		return;
	}
	tw_runs_remove(&worker->runs, run);
	tw_waiter_ring(worker->waiter);
}

static int64_t first_end_of(const struct timewheel_worker *worker, enum tw_phase phase)
{
	const struct tw_run *first = TAILQ_FIRST(&worker->runs.phases[phase]);

	if (!first)
		return TW_NEVER;
	return phase == TW_RUNNING ? MIN(first->phase_ends, worker->grace_ends) : first->phase_ends;
}

static void end_phases(struct timewheel_worker *worker, int64_t now)
{
	while (first_end_of(worker, TW_RUNNING) <= now) {
		struct tw_run *run = TAILQ_FIRST(&worker->runs.phases[TW_RUNNING]);

		ask_to_stop(worker, run, run->phase_ends <= now ? TIMEWHEEL_STEP_TIME_LIMIT :
								  TIMEWHEEL_STEP_SHUTDOWN);
	}
	while (first_end_of(worker, TW_WINDING_DOWN) <= now) {
		struct tw_run *run = TAILQ_FIRST(&worker->runs.phases[TW_WINDING_DOWN]);

		post(worker, run, TIMEWHEEL_STEP_GIVE_UP);
		tw_runs_move(&worker->runs, run, TW_GIVEN_UP, TW_NEVER);
	}
	while (first_end_of(worker, TW_OWED) <= now)
		pay_answer(worker, TAILQ_FIRST(&worker->runs.phases[TW_OWED]),
			   worker->grace_ends <= now);
}

static int64_t next_duty(const struct timewheel_worker *worker)
{
	int64_t soonest = MIN(first_end_of(worker, TW_RUNNING),
			      first_end_of(worker, TW_WINDING_DOWN));

	return MIN(MIN(soonest, first_end_of(worker, TW_OWED)), worker->renew_at);
}

void tw_renewer_replan(struct timewheel_worker *worker)
{
	if (next_duty(worker) < worker->renewer_wakes_at)
		pthread_cond_signal(&worker->changed);
}

void tw_renewer_renew_by(struct timewheel_worker *worker, int64_t when)
{
	worker->renew_at = MIN(worker->renew_at, when);
	tw_renewer_replan(worker);
}

/* Always for a moment, so that a lease too short to keep up with starves no other thread. */
static void sleep_until(struct timewheel_worker *worker, int64_t when)
{
	int64_t ns = when - tw_worker_now(worker), least = TIMEWHEEL_MILLISECOND / 10;

	worker->renewer_wakes_at = when;
	if (when == TW_NEVER)
		pthread_cond_wait(&worker->changed, &worker->lock);
	else
		tw_wait_at_most(&worker->changed, &worker->lock,
				MIN(MAX(ns, least), (int64_t)TIMEWHEEL_DAY));
}

static void *run_renewer(void *argument)
{
	struct timewheel_worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (!worker->quitting) {
		int64_t now = tw_worker_now(worker);

		if (worker->renew_at <= now)
			renew_all(worker);
		end_phases(worker, now);
		if (!worker->quitting)
			sleep_until(worker, next_duty(worker));
	}
	while (!TAILQ_EMPTY(&worker->runs.phases[TW_OWED]))
		pay_answer(worker, TAILQ_FIRST(&worker->runs.phases[TW_OWED]), true);
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* A manual clock jumps, so the leases are made to outlast each jump before it. */
static void hear(void *context, enum tw_call call, uint64_t value)
{
	struct timewheel_worker *worker = context;

	if (tw_worker_is_inherited(worker))
		return;
	pthread_mutex_lock(&worker->lock);
	if (call == TW_CALL_ADVANCE) {
		worker->advancing_ns = MIN(value, TIMEWHEEL_HORIZON_NS);
		renew_all(worker);
	} else {
		struct tw_run *run = tw_runs_find(&worker->runs, value);

		if (run && !run->is_finishing)
			run->is_answered = true;
	}
	pthread_mutex_unlock(&worker->lock);
}

int tw_renewer_start(struct timewheel_worker *worker)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err;

	pthread_once(&once, start_counting_forks);
	worker->forks = forks;
	worker->renew_at = TW_NEVER;
	worker->grace_ends = TW_NEVER;
	worker->observer = (struct tw_observer){ hear, worker };
	err = fork_counting_error ?: tw_start_thread(&worker->renewer, run_renewer, worker);
	if (!err)
		tw_observers_add(&worker->wheel->observers, &worker->observer);
	return err;
}

void tw_renewer_end(struct timewheel_worker *worker)
{
	tw_observers_remove(&worker->wheel->observers, &worker->observer);
	pthread_mutex_lock(&worker->lock);
	worker->quitting = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->renewer, NULL);
}
