// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "postgres/rounds.h"

/* An idle relay looks only every 30 s, and counts then. */
#define COUNT_INTERVAL	(10 * SECOND)
/* A cancelled request may commit just after the first that follows it has looked. */
#define DISOWNINGS	2
#define RECALL_PREFIX	"recall "

void rounds_init(struct rounds *rounds, const char *queue)
{
	rounds->queue = queue;
	rounds->host = g_strdup_printf("%s/%s", g_get_host_name(), rounds->local.name);
	alarm_init(&rounds->alarm);
	inbox_init(&rounds->inbox, &rounds->local);
}

/* The old one may live on in the server, and hold its row's lock. */
void rounds_note_connection(struct rounds *rounds)
{
	if (!rounds->is_new)
		rounds->old_session = rounds->session;
	rounds->session = random_name();
	rounds->is_new = true;
}

void rounds_note_notification(struct rounds *rounds, const char *payload)
{
	if (g_str_has_prefix(payload, RECALL_PREFIX))
		local_recall(&rounds->local, payload + strlen(RECALL_PREFIX));
	else if (g_str_equal(payload, "settings"))
		rounds->has_stale_settings = true;
	else
		alarm_note_notification(&rounds->alarm, payload);
}

/* While commits fail, as for want of a standby, each claim would only be one more to give back. */
static unsigned int jobs_wanted(const struct rounds *rounds, bool may_be_due)
{
	const struct local *local = &rounds->local;

	if (!may_be_due || rounds->is_new || rounds->disownings_left || rounds->is_stopping ||
	    elapsed() < local->claims.rest_until)
		return 0;
	return claims_room(&local->claims);
}

static void fill_settling(struct rounds *rounds, const struct needs *needs)
{
	struct request *request = &rounds->request;
	json *relay = json_object_new_object();

	request->settling = relay;
	put_number(relay, "session", (int64_t)rounds->session);
	put_number(relay, "wheel", (int64_t)rounds->local.at_start.instance);
	put_number(relay, "wanted", request->wanted);
	put_if(relay, "tidies", rounds->is_new || rounds->needs_tidying);
	if (rounds->is_new) {
		put(relay, "settings", tuning_to_json(rounds->local.tuning));
		put_number(relay, "old_session", (int64_t)rounds->old_session);
	}
	if (rounds->disownings_left) {
		json *unheard = json_object_new_object();

		put_number(unheard, "first", (int64_t)rounds->first_unheard);
		put_number(unheard, "last", (int64_t)rounds->last_unheard);
		put_number(unheard, "ago_ns",
			   request->sent_at - rounds->unheard_since + ANSWER_TIME);
		put(relay, "unheard", unheard);
	}
	claims_fill_request(&rounds->local.claims, request,
			    needs->fresh_states || rounds->sync_waits);
	rounds->needs_tidying = false;
}

static void fill_claiming(struct rounds *rounds, const struct needs *needs)
{
	struct request *request = &rounds->request;
	struct local *local = &rounds->local;
	bool counts = needs->counters || rounds->is_new || request->sent_at >= rounds->count_at;

	request->version = ++local->claims.last_version;
	put_number(request->claiming, "session", (int64_t)rounds->session);
	put_number(request->claiming, "version", (int64_t)request->version);
	put_number(request->claiming, "wheel", (int64_t)local->at_start.instance);
	put_number(request->claiming, "change", (int64_t)local->seen);
	put_number(request->claiming, "wanted", request->wanted);
	/* The database may be another one, with the same number for other settings. */
	put_number(request->claiming, "revision", rounds->is_new ? 0 : local->revision);
	put_text(request->claiming, "host", rounds->host);
	put_if(request->claiming, "wants_counters", counts);
	if (counts)
		rounds->count_at = request->sent_at + COUNT_INTERVAL;
}

