/* SPDX-License-Identifier: MIT */
/* Inside the library: a worker's state, and the thread that keeps its leases and its times. */
#ifndef TIMEWHEEL_RENEWER_H
#define TIMEWHEEL_RENEWER_H

#include "observers.h"
#include "runs.h"

#define TW_RENEWALS_PER_LEASE	3
#define TW_RETRY_NS		(100 * (int64_t)TIMEWHEEL_MILLISECOND)

struct timewheel_worker {
	struct timewheel *wheel;
	struct timewheel_worker_settings settings;
	struct timewheel_waiter *waiter;
	struct tw_observer observer;
	unsigned int forks;	/* that had led to the process which made it */
	pthread_t renewer;

	/* Guards the rest. Only requests that no observer hears of are made under it. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct tw_runs runs;
	uint64_t taken;
	int fault;		/* that the caller has yet to hear of */
	bool stopping, quitting;

	/* The wheel at the latest look. */
	unsigned int clock;
	bool has_own_lease;
	int64_t lease_ns;
	uint64_t cancels, instance;
	int64_t relay_failed_at;	/* when it was last seen to be failing, gone or new */
	bool has_event;
	int64_t looked_at;

	/* Times are those of tw_worker_now(). */
	int64_t renew_at, grace_ends, renewer_wakes_at;
	uint64_t advancing_ns;	/* while a manual clock moves */
};

/* A child of fork() has neither the threads nor the jobs. This needs no lock. */
bool tw_worker_is_inherited(const struct timewheel_worker *worker);

/* These two take the lock. All others are called with it. */
int tw_renewer_start(struct timewheel_worker *worker);
void tw_renewer_end(struct timewheel_worker *worker);

/* Elapsed time, as the wheel's leases count it. */
int64_t tw_worker_now(const struct timewheel_worker *worker);
int tw_worker_look_at_wheel(struct timewheel_worker *worker);
int tw_worker_look_afresh(struct timewheel_worker *worker);
/* Has the renewer look at the times again, if one of them is now sooner than it thought. */
void tw_renewer_replan(struct timewheel_worker *worker);
/* Has the renewer renew the leases, and ring the waiter of an idle worker, by @when. */
void tw_renewer_renew_by(struct timewheel_worker *worker, int64_t when);
/* Starts the grace, unless it has begun. @fault may be 0. */
void tw_worker_shut_down(struct timewheel_worker *worker, int fault);
/* Needs no lock, and must not have it. */
int tw_worker_answer(struct timewheel *wheel, const struct timewheel_job *job,
		     unsigned int outcome, const char *error);
/* Has the renewer give the answer for @run once the server is back. */
void tw_renewer_owe(struct timewheel_worker *worker, struct tw_run *run);
/* For a stale receipt: TIMEWHEEL_STEP_LOST or _CANCELLED, or 0 if its handler has used it. */
unsigned int tw_worker_explain_stale(struct timewheel_worker *worker, const struct tw_run *run);

#endif
