// SPDX-License-Identifier: MIT
/* Opening a store. Its writer holds an exclusive flock() on the file, and others a shared one. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/sql.h"

#define BUSY_MS		2000
#define LOG_BYTES	"8388608"

/* Closing any descriptor of the file would drop SQLite's locks, so this one stays open. */
static int open_file(struct store *store, int flags)
{
	struct stat file;

	store->fd = open(store->path, O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags, 0600);
	if (store->fd < 0 && errno == ENOENT && !(flags & O_CREAT))
		return 0;
	if (store->fd < 0 || fstat(store->fd, &file))
		return store_fail_by_errno(store);
	if (!S_ISREG(file.st_mode))
		return store_fail(store, EUCLEAN, "it is not an ordinary file");
	store->real_path = realpath(store->path, NULL);
	return store->real_path ? 0 : store_fail_by_errno(store);
}

static int lock_file(struct store *store, int flags, int lock)
{
	if (open_file(store, flags) || store->fd < 0 || flock(store->fd, lock | LOCK_NB) == 0)
		return -store->error;
	if (errno != EWOULDBLOCK)
		return store_fail_by_errno(store);
	return store_fail(store, EBUSY, lock == LOCK_SH ? "a keeper has it" :
			  "another keeper has it, or a save or a restore is using it");
}

/* @parameters are those of SQLite's file: URIs. */
static int connect(struct store *store, const char *parameters)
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
	return 0;
}

static void disconnect(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(g_steal_pointer(&store->statements[i]));
	sqlite3_close(g_steal_pointer(&store->db));
}

int store_claim(struct store *store, const char *path, struct stored_wheel *wheel)
{
	*store = (struct store){ .path = path };
	if (!lock_file(store, O_RDWR, LOCK_EX) && store->fd >= 0 && !connect(store, "mode=ro"))
		store_check(store, wheel);
	disconnect(store);
	return -store->error;
}

static bool answers_wal(struct store *store, const char *pragma)
{
	g_autoptr(sqlite3_stmt) mode = sql_prepare(store, pragma);

	return sql_step(store, mode) && strcmp(sql_text(mode, 0), "wal") == 0;
}

int store_open_to_write(struct store *store)
{
	if ((store->fd < 0 && lock_file(store, O_RDWR | O_CREAT | O_EXCL, LOCK_EX)) ||
	    connect(store, "mode=rw"))
		return -store->error;
	/* A journal left by a cut just here could not be read without changing the file. */
	if (!answers_wal(store, "PRAGMA journal_mode"))
		sql_run(store, "PRAGMA journal_mode = MEMORY");
	if (!answers_wal(store, "PRAGMA journal_mode = WAL"))
		store_fail(store, EOPNOTSUPP, "it can have no write-ahead log; use a local disk");
	sql_run(store, "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;" SET_CACHE
		"PRAGMA journal_size_limit = " LOG_BYTES);
	return store->has_wheel ? store_prepare_writes(store) : store_create_tables(store);
}

/* Left to itself, even a reader would make the files of a log, or fail where it cannot. */
static void connect_without_a_trace(struct store *store)
{
	if (!store_has_beside(store, "-wal") && !store_has_beside(store, "-journal")) {
		connect(store, "mode=ro&immutable=1");
	} else if (!connect(store, "mode=ro&vfs=unix-none")) {
		/* This keeps the log's index in our memory, and the VFS takes no lock for it. */
		sql_run(store, "PRAGMA locking_mode = EXCLUSIVE");
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	}
}

int store_open_to_read(struct store *store, const char *path, struct stored_wheel *wheel)
{
	*store = (struct store){ .path = path };
	if (open_file(store, O_RDONLY) || store->fd < 0)
		return store_fail_by_errno(store);
	if (flock(store->fd, LOCK_SH | LOCK_NB) == 0)
		connect_without_a_trace(store);
	else
		connect(store, "mode=ro");
	return sql_run(store, "BEGIN") ?: store_check(store, wheel);
}

int store_open_scratch(struct store *store)
{
	g_autofree char *folder = g_canonicalize_filename(g_get_tmp_dir(), NULL);

	*store = (struct store){ .real_path = g_build_filename(folder, "timewheel-XXXXXX", NULL) };
	store->fd = mkostemp(store->real_path, O_CLOEXEC);
	if (store->fd < 0)
		return store_fail(store, errno, "no scratch file can be made in %s: %s; set TMPDIR",
				  folder, strerror(errno));
	connect(store, "vfs=unix-none");
	unlink(store->real_path);
	return sql_run(store, "PRAGMA locking_mode = EXCLUSIVE");
}

/*
 * SQLite would apply the old file's log to the new one. The log is first moved into the
 * old file, which so stays whole if the replacement never comes; unless that is damaged.
 */
int store_hold_for_replacing(struct store *store, const char *path)
{
	static const char *const suffixes[] = { "-wal", "-shm", "-journal" };

	*store = (struct store){ .path = path };
	if (lock_file(store, O_RDONLY, LOCK_SH))
		return -store->error;
	if (store->fd < 0) {
		store->real_path = g_strdup(path);
	} else if (store_has_beside(store, "-wal") || store_has_beside(store, "-journal")) {
		connect(store, "mode=rw");
		if (sql_number(store, "PRAGMA wal_checkpoint(TRUNCATE)"))
			store_fail(store, EBUSY, "another program is using it");
		disconnect(store);
		if (store->error == EUCLEAN)
			store->error = 0;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && !store->error; i++) {
		g_autofree char *beside = g_strconcat(store->real_path, suffixes[i], NULL);

		if (unlink(beside) && errno != ENOENT)
			store_fail(store, errno, "%s is in the way: %s", beside, strerror(errno));
	}
	return -store->error;
}

void store_close(struct store *store)
{
	disconnect(store);
	if (store->fd >= 0)
		close(store->fd);
	g_free(store->real_path);
}

bool store_has_moved(struct store *store)
{
	int moved = 0;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}
