// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

/* The wheel shows a timer that has given up as dead, or if it repeats as one that is not tried. */
static enum verb verb_for(const struct tw_change *change)
{
	const struct timewheel_job *timer = &change->job;

	if (change->head.cause == TIMEWHEEL_OP_SNOOZE)
		return SNOOZE;
	if (change->fate->outcome == TIMEWHEEL_FATE_DONE)
		return COMPLETE;
	if (change->fate->outcome == TIMEWHEEL_FATE_CANCELLED)
		return timer->state == TIMEWHEEL_STATE_LEASED ? LEAVE : GIVE_BACK;
	return timer->state == TIMEWHEEL_STATE_DEAD || !timer->count ? GIVE_UP : RETRY;
}

/* @claim is NULL for a job that an earlier relay claimed. */
static void end_claim(struct local *local, struct claim *claim, const struct tw_change *change,
		      int64_t moment)
{
	int64_t wait = MAX(change->job.due_ns - change->head.time_ns, 0), late = -1, resume = 0;
	int64_t spared_until = claim ? claim->spared_until : 0;
	enum verb verb = verb_for(change);
	struct verdict *verdict;

	if (claim && !claim->is_extra)
		late = MAX(claim_time_at(claim, claim->taken_at) - claim->schedule.first_ns, 0);
	if (claim && verb == GIVE_UP && claim->next_ns)
		resume = schedule_next(&claim->schedule,
				       MAX(claim_time_at(claim, moment), claim->next_ns - 1));
	verdict = claims_end(&local->claims, claim, change->job.key, verb);
	verdict->change = change->head.number;
	verdict->attempts = change->fate ? change->fate->attempt : change->job.attempt;
	verdict->is_retry = change->head.cause == TIMEWHEEL_OP_RETRY;
	verdict->late_ns = late;
	verdict->ran_ns = change->fate ? change->fate->ran_ns : -1;
	verdict->resume_ns = resume;
	if (verb == RETRY || verb == GIVE_UP)
		verdict->error = g_strdup(change->fate_error);
	/* A job whose host is lost moves within a lease, however far it was extended. */
	if (verb == LEAVE)
		wait = MIN(wait, (int64_t)local->tuning.lease_ns);
	verdict->ready_at = verb == GIVE_BACK ? spared_until : moment + wait;
}

static void apply(struct local *local, const struct tw_change *change, int64_t moment)
{
	struct claim *claim = claims_find(&local->claims, change->job.key);

	if (change->fate || change->head.cause == TIMEWHEEL_OP_SNOOZE)
		end_claim(local, claim, change, moment);
	else if (change->head.cause == TIMEWHEEL_CAUSE_DELIVERY)
		claims_note_delivery(&local->claims, claim, change->job.attempt, moment);
}

/* Returns whether any change is missing. */
static bool read_changes(struct local *local)
{
	int64_t now = elapsed(), since = now - local->read_at, wheel_now;
	uint64_t expected = local->seen;

	check(tw_feed_client_read(&local->feed), "read the wheel's changes");
	now = elapsed();
	wheel_now = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - local->feed.state.wall_offset_ns;
	for (size_t i = 0; i < local->feed.count; i++) {
		const struct tw_change *change = local->feed.changes[i];

		/* A report of failure makes the feed repeat itself. */
		if (change->head.number <= local->seen)
			continue;
		expected++;
		if (!(change->head.flags & TIMEWHEEL_CHANGE_OF_WHEEL))
			apply(local, change,
			      now - CLAMP(wheel_now - change->head.time_ns, 0, since));
	}
	local->read_at = now;
	local->seen = MAX(local->seen, local->feed.state.last);
	return expected != local->seen;
}

static bool read_all_changes(struct local *local)
{
	bool gap = false;

	do
		gap |= read_changes(local);
	while (local->feed.state.flags & TIMEWHEEL_FEED_MORE);
	return gap;
}

void local_read_fates(struct local *local)
{
	bool gap = read_all_changes(local);
	g_autoptr(GList) unknown = NULL;

	if (!gap && !local_has_ended(local))
		return;
	if (gap && g_hash_table_size(local->claims.by_key))
		note("the feed of '%s' overflowed; its jobs go back to the database", local->name);
	local_withdraw_all(local);
	read_all_changes(local);
	unknown = g_hash_table_get_values(local->claims.by_key);
	for (GList *each = unknown; each; each = each->next) {
		struct claim *claim = each->data;

		/* It may have been delivered unseen. */
		local->claims.deliveries.against_rate += gap && !claim->is_taken;
		claims_end(&local->claims, claim, claim->key, claim->is_taken ? LEAVE : GIVE_BACK);
	}

	/* Only a report makes room in the feed. Syncs still wait, or still fail. */
	if (local->reported == TIMEWHEEL_KEEPER_FAILING)
		local_report(local, local->seen, TIMEWHEEL_KEEPER_FAILING, ENOTCONN);
	else if (local->reported)
		local_report(local, local->seen, TIMEWHEEL_KEEPER_CATCHING_UP, 0);
	if (local->claims.verdicts->len)
		local->claims.write_at = 0;
}

void local_report(struct local *local, uint64_t done, uint32_t state, int error)
{
	if (done <= local->done && state == local->reported)
		return;
	local->done = MAX(local->done, done);
	local->reported = state;
	check(tw_feed_client_report(&local->feed, local->done, state, error),
	      "report to the wheel");
}
