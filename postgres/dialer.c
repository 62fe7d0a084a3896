// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "postgres/dialer.h"
#include "postgres/schema.h"
#include "program/messages.h"

#define PROBE_TIME	(3 * SECOND)
#define SESSION_PROBES	4

/* A schema that is old or has gone is what an upgrade or a restore shows for a while. */
static bool check_schema(struct dialer *dialer, PGconn *connection)
{
	int version = installed_version(connection, &dialer->error);

	if (version >= 0) {
		dialer->error = objection_to(version);
		dialer->hopeless = version > SCHEMA_VERSION || (!version && !dialer->has_tried);
	}
	return !dialer->error;
}

/* Returns the server's process for the connection, or 0 after an error. */
static int session_of(struct dialer *dialer, PGconn *connection)
{
	const char *sql = "SELECT pg_catalog.pg_backend_pid()";
	scoped_result pid = dialer->error ? NULL : ask(connection, sql, NULL, &dialer->error);

	return pid ? (int)g_ascii_strtoll(PQgetvalue(pid, 0, 0), NULL, 10) : 0;
}

/* A LISTEN would then stay in the pool. Such a pool changes our session, or lends it to @other. */
static bool shares_sessions(struct dialer *dialer, PGconn *connection, PGconn *other)
{
	int ours = session_of(dialer, connection);

	for (int i = 0; ours != PQbackendPID(connection) && i < SESSION_PROBES; i++)
		if (session_of(dialer, other) == ours || session_of(dialer, connection) != ours)
			return true;
	return false;
}

static bool listen_on(struct dialer *dialer, PGconn *connection, const char *channel)
{
	char *name = PQescapeIdentifier(connection, channel, strlen(channel));
	char *sql = g_strconcat("LISTEN ", name, NULL);

	PQclear(ask(connection, sql, NULL, &dialer->error));
	PQfreemem(name);
	g_free(sql);
	return !dialer->error;
}

/* Something between us may drop notifications. Any proves the point; relays ignore an empty one. */
static bool probe(struct dialer *dialer, PGconn *connection, PGconn *sender, const char *channel)
{
	PGnotify *heard;
	int64_t until;
	int input;

	PQclear(ask(sender, "SELECT pg_catalog.pg_notify($1, '')", channel, &dialer->error));
	if (dialer->error)
		return false;
	until = elapsed() + PROBE_TIME;
	do {
		input = await_input(connection, until);
		heard = PQnotifies(connection);
	} while (!heard && input > 0);
	dialer->deaf = !heard;
	PQfreemem(heard);
	if (input < 0)
		dialer->error = reason_for(connection, NULL);
	return !dialer->error;
}

static PGconn *open_listening(struct dialer *dialer)
{
	scoped_connection connection = connect_to_database(&dialer->error);
	scoped_connection other = NULL;
	scoped_result channel = NULL;

	if (!connection || !check_schema(dialer, connection))
		return NULL;
	channel = ask(connection, "SELECT timewheel.channel($1)", dialer->queue, &dialer->error);
	other = channel ? connect_to_database(&dialer->error) : NULL;
	if (!other)
		return NULL;
	dialer->deaf = shares_sessions(dialer, connection, other);
	if (!dialer->deaf && !dialer->error &&
	    listen_on(dialer, connection, PQgetvalue(channel, 0, 0)))
		probe(dialer, connection, other, PQgetvalue(channel, 0, 0));
	return dialer->error ? NULL : g_steal_pointer(&connection);
}

static void *dial(void *context)
{
	struct dialer *dialer = context;

	dialer->connection = open_listening(dialer);
	dialer->has_tried = true;
	eventfd_write(dialer->done, 1);
	return NULL;
}

void dialer_init(struct dialer *dialer, const char *queue)
{
	*dialer = (struct dialer){ .queue = queue, .done = eventfd(0, EFD_CLOEXEC) };
	if (dialer->done < 0)
		check(-errno, "start the relay");
}

void dialer_start(struct dialer *dialer)
{
	dialer->thread = g_thread_new("dialer", dial, dialer);
}

void dialer_finish(struct dialer *dialer)
{
	eventfd_t count;

	eventfd_read(dialer->done, &count);
	g_thread_join(g_steal_pointer(&dialer->thread));
}
