/* SPDX-License-Identifier: MIT */
/*
 * Inside the library: the jobs that a worker holds. Each is a run, which goes through the
 * phases below until its handler ends. Nothing here locks or waits.
 */
#ifndef TIMEWHEEL_RUNS_H
#define TIMEWHEEL_RUNS_H

#include <stdbool.h>
#include <sys/queue.h>

#include "timewheel.h"

#define TW_NEVER	INT64_MAX

enum tw_phase {
	TW_RUNNING,		/* until the time limit */
	TW_WINDING_DOWN,	/* the handler has been asked to stop */
	TW_GIVEN_UP,		/* it did not, and the lease is left to run out */
	TW_OWED,		/* it has ended, and the answer waits for a server that is away */
	TW_PHASES
};

struct tw_run {
	uint64_t receipt;	/* first, since the tree is searched with a bare receipt */
	struct timewheel_job *job;
	enum tw_phase phase;
	int64_t phase_ends;
	/* Sets of steps, each as 1 << its kind: those to give the caller, and those it has had. */
	unsigned int news, told;

	bool has_lease;
	bool is_answered;	/* by the handler itself */
	bool is_finishing;	/* the worker's answer is on its way */
	unsigned int outcome;	/* that this answer gives */
	char *error;		/* that goes with it, or NULL */
	int64_t lease_ns;	/* that it got, which the wheel's setting may no longer be */
	int64_t leased_at;	/* no later than the wheel has it */
	uint64_t cancels;	/* the wheel's counter at that time */

	TAILQ_ENTRY(tw_run) in_phase, in_news;
};

TAILQ_HEAD(tw_run_queue, tw_run);

struct tw_runs {
	size_t count;
	void *by_receipt;
	/* A phase is equally long for all, so each queue is in the order of phase_ends. */
	struct tw_run_queue phases[TW_PHASES];
	struct tw_run_queue with_news;
};

void tw_runs_init(struct tw_runs *runs);
/* The run then owns @job. NULL if there is no memory. */
struct tw_run *tw_runs_add(struct tw_runs *runs, struct timewheel_job *job, int64_t phase_ends);
struct tw_run *tw_runs_find(const struct tw_runs *runs, uint64_t receipt);
void tw_runs_remove(struct tw_runs *runs, struct tw_run *run);
void tw_runs_move(struct tw_runs *runs, struct tw_run *run, enum tw_phase phase, int64_t ends);
/* Notes a step for the caller. */
void tw_runs_post(struct tw_runs *runs, struct tw_run *run, unsigned int kind);
/* False if none is noted. */
bool tw_runs_take_news(struct tw_runs *runs, struct timewheel_step *step);

#endif
