// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

/* After giving jobs back, so that the other hosts get them. */
#define REST		SECOND
/* Most jobs end sooner, and then the table need never hear that they ran. */
#define FIRST_HOLD	(50 * MILLISECOND)
/* For the host that has recalled a job to change it in, before any claims it again. */
#define SPARE_TIME	(300 * MILLISECOND)

static bool cancel(struct local *local, struct claim *claim, unsigned int flags)
{
	int err = timewheel_cancel_job(local->wheel, claim->key, flags);

	if (err != -EBUSY && err != -ENOENT && err != -ENODEV)
		check(err, "withdraw a job");
	claim->is_withdrawn = err != -EBUSY;
	return claim->is_withdrawn;
}

void local_withdraw(struct local *local, struct claim *claim)
{
	cancel(local, claim, 0);
}

static void withdraw_each(struct local *local, unsigned int flags)
{
	GHashTableIter each;
	void *claim;

	g_hash_table_iter_init(&each, local->claims.by_key);
	while (g_hash_table_iter_next(&each, NULL, &claim))
		cancel(local, claim, flags);
}

void local_withdraw_all(struct local *local)
{
	withdraw_each(local, 0);
}

void local_withdraw_untaken(struct local *local, const char *key)
{
	struct claim *claim = key ? claims_find(&local->claims, key) : NULL;

	if (claim)
		cancel(local, claim, TIMEWHEEL_EXISTING);
	else if (!key)
		withdraw_each(local, TIMEWHEEL_EXISTING);
}

/* For one that a worker has, the reply to a hold tells whether the claim is over. */
void local_recall(struct local *local, const char *name)
{
	struct claim *claim = claims_find_recalled(&local->claims, name);

	if (!claim)
		return;
	claim->spared_until = elapsed() + SPARE_TIME;
	claim->needs_hold = !cancel(local, claim, TIMEWHEEL_EXISTING);
	local->claims.write_at = 0;
}

struct review {
	int64_t now, next;
	bool stopping;
	unsigned int untaken;
};

static bool has_come(struct review *review, int64_t time)
{
	if (time > review->now)
		review->next = MIN(review->next, time);
	return time <= review->now;
}

static int64_t time_to_hold(const struct claim *claim)
{
	if (!claim->was_held)
		return claim->taken_at + FIRST_HOLD;
	return claim->renewed_at + (claim->safe_until - claim->renewed_at) / 3;
}

static void review_claim(struct local *local, struct claim *claim, struct review *review)
{
	if (has_come(review, claim->safe_until)) {
		local_withdraw(local, claim);
	} else if (claim->is_taken) {
		if (!claim->needs_hold && has_come(review, time_to_hold(claim)))
			claims_renew(&local->claims, claim);
	} else if (review->stopping || has_come(review, claim->offered_at + PATIENCE)) {
		review->untaken += cancel(local, claim, TIMEWHEEL_EXISTING);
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
		any_withdrawn |= claim->is_withdrawn;
	}
	if (any_withdrawn)
		local_read_fates(local);
	if (review.untaken) {
		claims->appetite -= MIN(review.untaken, claims->appetite - 1);
		claims->rest_until = review.now + REST;
	}
	return review.next;
}
