/* SPDX-License-Identifier: MIT */
/* The schema's version, and installing it. */
#ifndef POSTGRES_SCHEMA_H
#define POSTGRES_SCHEMA_H

#include "postgres/database.h"

#define SCHEMA_VERSION	2

/* 0 if there is no schema; or -1, with *@error. */
int installed_version(PGconn *connection, char **error);
/* Why this program cannot use @version, for g_free(); or NULL. */
char *objection_to(int version);
/* The command. Returns its exit status. */
int install(void);

#endif
