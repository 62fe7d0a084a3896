// SPDX-License-Identifier: MIT
/* The tree is libc's, since GLib's tables end the process when memory runs out. */
#include <search.h>
#include <stdlib.h>
#include <strings.h>

#include "runs.h"

static int compare_receipts(const void *one, const void *other)
{
	uint64_t left = *(const uint64_t *)one, right = *(const uint64_t *)other;

	return (left > right) - (left < right);
}

void tw_runs_init(struct tw_runs *runs)
{
	*runs = (struct tw_runs){};
	for (int phase = 0; phase < TW_PHASES; phase++)
		TAILQ_INIT(&runs->phases[phase]);
	TAILQ_INIT(&runs->with_news);
}

struct tw_run *tw_runs_add(struct tw_runs *runs, struct timewheel_job *job, int64_t phase_ends)
{
	struct tw_run *run = malloc(sizeof(*run));

	if (!run)
		return NULL;
	*run = (struct tw_run){ job->receipt, job, TW_RUNNING, phase_ends, .has_lease = true };
	if (!tsearch(run, &runs->by_receipt, compare_receipts)) {
		free(run);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&runs->phases[TW_RUNNING], run, in_phase);
	runs->count++;
	return run;
}

struct tw_run *tw_runs_find(const struct tw_runs *runs, uint64_t receipt)
{
	struct tw_run **found = tfind(&receipt, &runs->by_receipt, compare_receipts);

	return found ? *found : NULL;
}

void tw_runs_remove(struct tw_runs *runs, struct tw_run *run)
{
	if (run->news)
		TAILQ_REMOVE(&runs->with_news, run, in_news);
	TAILQ_REMOVE(&runs->phases[run->phase], run, in_phase);
	tdelete(run, &runs->by_receipt, compare_receipts);
	runs->count--;
	free(run->job);
	free(run->error);
	free(run);
}

void tw_runs_move(struct tw_runs *runs, struct tw_run *run, enum tw_phase phase, int64_t ends)
{
	TAILQ_REMOVE(&runs->phases[run->phase], run, in_phase);
	TAILQ_INSERT_TAIL(&runs->phases[phase], run, in_phase);
	run->phase = phase;
	run->phase_ends = ends;
}

void tw_runs_post(struct tw_runs *runs, struct tw_run *run, unsigned int kind)
{
	if (!run->news)
		TAILQ_INSERT_TAIL(&runs->with_news, run, in_news);
	run->news |= 1U << kind;
}

bool tw_runs_take_news(struct tw_runs *runs, struct timewheel_step *step)
{
	struct tw_run *run;

	while ((run = TAILQ_FIRST(&runs->with_news))) {
		unsigned int kind = ffs((int)run->news) - 1;

		run->news &= ~(1U << kind);
		if (!run->news)
			TAILQ_REMOVE(&runs->with_news, run, in_news);
		if (run->is_finishing)
			continue;
		run->told |= 1U << kind;
		*step = (struct timewheel_step){ kind, .receipt = run->receipt };
		return true;
	}
	return false;
}
