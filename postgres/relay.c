// SPDX-License-Identifier: MIT
/* One loop, with one request under way at most. Nothing in it waits for the database. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "postgres/dialer.h"
#include "postgres/relay.h"
#include "postgres/rounds.h"
#include "program/messages.h"
#include "program/stops.h"

#define REDIAL_LEAST	(100 * MILLISECOND)
#define REDIAL_MOST	(2 * SECOND)
#define DEAF_INTERVAL	SECOND
/* At a stop, how long the workers get to finish, and then the database to hear of it. */
#define FINISH_TIME	(3 * SECOND)

enum { SIGNALS, FEED, URGENCY, QUESTIONS, END, ALARM, DIALER, DATABASE, NR_POLLED };

struct relay {
	struct rounds rounds;
	int signals;
	int64_t stop_at;	/* when the workers' time is up; 0 until a stop */

	struct dialer dialer;
	PGconn *connection;
	int64_t dial_at, redial_wait;
	char *complaint;	/* the latest error that was logged */
};

static bool is_asking(const struct relay *relay)
{
	return request_is_open(&relay->rounds.request);
}

/* Takes over @error. */
static void hang_up(struct relay *relay, char *error)
{
	if (g_strcmp0(error, relay->complaint))
		note("no database, and trying again: %s", error);
	g_free(relay->complaint);
	relay->complaint = error;
	rounds_fail(&relay->rounds);
	PQfinish(g_steal_pointer(&relay->connection));
	relay->dial_at = elapsed() + relay->redial_wait;
	relay->redial_wait = CLAMP(2 * relay->redial_wait, REDIAL_LEAST, REDIAL_MOST);
}

static void finish_dialing(struct relay *relay)
{
	struct dialer *dialer = &relay->dialer;

	dialer_finish(dialer);
	if (dialer->hopeless) {
		local_withdraw_all(&relay->rounds.local);
		local_detach(&relay->rounds.local);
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
	rounds_note_connection(&relay->rounds);
}

static void end_request(struct relay *relay)
{
	struct rounds *rounds = &relay->rounds;
	char *failure = request_failure(&rounds->request, relay->connection);
	bool was_new = rounds->is_new;

	if (failure) {
		hang_up(relay, failure);
		return;
	}
	rounds_accept(rounds);
	if (relay->dialer.deaf)
		alarm_advance(&rounds->alarm, elapsed() + DEAF_INTERVAL);
	if (was_new)
		note("relaying '%s' to '%s'", rounds->queue, rounds->local.name);
	relay->redial_wait = 0;
	g_free(g_steal_pointer(&relay->complaint));
}

/* A recall may be of a row in the reply, so notifications wait until that has been offered. */
static void read_database(struct relay *relay)
{
	PGnotify *notification;

	if (!PQconsumeInput(relay->connection)) {
		hang_up(relay, reason_for(relay->connection, NULL));
		return;
	}
	if (is_asking(relay) && request_collect(&relay->rounds.request, relay->connection))
		end_request(relay);
	while (!is_asking(relay) && (notification = PQnotifies(relay->connection))) {
		rounds_note_notification(&relay->rounds, notification->extra);
		PQfreemem(notification);
	}
}

static void begin_stopping(struct relay *relay)
{
	if (!relay->stop_at)
		relay->stop_at = elapsed() + FINISH_TIME;
	relay->rounds.is_stopping = true;
}

static bool has_stopped(struct relay *relay)
{
	struct local *local = &relay->rounds.local;
	struct claims *claims = &local->claims;

	if (!relay->stop_at)
		return false;
	if (elapsed() >= relay->stop_at) {
		local_withdraw_all(local);
		local_read_fates(local);
	}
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
	struct rounds *rounds = &relay->rounds;

	if (is_asking(relay) && elapsed() >= rounds_deadline(rounds)) {
		cancel_statement(relay->connection);
		hang_up(relay, g_strdup("the server does not answer"));
	}
	if (relay->connection && !is_asking(relay) && rounds_prepare(rounds) &&
	    !request_send(&rounds->request, relay->connection, rounds->queue))
		hang_up(relay, reason_for(relay->connection, NULL));
	/* The first try to connect again is often enough, so questions wait for that one. */
	if (relay->redial_wait > REDIAL_LEAST && !is_asking(relay))
		inbox_refuse(&rounds->inbox);
	if (is_asking(relay))
		return rounds_deadline(rounds);
	if (relay->connection)
		return rounds_next_time(rounds);
	if (!relay->dialer.thread && elapsed() >= relay->dial_at)
		dialer_start(&relay->dialer);
	return relay->dialer.thread ? NEVER : relay->dial_at;
}

static struct pollfd polled_if(bool is_wanted, struct pollfd polled)
{
	return is_wanted ? polled : (struct pollfd){ -1 };
}

static void wait_and_read(struct relay *relay, int64_t until)
{
	struct rounds *rounds = &relay->rounds;
	struct local *local = &rounds->local;
	bool has_output = relay->connection && PQflush(relay->connection);
	bool lives = !local_has_ended(local);
	struct signalfd_siginfo signal;
	struct pollfd polled[NR_POLLED] = {
		[SIGNALS] = { relay->signals, POLLIN },
		/* While a request is under way, changes gather for the next. */
		[FEED] = polled_if(lives && !is_asking(relay),
				   (struct pollfd){ timewheel_fd(local->wheel), POLLIN }),
		[URGENCY] = polled_if(lives, local->urgency),
		[QUESTIONS] = polled_if(lives && inbox_has_room(&rounds->inbox),
					local->questions),
		[END] = polled_if(lives, local->end),
		[ALARM] = { timewheel_fd(rounds->alarm.wheel), POLLIN },
		[DIALER] = { relay->dialer.done, POLLIN },
		[DATABASE] = { PQsocket(relay->connection), POLLIN | (has_output ? POLLOUT : 0) },
	};

	/* Sending can take in input, which poll() would then not show. */
	if (is_asking(relay) && !PQisBusy(relay->connection))
		until = 0;
	poll(polled, NR_POLLED, milliseconds_until(until));
	if (polled[SIGNALS].revents && read(relay->signals, &signal, sizeof(signal)) > 0)
		begin_stopping(relay);
	rounds->sync_waits |= polled[URGENCY].revents;
	local->was_destroyed |= polled[END].revents;
	if (polled[QUESTIONS].revents)
		inbox_hear(&rounds->inbox);
	if (polled[ALARM].revents)
		alarm_check(&rounds->alarm);
	if (polled[DATABASE].revents || (relay->connection && !until))
		read_database(relay);
	if (polled[DIALER].revents)
		finish_dialing(relay);
}

int run_relay(const char *queue, const char *wheel, unsigned int most_claims,
	      struct socket_access access)
{
	/* Static, since the dialer may outlive this call. */
	static struct relay relay;
	struct local *local = &relay.rounds.local;

	relay.signals = catch_stops();
	local_attach(local, wheel, most_claims, access);
	rounds_init(&relay.rounds, queue);
	dialer_init(&relay.dialer, queue);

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
	inbox_refuse(&relay.rounds.inbox);
	local_detach(local);
	if (local_has_ended(local))
		note("'%s' was destroyed; its jobs stay in the database", wheel);
	return local_has_ended(local) ? EXIT_NOT_FOUND : 0;
}
