// SPDX-License-Identifier: MIT
#include <errno.h>

#include "postgres/local.h"
#include "program/messages.h"

int64_t local_time(const struct local *local)
{
	return timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - local->feed.state.wall_offset_ns;
}

void local_note_timer(struct local *local, struct claim *claim,
		      const struct timewheel_job *timer, int64_t time_ns, int64_t moment)
{
	claims_set_state(&local->claims, claim, timer->state == TIMEWHEEL_STATE_DEAD ? DEAD :
			 timer->state == TIMEWHEEL_STATE_LEASED ? WORKING : WAITING);
	claim->attempts = timer->attempt;
	claim->due_at = moment + MAX(timer->due_ns - time_ns, 0);
}

/* For a job that left the wheel with no ack, or may have. */
static void give_back(struct local *local, struct claim *claim)
{
	claims_end(&local->claims, claim, claim->state == DEAD ? BURY : RELEASE,
		   claim->state == WAITING ? claim->due_at : 0);
}

static void note_stranger(struct local *local, const char *key)
{
	struct claim *replaced = g_hash_table_lookup(local->claims.by_key, key);

	if (replaced)
		give_back(local, replaced);
	if (!local->has_warned_of_strangers && local->reported)
		note("another program set '%s' on '%s'; the database knows nothing of such timers",
		     key, local->name);
	local->has_warned_of_strangers = local->reported;
}

static void note_work(struct claims *claims, uint32_t cause)
{
	if (cause == TIMEWHEEL_CAUSE_DELIVERY && claims->appetite < claims->most)
		claims->appetite++;
	claims->rest_until = 0;
}

static void apply(struct local *local, const struct timewheel_change *change,
		  const struct timewheel_job *timer, int64_t moment)
{
	struct claims *claims = &local->claims;
	const char *key = timer->key;
	struct claim *claim = claims_find(claims, key, timer->data);

	if (!is_ours(claims, timer->data)) {
		if (change->flags & TIMEWHEEL_CHANGE_WHOLE)
			note_stranger(local, key);
	} else if (change->cause == TIMEWHEEL_OP_ACK && change->flags & TIMEWHEEL_CHANGE_GONE) {
		/* An ack with no claim is of an earlier relay's job, or of one since replaced. */
		if (!claim && !g_hash_table_contains(claims->by_key, key))
			claim = claims_add(claims, key, timer->data);
		if (claim)
			claims_end(claims, claim, COMPLETE, 0);
		note_work(claims, change->cause);
	} else if (claim && change->flags & TIMEWHEEL_CHANGE_GONE) {
		give_back(local, claim);
	} else if (claim && !(change->flags & TIMEWHEEL_CHANGE_WHOLE) && !claim->taken_back) {
		local_note_timer(local, claim, timer, change->time_ns, moment);
		claims_note_change(claims, claim);
		note_work(claims, change->cause);
	}
}

/* Returns whether any change is missing. */
static bool read_changes(struct local *local)
{
	int64_t now = elapsed(), since = now - local->read_at, wheel_now;
	uint64_t expected = local->seen;

	check(tw_feed_client_read(&local->feed), "read the wheel's changes");
	wheel_now = local_time(local);
	now = elapsed();
	for (size_t i = 0; i < local->feed.count; i++) {
		const struct timewheel_change *change = &local->feed.changes[i]->head;

		/* A report of failure makes the feed repeat itself. */
		if (change->number <= local->seen)
			continue;
		expected++;
		if (!(change->flags & TIMEWHEEL_CHANGE_OF_WHEEL))
			apply(local, change, &local->feed.changes[i]->job,
			      now - CLAMP(wheel_now - change->time_ns, 0, since));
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
	GList *unknown;

	if (!gap && !local_has_ended(local))
		return;
	if (gap && g_hash_table_size(local->claims.by_key))
		note("the feed of '%s' overflowed; its jobs go back to the database", local->name);
	local_withdraw_all(local);
	read_all_changes(local);
	unknown = g_hash_table_get_values(local->claims.by_key);
	for (GList *each = unknown; each; each = each->next)
		give_back(local, each->data);
	g_list_free(unknown);

	/* Only a report makes room in the feed. Syncs still wait, or still fail. */
	if (local->reported == TIMEWHEEL_KEEPER_FAILING)
		local_report(local, local->seen, TIMEWHEEL_KEEPER_FAILING, ENOTCONN);
	else if (local->reported)
		local_report(local, local->seen, TIMEWHEEL_KEEPER_CATCHING_UP, 0);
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
