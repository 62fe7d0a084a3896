// SPDX-License-Identifier: MIT
/* Counting, cancelling and reviving many jobs. */
#include <poll.h>
#include <stdlib.h>

#include "selection.h"

/* About half of what the feed holds. */
#define MOST_UNSAVED	16384
#define PAUSE_MS	2
#define MOST_PAUSES	500
/* One pass of reviving holds twice as many keys at most. */
#define REVIVED_A_PASS	65536
#define BATCH		256

/* A keeper that falls too far behind must copy the whole wheel, and leaves a gap in history. */
static void let_keeper_catch_up(struct timewheel *wheel, int *pauses)
{
	struct timewheel_status status;

	while (*pauses < MOST_PAUSES && !tw_describe_at_once(wheel, &status)) {
		if (status.counters.keeper != TIMEWHEEL_KEEPER_CURRENT ||
		    status.counters.unsaved <= MOST_UNSAVED) {
			*pauses = 0;
			return;
		}
		poll(NULL, 0, PAUSE_MS);
		++*pauses;
	}
}

static int sweep(struct timewheel *wheel, const struct timewheel_selection *selection,
		 uint32_t flags, uint64_t *count)
{
	struct timewheel_sweep step = { .flags = flags };
	int err = tw_is_sound_selection(selection) ? 0 : -EINVAL, pauses = 0;

	if (selection) {
		step.prefix = (uintptr_t)selection->prefix;
		step.prefix_size = tw_prefix_size(selection);
		step.states = selection->states;
	}
	for (*count = 0; !err && step.cursor != TIMEWHEEL_WALK_END; *count = step.count) {
		err = wheel->backend->control(wheel, TIMEWHEEL_IOC_SWEEP, &step);
		if (!flags && step.count != *count)
			let_keeper_catch_up(wheel, &pauses);
	}
	return err;
}

int timewheel_count_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			 uint64_t *count)
{
	return sweep(wheel, selection, TIMEWHEEL_SWEEP_ONLY_COUNT, count);
}

int timewheel_cancel_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *count)
{
	return sweep(wheel, selection, 0, count);
}

struct dead_job {
	int64_t deadline_ns;
	size_t listed;		/* a listing runs from the newest back */
	char *key;
};

/* Those with the oldest deadlines, of all that have been listed. */
struct oldest {
	struct dead_job *jobs;
	size_t count, listed;
	int64_t latest_ns;	/* that is worth keeping */
};

static int compare_age(const void *one, const void *other)
{
	const struct dead_job *left = one, *right = other;

	if (left->deadline_ns != right->deadline_ns)
		return left->deadline_ns < right->deadline_ns ? -1 : 1;
	return (left->listed < right->listed) - (left->listed > right->listed);
}

static void cut_to(struct oldest *oldest, size_t count)
{
	while (oldest->count > count)
		free(oldest->jobs[--oldest->count].key);
}

static void sort_and_cut(struct oldest *oldest)
{
	qsort(oldest->jobs, oldest->count, sizeof(*oldest->jobs), compare_age);
	cut_to(oldest, REVIVED_A_PASS);
}

static int consider(struct oldest *oldest, const struct timewheel_job *job)
{
	struct dead_job *dead = &oldest->jobs[oldest->count];

	oldest->listed++;
	if (job->deadline_ns > oldest->latest_ns)
		return 0;
	*dead = (struct dead_job){ job->deadline_ns, oldest->listed, strdup(job->key) };
	if (!dead->key)
		return -ENOMEM;
	if (++oldest->count == 2 * (size_t)REVIVED_A_PASS) {
		sort_and_cut(oldest);
		oldest->latest_ns = oldest->jobs[oldest->count - 1].deadline_ns;
	}
	return 0;
}

static int find_oldest(struct timewheel *wheel, const struct timewheel_selection *dead,
		       int64_t died_by, struct oldest *oldest)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count, err = 0;

	*oldest = (struct oldest){ oldest->jobs, .latest_ns = INT64_MAX };
	do {
		count = timewheel_select_jobs(wheel, dead, &cursor, &jobs, BATCH,
					      TIMEWHEEL_SKIP_PAYLOADS);
		for (int i = 0; i < count && !err; i++)
			err = jobs[i].due_ns <= died_by ? consider(oldest, &jobs[i]) : 0;
		free(jobs);
	} while (count > 0 && !err);
	sort_and_cut(oldest);
	return err ?: count;
}

static int revive_in_order(struct timewheel *wheel, const struct oldest *oldest, uint64_t *count)
{
	struct timewheel_job_request requests[BATCH];
	int err = 0, pauses = 0;
	size_t applied;

	for (size_t next = 0; !err && next < oldest->count; next += applied) {
		size_t size = min_t(size_t, oldest->count - next, BATCH);

		for (size_t i = 0; i < size; i++)
			requests[i] = (struct timewheel_job_request){
				TIMEWHEEL_OP_REVIVE, TIMEWHEEL_EXISTING,
				.key = oldest->jobs[next + i].key
			};
		err = timewheel_submit_jobs(wheel, requests, size, &applied);
		*count += applied;
		/* It has been revived, cancelled or replaced since it was listed. */
		if (err == -ENOENT) {
			err = 0;
			applied++;
		}
		let_keeper_catch_up(wheel, &pauses);
	}
	return err;
}

/* Each pass takes the oldest that are left. A job that dies again meanwhile stays dead. */
int timewheel_revive_jobs(struct timewheel *wheel, const struct timewheel_selection *selection,
			  uint64_t *count)
{
	struct timewheel_selection dead = selection ? *selection : (struct timewheel_selection){};
	int64_t died_by = INT64_MAX;
	struct oldest oldest = {};
	int err;

	*count = 0;
	if (dead.states && !(dead.states & TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD)))
		return 0;
	dead.states = TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD);
	oldest.jobs = malloc(2 * sizeof(*oldest.jobs) * REVIVED_A_PASS);
	if (!oldest.jobs)
		return -ENOMEM;
	do {
		int64_t began = timewheel_get_time(wheel);

		err = find_oldest(wheel, &dead, died_by, &oldest) ?:
		      revive_in_order(wheel, &oldest, count);
		cut_to(&oldest, 0);
		died_by = min(died_by, began);
	} while (!err && oldest.listed > REVIVED_A_PASS);
	free(oldest.jobs);
	return err;
}

int timewheel_match_prefix(const char *const *prefixes, size_t count, const char *key)
{
	size_t longest = 0;
	int best = -ENOENT;

	for (size_t i = 0; i < count; i++) {
		size_t size = strlen(prefixes[i]);

		if ((best < 0 || size > longest) && strncmp(key, prefixes[i], size) == 0) {
			best = (int)i;
			longest = size;
		}
	}
	return best;
}
