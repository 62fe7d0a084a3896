/* SPDX-License-Identifier: MIT */
/* Connecting, and statements that wait for their answer. */
#ifndef POSTGRES_DATABASE_H
#define POSTGRES_DATABASE_H

#include <glib.h>
#include <libpq-fe.h>

#include "postgres/elapsed.h"

/* A server that is silent for this long counts as gone. */
#define ANSWER_TIME	(10 * SECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGconn, PQfinish)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)
#define scoped_connection	g_autoptr(PGconn)
#define scoped_result		g_autoptr(PGresult)

/* For a session or a claim. It is positive, and has room to count on. */
static inline uint64_t random_name(void)
{
	return ((uint64_t)g_random_int() << 32 | g_random_int()) / 4 + 1;
}

/* Checks libpq's variables, and adds defaults that the user's outrank. Call it before threads. */
void prepare_environment(void);

/* On failure these return NULL, and leave one line in *@error for g_free(). */
PGconn *connect_to_database(char **error);
/* With one @parameter, or with none and then any number of statements. Gives the last result. */
PGresult *ask(PGconn *connection, const char *sql, const char *parameter, char **error);

/* Asks the server to end the statement that is under way. It does not wait. */
void cancel_statement(PGconn *connection);
/* Waits for input and takes it in. Returns 1, 0 at @until, or -1 if the connection broke. */
int await_input(PGconn *connection, int64_t until);
/* Why @result failed, or the connection if that is NULL. For g_free(). */
char *reason_for(const PGconn *connection, const PGresult *result);

#endif