/* Questions need the queue's settings and the database's time, and so wait for the first reply. */
bool rounds_prepare(struct rounds *rounds)
{
	struct local *local = &rounds->local;
	struct claims *claims = &local->claims;
	struct needs needs = rounds->is_new ? (struct needs){} : inbox_pick(&rounds->inbox);
	bool has_chores = rounds->is_new || rounds->needs_tidying || rounds->disownings_left;
	bool has_news, is_due;
	unsigned int wanted;

	if (needs.any)
		local_read_fates(local);
	has_news = claims->write_at != NEVER;
	if (needs.any && !has_news && !has_chores)
		needs.any = inbox_confirm_commits(&rounds->inbox);
	is_due = needs.any || has_chores || rounds->has_stale_settings ||
		 (has_news && (rounds->sync_waits || elapsed() >= claims->write_at));
	wanted = jobs_wanted(rounds, is_due || (rounds->alarm.ringing &&
						elapsed() >= claims_best_time(claims)));
	if (!is_due && !wanted) {
		if (!has_news)
			local_report(local, local->seen, TIMEWHEEL_KEEPER_CURRENT, 0);
		return false;
	}

	request_begin(&rounds->request);
	rounds->request.wanted = wanted;
	if (has_news || has_chores || needs.any || (wanted && claims->is_throttled))
		fill_settling(rounds, &needs);
	fill_claiming(rounds, &needs);
	inbox_fill_request(&rounds->inbox, &rounds->request);
	rounds->covered = local->seen;
	rounds->sync_waits = false;
	rounds->has_stale_settings = false;
	alarm_reset(&rounds->alarm);
	return true;
}

int64_t rounds_next_time(const struct rounds *rounds)
{
	const struct claims *claims = &rounds->local.claims;
	int64_t next = MIN(claims->write_at, inbox_next_time(&rounds->inbox));
	int64_t claim_at = MAX(claims->rest_until, claims_best_time(claims));

	/* If that has come since rounds_prepare() looked, the news is written soon after. */
	return claim_at > elapsed() ? MIN(next, claim_at) : next;
}

/* One that claims is given up in time to disown its claims, before they count as a lost host's. */
int64_t rounds_deadline(const struct rounds *rounds)
{
	int64_t term = (int64_t)rounds->local.tuning.lease_ns + CLAIM_GRACE;

	return rounds->request.sent_at +
	       (rounds->request.wanted ? MIN(ANSWER_TIME, term - CLAIM_MARGIN) : ANSWER_TIME);
}

void rounds_accept(struct rounds *rounds)
{
	struct request *request = &rounds->request;
	struct reply reply = reply_read(request);
	struct local *local = &rounds->local;
	int64_t revision = local->revision;
	bool settled = claims_close_request(&local->claims, request,
					    number_in(reply.summary, "lease_ns") + CLAIM_GRACE);

	if (request->settling && rounds->disownings_left)
		rounds->disownings_left--;
	/* After a round that tidied, only a backlog is worth another at once. */
	rounds->needs_tidying = number_in(reply.settled, "is_behind") ||
				(number_in(reply.summary, "needs_tidying") &&
				 !member(request->settling, "tidies"));
	alarm_note_reply(&rounds->alarm, request, &reply);
	rounds->inbox.desk.database_offset = rounds->alarm.offset;
	local_mirror(local, &reply);
	rounds->alarm.ringing |= local->revision != revision;
	local_report(local, rounds->covered,
		     settled ? TIMEWHEEL_KEEPER_CURRENT : TIMEWHEEL_KEEPER_CATCHING_UP, 0);
	local_offer(local, request, &reply);
	inbox_answer(&rounds->inbox, &reply);
	rounds->is_new = false;
	reply_free(&reply);
	request_end(request);
}

static void note_unheard(struct rounds *rounds, const struct request *request)
{
	if (!rounds->disownings_left) {
		rounds->first_unheard = request->version;
		rounds->unheard_since = request->sent_at;
	}
	rounds->last_unheard = request->version;
	rounds->disownings_left = DISOWNINGS;
}

void rounds_fail(struct rounds *rounds)
{
	struct request *request = &rounds->request;

	if (request_is_open(request)) {
		if (request->wanted)
			note_unheard(rounds, request);
		claims_close_request(&rounds->local.claims, request, 0);
		request_end(request);
	}
	local_report(&rounds->local, 0, TIMEWHEEL_KEEPER_FAILING, ENOTCONN);
	inbox_refuse(&rounds->inbox);
}
