// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

#define REFUSED_WAIT	SECOND

static struct timewheel_job_request request_for(struct local *local, const struct row *row,
						int64_t database_now)
{
	/* The deadline keeps its distance from now, whatever this host takes the time to be. */
	int64_t late = MAX(database_now - row->due_ns, 0) + (int64_t)local->settings.tick_ns;
	int64_t deadline = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - late;
	bool replaces_ours = g_hash_table_contains(local->claims.by_key, row->key);

	return (struct timewheel_job_request){
		.op = TIMEWHEEL_OP_RESTORE,
		.flags = TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE |
			 (replaces_ours ? 0 : TIMEWHEEL_NEW),
		.when_ns = MAX(deadline, 0),
		.data = row->version,
		.attempt = row->attempts,
		.count = row->attempts > 0,
		.key = row->key,
		.payload = row->payload,
		.payload_size = row->payload_size,
	};
}

static struct claim *claim_for(struct local *local, const struct row *row, int64_t sent_at)
{
	struct claim *claim = claims_add(&local->claims, row->key, row->version);

	claim->attempts = row->attempts;
	claim->due_at = elapsed();
	claim->renewed_at = sent_at;
	return claim;
}

static void turn_down(struct local *local, const struct row *row, int err)
{
	struct claim *old = g_hash_table_lookup(local->claims.by_key, row->key);
	bool is_bad = err == -EINVAL || err == -EMSGSIZE;

	if (old)
		local_withdraw(local, old);
	if (is_bad)
		note("the row '%s' is dead: no wheel takes such a key or payload", row->key);
	else if (err != local->refusal)
		note("'%s' goes back to the database: %s", row->key,
		     err == -EEXIST ? "another program's timer has its key" : explain(err));
	local->refusal = err;
	if (!is_bad && err != -EEXIST)
		local->claims.rest_until = elapsed() + REFUSED_WAIT;
	claims_end(&local->claims, claim_for(local, row, 0), is_bad ? BURY : RELEASE,
		   elapsed() + REFUSED_WAIT);
}

void local_offer(struct local *local, const struct reply *reply, int64_t sent_at)
{
	const struct row *rows = (const void *)reply->rows->data;
	size_t count = reply->rows->len, at = 0;
	struct timewheel_job_request *requests = g_new(struct timewheel_job_request, count);

	for (size_t i = 0; i < count; i++)
		requests[i] = request_for(local, &rows[i], reply->now_ns);
	while (at < count) {
		int64_t left = sent_at + local->claims.lease_ns + CLAIM_GRACE - elapsed();
		size_t applied = 0;
		int err = -ETIMEDOUT;

		/* A reply can be so slow that its claims are nearly over. */
		if (left > CLAIM_MARGIN + PATIENCE)
			err = timewheel_submit_jobs(local->wheel, requests + at, count - at,
						    &applied);
		for (; applied; applied--)
			claim_for(local, &rows[at++], sent_at);
		if (err)
			turn_down(local, &rows[at++], err);
	}
	g_free(requests);
}
