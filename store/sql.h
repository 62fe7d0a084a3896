/* SPDX-License-Identifier: MIT */
/*
 * For the files of store/: running SQL, and noting the first failure in the store.
 * After that these do nothing, so a caller need look at store->error only at its end.
 */
#ifndef STORE_SQL_H
#define STORE_SQL_H

#include <glib.h>

#include "program/files.h"
#include "store/store.h"

/* 8 MB. Sorting may take as much again. */
#define SET_CACHE	"PRAGMA cache_size = -8000;"
#define BUSY_MS		2000

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* These four return -store->error. */
int store_fail(struct store *store, int error, const char *format, ...) G_GNUC_PRINTF(3, 4);
int store_fail_by_errno(struct store *store);
int sql_note_result(struct store *store, int result);
int sql_run(struct store *store, const char *script);

sqlite3_stmt *sql_prepare(struct store *store, const char *text);
/* Returns whether it gave a row. If not, it is ready to run again. */
bool sql_step(struct store *store, sqlite3_stmt *statement);
/* The first value of the first row, or 0. */
int64_t sql_number(struct store *store, const char *query);

/* Empty for NULL. */
static inline const char *sql_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column) ?: "";
}

/* @parameters are those of SQLite's file: URIs. */
int sql_connect(struct store *store, const char *parameters);
void sql_disconnect(struct store *store);

/* A query for all the columns of stored_timers and then the rowid, whatever the schema. */
sqlite3_stmt *sql_select_timers(struct store *store, const char *condition);
/* Forgets a failure that was the file's fault, and returns whether there was one. */
bool store_forgive_damage(struct store *store);

/* The path of SQLite's file with that @suffix, such as "-wal", to be freed. */
char *store_path_beside(const struct store *store, const char *suffix);
/* Whether that file lies there and is not empty. */
bool store_has_beside(const struct store *store, const char *suffix);
/* Moves any log into the file, and removes it. */
int store_retire_log(struct store *store);

/* Payloads are private. A file that all may read was left so by an umask, not by choice. */
static inline unsigned int private_mode(unsigned int mode)
{
	return mode & 07 ? 0600 : mode & 0777;
}

#endif
