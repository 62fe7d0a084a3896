// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "store/sql.h"

int store_fail(struct store *store, int error, const char *format, ...)
{
	va_list arguments;

	if (store->error)
		return -store->error;
	store->error = error;
	va_start(arguments, format);
	g_vsnprintf(store->reason, sizeof(store->reason), format, arguments);
	va_end(arguments);
	return -error;
}

int store_fail_by_errno(struct store *store)
{
	return store_fail(store, errno, "%s", strerror(errno));
}

int sql_note_result(struct store *store, int result)
{
	int error;

	switch (result) {
	case SQLITE_OK:
	case SQLITE_DONE:
		return -store->error;
	case SQLITE_NOTADB:
		return store_fail(store, EUCLEAN, "it is no SQLite database");
	case SQLITE_CORRUPT:
	case SQLITE_ERROR:
	case SQLITE_TOOBIG:
		return store_fail(store, EUCLEAN, "it is damaged: %s", sqlite3_errmsg(store->db));
	case SQLITE_FULL:
		error = ENOSPC;
		break;
	case SQLITE_BUSY:
		error = EBUSY;
		break;
	case SQLITE_NOMEM:
		error = ENOMEM;
		break;
	default:
		error = sqlite3_system_errno(store->db) ?: EIO;
	}
	return store_fail(store, error, "%s (%s)", strerror(error), sqlite3_errmsg(store->db));
}

int sql_run(struct store *store, const char *script)
{
	return -store->error ?:
	       sql_note_result(store, sqlite3_exec(store->db, script, NULL, NULL, NULL));
}

sqlite3_stmt *sql_prepare(struct store *store, const char *text)
{
	sqlite3_stmt *statement = NULL;

	if (!store->error)
		sql_note_result(store, sqlite3_prepare_v2(store->db, text, -1, &statement, NULL));
	return statement;
}

bool sql_step(struct store *store, sqlite3_stmt *statement)
{
	int result = store->error ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	sql_note_result(store, result);
	sqlite3_reset(statement);
	return false;
}

int64_t sql_number(struct store *store, const char *query)
{
	sqlite3_stmt *row = sql_prepare(store, query);
	int64_t number = sql_step(store, row) ? sqlite3_column_int64(row, 0) : 0;

	sqlite3_finalize(row);
	return number;
}

bool store_has_beside(const struct store *store, const char *suffix)
{
	g_autofree char *path = g_strconcat(store->real_path, suffix, NULL);
	struct stat file;

	return stat(path, &file) == 0 && file.st_size;
}
