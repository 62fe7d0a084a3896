// SPDX-License-Identifier: MIT
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "postgres/database.h"
#include "program/messages.h"

/* Each takes a thread, for as long as a silent server likes. */
#define CANCELS_MOST	8

void prepare_environment(void)
{
	const char *name = getenv("PGDATABASE");

	/* libpq would take it for a name, and repeat it in an error. */
	if (name && (strstr(name, "://") || strstr(name, "password=")))
		fail(EXIT_BAD_INPUT, "PGDATABASE takes only a name; put the rest of a connection "
		     "string in PGHOST, PGUSER and the like, or in a service file");
	setenv("PGCONNECT_TIMEOUT", "5", false);
	setenv("PGTARGETSESSIONATTRS", "read-write", false);
}

char *reason_for(const PGconn *connection, const PGresult *result)
{
	const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

	return g_strstrip(g_strdelimit(g_strdup(primary ?: PQerrorMessage(connection)),
				       "\n\t", ' '));
}

static int cancels_under_way;

static void *send_cancel(void *cancel)
{
	char ignored[256];

	PQcancel(cancel, ignored, sizeof(ignored));
	PQfreeCancel(cancel);
	g_atomic_int_add(&cancels_under_way, -1);
	return NULL;
}

/*
 * A session that waits for a lock or a standby does not notice that its client has left,
 * so each new try would use up one more of the server's connections.
 */
void cancel_statement(PGconn *connection)
{
	PGcancel *cancel;

	if (g_atomic_int_get(&cancels_under_way) >= CANCELS_MOST)
		return;
	cancel = PQgetCancel(connection);
	if (!cancel)
		return;
	g_atomic_int_inc(&cancels_under_way);
	g_thread_unref(g_thread_new("cancel", send_cancel, cancel));
}

int await_input(PGconn *connection, int64_t until)
{
	int unsent = PQflush(connection);
	struct pollfd polled = { PQsocket(connection), POLLIN | (unsent ? POLLOUT : 0) };

	if (unsent < 0)
		return -1;
	if (!poll(&polled, 1, milliseconds_until(until)))
		return 0;
	return PQconsumeInput(connection) ? 1 : -1;
}

PGresult *ask(PGconn *connection, const char *sql, const char *parameter, char **error)
{
	int64_t until = elapsed() + ANSWER_TIME;
	scoped_result last = NULL;
	int sent = !parameter ? PQsendQuery(connection, sql) :
		   PQsendQueryParams(connection, sql, 1, NULL, &parameter, NULL, NULL, 0);
	int input = sent ? 1 : -1;

	while (input > 0) {
		PGresult *result;

		if (PQisBusy(connection)) {
			input = await_input(connection, until);
			continue;
		}
		result = PQgetResult(connection);
		if (!result)
			break;
		PQclear(last);
		last = result;
	}
	if (input > 0 && (PQresultStatus(last) == PGRES_TUPLES_OK ||
			  PQresultStatus(last) == PGRES_COMMAND_OK))
		return g_steal_pointer(&last);
	if (!input)
		cancel_statement(connection);
	*error = input ? reason_for(connection, last) : g_strdup("the server does not answer");
	return NULL;
}

/* So that an idle relay notices a server that vanished, at the cost of no query. */
static void hasten_keepalives(PGconn *connection)
{
	PQconninfoOption *options = PQconninfo(connection);
	int socket = PQsocket(connection);
	bool chosen = false;

	for (const PQconninfoOption *option = options; option && option->keyword; option++)
		chosen |= g_str_has_prefix(option->keyword, "keepalives") && option->val;
	PQconninfoFree(options);
	if (chosen)
		return;
	/* These fail on a Unix socket, which needs none. */
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ 5 }, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ 1 }, sizeof(int));
	setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){ 5 }, sizeof(int));
}

/* It sets nothing in the session, which through a pool may be the application's next. */
PGconn *connect_to_database(char **error)
{
	static const char *const names[] = { "fallback_application_name", "client_encoding", NULL };
	static const char *const values[] = { "timewheel-postgres", "UTF8", NULL };
	scoped_connection connection = PQconnectdbParams(names, values, false);

	if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, true)) {
		*error = reason_for(connection, NULL);
		return NULL;
	}
	hasten_keepalives(connection);
	return g_steal_pointer(&connection);
}
