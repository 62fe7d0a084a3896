// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "postgres/schema.h"
#include "program/messages.h"

/* Hosts that are deployed together install in turn. The number spells "timewhel". */
#define BEGIN_IN_TURN	"BEGIN ISOLATION LEVEL READ COMMITTED;" \
			"SET LOCAL search_path = pg_catalog, pg_temp;" \
			"SELECT pg_advisory_xact_lock(x'74696d657768656c'::bigint);"

/* Functions run as their owner and call each other, so all must have the same, whoever upgrades. */
#define BECOME_OWNER	"SELECT set_config('role', pg_get_userbyid(nspowner), true) " \
			"FROM pg_namespace WHERE nspname = 'timewheel';"

/* Each takes the schema from the version before to its own. */
static const char *const upgrades[SCHEMA_VERSION] = {
#include "schema-1.inc"
#include "schema-2.inc"
};

/* Version 1 kept its number in a row, which a restore could lose. */
int installed_version(PGconn *connection, char **error)
{
	scoped_result found =
		ask(connection, "SELECT FROM pg_catalog.pg_proc WHERE oid OPERATOR(pg_catalog.=) "
		    "pg_catalog.to_regproc('timewheel.schema_version')", NULL, error);
	scoped_result version = NULL;

	if (!found || !PQntuples(found))
		return found ? 0 : -1;
	version = ask(connection, "SELECT timewheel.schema_version()", NULL, error);
	if (!version)
		return -1;
	return (int)g_ascii_strtoull(PQgetvalue(version, 0, 0), NULL, 10) ?: 1;
}

char *objection_to(int version)
{
	if (version > SCHEMA_VERSION)
		return g_strdup_printf("the database has schema version %d, which is newer than "
				       "this program's %d; upgrade timewheel-postgres",
				       version, SCHEMA_VERSION);
	if (version < SCHEMA_VERSION)
		return g_strdup_printf("the database has %s schema; run 'timewheel-postgres "
				       "install'", version ? "an older" : "no timewheel");
	return NULL;
}

static noreturn void fail_to_install(const char *error)
{
	fail(EXIT_REFUSED, "cannot install the schema: %s", error);
}

/* With no limit of time, since an upgrade may wait for locks or rewrite the table. */
static void execute(PGconn *connection, const char *sql)
{
	scoped_result result = PQexec(connection, sql);

	if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
		fail_to_install(reason_for(connection, result));
}

static void show_notice(void *context, const PGresult *notice)
{
	note("%s", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

int install(void)
{
	char *error = NULL;
	scoped_connection connection = connect_to_database(&error);
	int version;

	if (!connection)
		fail_to_install(error);
	if (g_strcmp0(PQparameterStatus(connection, "server_encoding"), "UTF8"))
		fail(EXIT_BAD_INPUT, "keys are UTF-8, so the database's encoding must be UTF8");
	PQsetNoticeReceiver(connection, show_notice, NULL);
	execute(connection, BEGIN_IN_TURN);
	version = installed_version(connection, &error);
	if (version < 0)
		fail_to_install(error);
	if (version > SCHEMA_VERSION)
		fail(EXIT_BAD_INPUT, "%s", objection_to(version));
	if (version)
		execute(connection, BECOME_OWNER);
	for (int next = version; next < SCHEMA_VERSION; next++)
		execute(connection, upgrades[next]);
	execute(connection, "COMMIT");
	/* A call that has waited for the upgrade goes on as it began, and counts nothing. */
	if (version && version < SCHEMA_VERSION)
		execute(connection, BEGIN_IN_TURN "SELECT timewheel.await_writers(); COMMIT");
	/* Apart, since it may take seconds, and the upgrade has the table to itself. */
	execute(connection, BEGIN_IN_TURN "SELECT timewheel.recount_all(); COMMIT");
	printf("schema version %d %s\n", SCHEMA_VERSION,
	       version == SCHEMA_VERSION ? "was installed already" : "installed");
	return 0;
}
