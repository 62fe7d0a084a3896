// SPDX-License-Identifier: MIT
/* One loop, with one statement under way at most. Nothing in it waits for the database. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "postgres/alarm.h"
#include "postgres/dialer.h"
#include "postgres/local.h"
#include "postgres/relay.h"
#include "program/messages.h"
#include "program/stops.h"

#define REDIAL_LEAST	(100 * MILLISECOND)
#define REDIAL_MOST	(2 * SECOND)
#define DEAF_INTERVAL	SECOND
/* At a stop, how long the workers get to finish, and then the database to hear of it. */
#define FINISH_TIME	(3 * SECOND)

enum { SIGNALS, FEED, ALARM, DIALER, DATABASE, NR_POLLED };

struct relay {
	struct local local;
	struct alarm alarm;
	int signals;
	int64_t stop_at;	/* when the workers' time is up; 0 until a stop */

	struct dialer dialer;
	PGconn *connection;
	int64_t dial_at, redial_wait;
	char *complaint;	/* the latest error that was logged */
	bool is_new;		/* the connection has had no reply yet */

	struct request request;	/* under way while it has verdicts */
	PGresult *result;
	uint64_t covered;	/* the changes that it accounts for */
	bool sync_waits;
};

static bool is_asking(const struct relay *relay)
{
	return relay->request.verdicts;
}

/* Takes over @error. */
static void hang_up(struct relay *relay, char *error)
{
	if (g_strcmp0(error, relay->complaint))
		note("no database, and trying again: %s", error);
	g_free(relay->complaint);
	relay->complaint = error;
	if (is_asking(relay))
		claims_close_request(&relay->local.claims, &relay->request, false);
	PQclear(g_steal_pointer(&relay->result));
	PQfinish(g_steal_pointer(&relay->connection));
	relay->dial_at = elapsed() + relay->redial_wait;
	relay->redial_wait = CLAMP(2 * relay->redial_wait, REDIAL_LEAST, REDIAL_MOST);
	local_report(&relay->local, 0, TIMEWHEEL_KEEPER_FAILING, ENOTCONN);
}

static void finish_dialing(struct relay *relay)
{
	struct dialer *dialer = &relay->dialer;

	dialer_finish(dialer);
	if (dialer->hopeless) {
		local_withdraw_all(&relay->local);
		fail(EXIT_BAD_INPUT, "%s", dialer->error);
	}
	if (dialer->error) {
		hang_up(relay, g_steal_pointer(&dialer->error));
		return;
	}
	if (dialer->deaf)
		note("LISTEN does not work through this connection, so the relay polls every "
		     "second; connect directly, or through a pool in session mode");
	relay->connection = g_steal_pointer(&dialer->connection);
	relay->is_new = true;
}

static unsigned int jobs_wanted(const struct relay *relay)
{
	const struct local *local = &relay->local;

	if (relay->stop_at || local_is_paused(local) || elapsed() < local->claims.rest_until)
		return 0;
	return claims_room(&local->claims);
}

/* A new connection always asks, since notifications were lost before it. */
static void ask_if_need_be(struct relay *relay)
{
	struct local *local = &relay->local;
	struct claims *claims = &local->claims;
	unsigned int wanted = relay->alarm.ringing || relay->is_new ? jobs_wanted(relay) : 0;
	bool has_news = claims->write_at != NEVER;

	if (!wanted && !relay->is_new && !has_news) {
		local_report(local, local->seen, TIMEWHEEL_KEEPER_CURRENT, 0);
		return;
	}
	if (!wanted && !relay->is_new && !relay->sync_waits && elapsed() < claims->write_at)
		return;
	relay->request.wanted = wanted;
	relay->covered = local->seen;
	relay->sync_waits = false;
	claims_fill_request(claims, &relay->request);
	alarm_reset(&relay->alarm);
	if (!send_request(&relay->request, relay->connection))
		hang_up(relay, reason_for(relay->connection, NULL));
}

static void accept_reply(struct relay *relay)
{
	scoped_result result = g_steal_pointer(&relay->result);
	struct local *local = &relay->local;
	struct reply reply;
	bool settled;

	if (PQresultStatus(result) != PGRES_TUPLES_OK) {
		hang_up(relay, reason_for(relay->connection, result));
		return;
	}
	reply = read_reply(result, &relay->request);
	alarm_note_reply(&relay->alarm, &relay->request, &reply);
	if (relay->dialer.deaf)
		alarm_advance(&relay->alarm, elapsed() + DEAF_INTERVAL);
	settled = claims_close_request(&local->claims, &relay->request, true);
	local_report(local, relay->covered,
		     settled ? TIMEWHEEL_KEEPER_CURRENT : TIMEWHEEL_KEEPER_CATCHING_UP, 0);
	local_offer(local, &reply, relay->request.sent_at);
	g_array_unref(reply.rows);

	if (relay->is_new)
		note("relaying '%s' to '%s'", relay->request.queue, local->name);
	relay->is_new = false;
	relay->redial_wait = 0;
	g_free(g_steal_pointer(&relay->complaint));
}

