// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "postgres/dialer.h"
#include "postgres/schema.h"
#include "program/messages.h"

#define PROBE_TIME	(3 * SECOND)

static bool check_schema(struct dialer *dialer, PGconn *connection)
{
	int version = installed_version(connection, &dialer->error);

	if (version >= 0) {
		dialer->error = objection_to(version);
		dialer->hopeless = dialer->error;
	}
	return !dialer->error;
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

/*
 * From a second connection, since a pool that shares sessions passes on what a client
 * sends to itself. Any notification proves the point. Relays ignore an empty one.
 */
static bool probe(struct dialer *dialer, PGconn *connection, const char *channel)
{
	scoped_connection sender = connect_to_database(&dialer->error);
	PGnotify *heard;
	int64_t until;
	int input;

	if (sender)
		PQclear(ask(sender, "SELECT pg_notify($1, '')", channel, &dialer->error));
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
	scoped_result channel = NULL;

	if (!connection || !check_schema(dialer, connection))
		return NULL;
	channel = ask(connection, "SELECT timewheel.channel($1)", dialer->queue, &dialer->error);
	if (!channel || !listen_on(dialer, connection, PQgetvalue(channel, 0, 0)) ||
	    !probe(dialer, connection, PQgetvalue(channel, 0, 0)))
		return NULL;
	return g_steal_pointer(&connection);
}

static void *dial(void *context)
{
	struct dialer *dialer = context;

	dialer->connection = open_listening(dialer);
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
