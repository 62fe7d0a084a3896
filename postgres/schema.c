// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "postgres/schema.h"
#include "program/messages.h"

/* Each takes the schema from the version before to its own. */
static const char *const upgrades[SCHEMA_VERSION] = {
#include "schema-1.inc"
};

int installed_version(PGconn *connection, char **error)
{
	scoped_result found =
		ask(connection, "SELECT WHERE to_regclass('timewheel.installed') IS NOT NULL", NULL,
		    error);
	scoped_result version = NULL;

	if (!found || !PQntuples(found))
		return found ? 0 : -1;
	version = ask(connection, "SELECT timewheel.schema_version()", NULL, error);
	return version ? (int)g_ascii_strtoull(PQgetvalue(version, 0, 0), NULL, 10) : -1;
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

int install(void)
{
	char *error = NULL;
	scoped_connection connection = connect_to_database(&error);
	int version;

	if (!connection)
		fail_to_install(error);
	if (g_strcmp0(PQparameterStatus(connection, "server_encoding"), "UTF8"))
		fail(EXIT_BAD_INPUT, "keys are UTF-8, so the database's encoding must be UTF8");
	/* Hosts that are deployed together install in turn. The number spells "timewhel". */
	execute(connection, "BEGIN; SELECT pg_advisory_xact_lock(x'74696d657768656c'::bigint)");
	version = installed_version(connection, &error);
	if (version < 0)
		fail_to_install(error);
	if (version > SCHEMA_VERSION)
		fail(EXIT_BAD_INPUT, "%s", objection_to(version));
	for (int next = version; next < SCHEMA_VERSION; next++) {
		execute(connection, upgrades[next]);
		execute(connection, "UPDATE timewheel.installed SET version = version + 1");
	}
	execute(connection, "COMMIT");
	printf("schema version %d %s\n", SCHEMA_VERSION,
	       version == SCHEMA_VERSION ? "was installed already" : "installed");
	return 0;
}