static void read_database(struct relay *relay)
{
	PGnotify *notification;

	if (!PQconsumeInput(relay->connection)) {
		hang_up(relay, reason_for(relay->connection, NULL));
		return;
	}
	/* Rows come before the commit, so they count only once the results have ended. */
	while (is_asking(relay) && !PQisBusy(relay->connection)) {
		PGresult *result = PQgetResult(relay->connection);

		if (result) {
			PQclear(relay->result);
			relay->result = result;
		} else {
			accept_reply(relay);
		}
	}
	while ((notification = PQnotifies(relay->connection))) {
		alarm_note_notification(&relay->alarm, notification->extra);
		PQfreemem(notification);
	}
}

static void begin_stopping(struct relay *relay)
{
	if (!relay->stop_at)
		relay->stop_at = elapsed() + FINISH_TIME;
}

/* No other host gets a job while a worker here may still have its lease. */
static void abandon_workers(struct local *local)
{
	int64_t latest = elapsed() + local->claims.lease_ns;
	GHashTableIter each;
	struct claim *claim;

	g_hash_table_iter_init(&each, local->claims.by_key);
	while (g_hash_table_iter_next(&each, NULL, (void **)&claim))
		if (claim->state == WORKING) {
			claims_set_state(&local->claims, claim, WAITING);
			claim->due_at = MIN(claim->due_at, latest);
		}
	local_withdraw_all(local);
	local_read_fates(local);
}

static bool has_stopped(struct relay *relay)
{
	struct claims *claims = &relay->local.claims;

	if (!relay->stop_at)
		return false;
	if (elapsed() >= relay->stop_at)
		abandon_workers(&relay->local);
	if (!g_hash_table_size(claims->by_key) && !claims->verdicts->len && !is_asking(relay))
		return true;
	if (elapsed() < relay->stop_at + FINISH_TIME)
		return false;
	note("stopping before the database has heard of every job; their claims will run out");
	return true;
}

/* Does what is due on the database's side. Returns when to call again. */
static int64_t tend_connection(struct relay *relay)
{
	const struct claims *claims = &relay->local.claims;
	int64_t rest_end = claims->rest_until > elapsed() ? claims->rest_until : NEVER;

	if (is_asking(relay) && elapsed() >= relay->request.sent_at + ANSWER_TIME) {
		cancel_statement(relay->connection);
		hang_up(relay, g_strdup("the server does not answer"));
	}
	if (relay->connection && !is_asking(relay))
		ask_if_need_be(relay);
	if (is_asking(relay))
		return relay->request.sent_at + ANSWER_TIME;
	if (relay->connection)
		return MIN(claims->write_at, rest_end);
	if (!relay->dialer.thread && elapsed() >= relay->dial_at)
		dialer_start(&relay->dialer);
	return relay->dialer.thread ? NEVER : relay->dial_at;
}

static void wait_and_read(struct relay *relay, int64_t until)
{
	bool has_output = relay->connection && PQflush(relay->connection);
	struct signalfd_siginfo signal;
	struct pollfd polled[NR_POLLED] = {
		[SIGNALS] = { relay->signals, POLLIN },
		/* While a statement is under way, changes gather for the next. */
		[FEED] = { local_has_ended(&relay->local) ? -1 : timewheel_fd(relay->local.wheel),
			   is_asking(relay) ? POLLPRI : POLLPRI | POLLIN },
		[ALARM] = { timewheel_fd(relay->alarm.wheel), POLLIN },
		[DIALER] = { relay->dialer.done, POLLIN },
		[DATABASE] = { PQsocket(relay->connection), POLLIN | (has_output ? POLLOUT : 0) },
	};

	/* Sending can take in input, which poll() would then not show. */
	if (is_asking(relay) && !PQisBusy(relay->connection))
		until = 0;
	poll(polled, NR_POLLED, milliseconds_until(until));
	if (polled[SIGNALS].revents && read(relay->signals, &signal, sizeof(signal)) > 0)
		begin_stopping(relay);
	relay->sync_waits |= polled[FEED].revents & POLLPRI;
	if (polled[ALARM].revents)
		alarm_check(&relay->alarm);
	if (polled[DATABASE].revents || (relay->connection && !until))
		read_database(relay);
	if (polled[DIALER].revents)
		finish_dialing(relay);
}

int run_relay(const char *queue, const char *wheel, unsigned int most_claims)
{
	/* Static, since the dialer may outlive this call. */
	static struct relay relay;
	struct local *local = &relay.local;

	relay.signals = catch_stops();
	local_attach(local, wheel, queue, most_claims);
	alarm_init(&relay.alarm);
	dialer_init(&relay.dialer, queue);
	relay.request = (struct request){
		.queue = queue,
		.host = g_strdup_printf("%s/%s", g_get_host_name(), wheel),
		.term_ns = local->claims.lease_ns + CLAIM_GRACE,
		.most_attempts = local->settings.attempts,
	};

	for (;;) {
		int64_t until, next;

		local_read_fates(local);
		if (local_has_ended(local))
			begin_stopping(&relay);
		until = local_review(local, relay.stop_at);
		if (has_stopped(&relay))
			break;
		next = tend_connection(&relay);
		until = MIN(until, next);
		if (relay.stop_at)
			until = MIN(until, elapsed() + FINISH_TIME / 30);
		wait_and_read(&relay, until);
	}
	if (local_has_ended(local))
		note("'%s' was destroyed; its jobs stay in the database", wheel);
	return local_has_ended(local) ? EXIT_NOT_FOUND : 0;
}
