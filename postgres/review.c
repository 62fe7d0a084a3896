// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "postgres/local.h"

/* A retry that is due sooner than this stays, lest a worker take it as it is cancelled. */
#define SHORT_WAIT	(250 * MILLISECOND)
/* After giving jobs back, so that the other hosts get them. */
#define REST		SECOND

/*
 * No cancel can tell a job that is due for another attempt from one that a worker has
 * just taken. Reading can, so the relay takes the oldest as a worker would.
 */
static void take_back(struct local *local, unsigned int count)
{
	struct timewheel_job *job;

	for (; count && timewheel_take_jobs(local->reader, &job, 1) > 0; count--) {
		struct claim *claim = claims_find(&local->claims, job->key, job->data);

		if (claim) {
			claims_set_state(&local->claims, claim, WAITING);
			claim->attempts = job->attempt - 1;
			claim->due_at = 0;
			claim->taken_back = true;
			local_withdraw(local, claim);
		} else {
			timewheel_snooze_job(local->wheel, job, 0, 0);
		}
		free(job);
	}
}

struct review {
	int64_t now, next;
	bool stopping;
	unsigned int untaken, to_take_back;
};

static bool has_come(struct review *review, int64_t time)
{
	if (time > review->now)
		review->next = MIN(review->next, time);
	return time <= review->now;
}

static void review_claim(struct local *local, struct claim *claim, struct review *review)
{
	bool is_waiting = claim->state == WAITING;

	if (claim->state == DEAD || has_come(review, safe_until(&local->claims, claim)) ||
	    (is_waiting && claim->due_at > review->now + SHORT_WAIT)) {
		local_withdraw(local, claim);
	} else if (has_come(review, claim->due_at + PATIENCE) || (is_waiting && review->stopping)) {
		review->untaken++;
		if (local_is_paused(local)) {
			local_withdraw(local, claim);
		} else if (!local_withdraw_untaken(local, claim)) {
			review->to_take_back++;
			has_come(review, review->now + SHORT_WAIT);
		}
	} else if (!claim->changed && has_come(review, renewal_time(&local->claims, claim))) {
		claims_note_change(&local->claims, claim);
	}
}

int64_t local_review(struct local *local, bool stopping)
{
	struct review review = { elapsed(), NEVER, stopping };
	struct claims *claims = &local->claims;
	bool any_withdrawn = false;
	GHashTableIter each;
	struct claim *claim;

	g_hash_table_iter_init(&each, claims->by_key);
	while (g_hash_table_iter_next(&each, NULL, (void **)&claim)) {
		review_claim(local, claim, &review);
		any_withdrawn |= claim->withdrawn;
	}
	take_back(local, review.to_take_back);
	if (any_withdrawn || review.to_take_back)
		local_read_fates(local);
	if (review.untaken) {
		claims->appetite -= MIN(review.untaken, claims->appetite - 1);
		claims->rest_until = review.now + REST;
	}
	return review.next;
}
