// SPDX-License-Identifier: MIT
#include "engine/leases.h"
#include "server/keeper_link.h"

/* However long the server was away, a worker has this long to reconnect and renew its lease. */
#define RECONNECTING_NS	(5 * NSEC_PER_SEC)

int keeper_link_follow(struct served_wheel *served, struct timewheel_follow *follow)
{
	struct tw_engine *engine = served_enter(served);
	int err = tw_keeper_state_check_follow(engine, follow->flags);

	if (!err)
		tw_keeper_state_follow(engine, follow);
	return served_leave(served, err);
}

/* Only the keeper frees entries, so it reads those before the head with no lock. */
int keeper_link_read(struct served_wheel *served, struct timewheel_changes *changes)
{
	struct tw_engine *engine = served_enter(served);
	u64 head = served->spool.head, given = engine->feed->given;
	char *buffer = tw_pointer(changes->buffer);
	size_t used = 0;

	changes->last = engine->feed->last;
	changes->flags = tw_keeper_state_flags(&served->keeper);
	changes->wall_offset_ns = tw_clocks_wall_offset(&served->host->clocks, engine);
	served_leave(served, 0);

	while (served->unread_at < head) {
		const struct spool_entry *entry = spool_entry_at(&served->spool, served->unread_at);
		size_t size = sizeof(entry->change) + entry->record.size;

		if (size > changes->size - used) {
			changes->last = given;
			changes->flags |= TIMEWHEEL_FEED_MORE;
			break;
		}
		memcpy(buffer + used, &entry->change, size);
		used += size;
		given = entry->change.number;
		served->unread_at += entry->bytes;
	}
	served_enter(served)->feed->given = changes->last;
	return served_leave(served, (int)used);
}

int keeper_link_summarize(struct served_wheel *served, const struct timewheel_summary *summary)
{
	return served_leave(served, tw_keeper_state_summarize(served_enter(served), summary));
}

/* Unlike the module's feed, the spool keeps a change until the database has it, or a relay. */
int keeper_link_report(struct served_wheel *served, const struct timewheel_report *report)
{
	struct spool *spool = &served->spool;
	uint64_t at = served->unreported_at;
	struct tw_engine *engine;
	int err = tw_keeper_state_check_report(&served->keeper, report);

	if (err)
		return err;
	while (at < served->unread_at && spool_entry_at(spool, at)->change.number <= report->done)
		at += spool_entry_at(spool, at)->bytes;
	served->unreported_at = at;
	if (report->error)
		served->unread_at = at;
	if (report->state == TIMEWHEEL_KEEPER_CURRENT || served->host->engine.is_relayed)
		spool_forget(spool, report->done, at);

	engine = served_enter(served);
	served->tail = spool->header->tail;
	served->reports++;
	tw_keeper_state_accept(&served->keeper, report,
			       at < spool->head ? &spool_entry_at(spool, at)->change : NULL);
	tw_keeper_state_end_restoring(engine, report);
	flag_set(&served->reported, true);
	return served_leave(served, 0);
}

void keeper_link_resume_lease(struct served_wheel *served, const char *key, uint64_t receipt,
			      int64_t end_ns)
{
	struct tw_engine *engine = served_enter(served);
	s64 left = end_ns - tw_time_on(CLOCK_REALTIME);
	struct tw_key name = { key, strlen(key) };
	struct tw_timer *timer = NULL;
	u64 id = 0;

	left = max(left, min_t(s64, engine->terms.lease_ns, RECONNECTING_NS));
	if (!tw_key_resolve(engine, &name, &id))
		timer = tw_timer_find(engine, id, name);
	if (timer && !tw_timer_is(timer, TW_HAS_RECEIPT | TW_IN_LEASE))
		tw_lease_resume(engine, timer, receipt,
				engine->now + min_t(s64, left, TIMEWHEEL_HORIZON_NS));
	served_leave(served, 0);
}
