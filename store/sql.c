// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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
	case SQLITE_CONSTRAINT:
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

int sql_connect(struct store *store, const char *parameters)
{
	g_autofree char *path = g_uri_escape_string(store->real_path, "/", false);
	g_autofree char *uri = g_strconcat("file:", path, "?", parameters, NULL);
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	if (sql_note_result(store, sqlite3_open_v2(uri, &store->db, flags, NULL)))
		return -store->error;
	sqlite3_busy_timeout(store->db, BUSY_MS);
	sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, 2 * TIMEWHEEL_PAYLOAD_MAX);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	return 0;
}

void sql_disconnect(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(g_steal_pointer(&store->statements[i]));
	pending_free(&store->pending);
	sqlite3_close(g_steal_pointer(&store->db));
}

sqlite3_stmt *sql_select_timers(struct store *store, const char *condition)
{
	const char *columns = store->version == 1 ? TIMER_COLUMNS_FROM_1 ", rowid" :
			      store->version < FIRST_WITH_ROSTERS ? "*, rowid" : "*";
	g_autofree char *query = g_strdup_printf("SELECT %s FROM stored_timers WHERE %s", columns,
						 condition);

	return sql_prepare(store, query);
}

bool store_forgive_damage(struct store *store)
{
	if (store->error != EUCLEAN)
		return false;
	store->error = 0;
	return true;
}

char *store_path_beside(const struct store *store, const char *suffix)
{
	return g_strconcat(store->real_path, suffix, NULL);
}

bool store_has_beside(const struct store *store, const char *suffix)
{
	g_autofree char *path = store_path_beside(store, suffix);
	struct stat file;

	return stat(path, &file) == 0 && file.st_size;
}

/*
 * SQLite would apply an old file's log to one that replaced it. This way the old file
 * stays whole if the replacement never comes; unless it is damaged.
 */
int store_retire_log(struct store *store)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal" };

	if (store->fd >= 0 &&
	    (store_has_beside(store, "-wal") || store_has_beside(store, "-journal"))) {
		sql_connect(store, "mode=rw");
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
		if (sql_number(store, "PRAGMA wal_checkpoint(TRUNCATE)"))
			store_fail(store, EBUSY, "another program is using it");
		sql_disconnect(store);
		store_forgive_damage(store);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && !store->error; i++) {
		g_autofree char *beside = store_path_beside(store, suffixes[i]);

		if (unlink(beside) && errno != ENOENT)
			store_fail(store, errno, "%s is in the way: %s", beside, strerror(errno));
	}
	return -store->error;
}
