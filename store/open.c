// SPDX-License-Identifier: MIT
/* Opening a store. Its writer holds an exclusive flock() on the file, and others a shared one. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/log.h"
#include "store/sql.h"

/* Closing any descriptor of the file would drop SQLite's locks, so this one stays open. */
static int open_file(struct store *store, int flags)
{
	struct stat file;

	store->fd = open(store->path, O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags);
	if (store->fd < 0 && errno == ENOENT)
		return 0;
	if (store->fd < 0 || fstat(store->fd, &file))
		return store_fail_by_errno(store);
	if (!S_ISREG(file.st_mode))
		return store_fail(store, EUCLEAN, "it is not an ordinary file");
	store->real_path = realpath(store->path, NULL);
	return store->real_path ? 0 : store_fail_by_errno(store);
}

/* A keeper may have replaced the file between our opening and our locking it. */
static int lock_file(struct store *store, int flags, int lock)
{
	if (open_file(store, flags) || store->fd < 0)
		return -store->error;
	if (flock(store->fd, lock | LOCK_NB) == 0) {
		if (lock == LOCK_SH || is_file_at(store->fd, store->real_path))
			return 0;
	} else if (errno != EWOULDBLOCK) {
		return store_fail_by_errno(store);
	}
	return store_fail(store, EBUSY, lock == LOCK_SH ? "a keeper has it" :
			  "another keeper has it, or a save or a restore is using it");
}

static int plan_new_file(struct store *store)
{
	g_autofree char *folder = g_path_get_dirname(store->path);
	g_autofree char *name = g_path_get_basename(store->path);
	g_autofree char *real_folder = realpath(folder, NULL);

	if (!real_folder || faccessat(AT_FDCWD, real_folder, W_OK, AT_EACCESS))
		return store_fail_by_errno(store);
	store->real_path = g_build_filename(real_folder, name, NULL);
	if (store_has_beside(store, "-wal"))
		g_snprintf(store->doubt, sizeof(store->doubt),
			   "it is missing, but its log %s-wal is there", store->path);
	return 0;
}

int store_claim(struct store *store, const char *path, enum depth depth)
{
	*store = (struct store){ .path = path, .has_unchecked_rows = depth == CHECK_ALL_BUT_ROWS };
	if (lock_file(store, O_RDWR, LOCK_EX))
		return -store->error;
	if (store->fd < 0)
		return plan_new_file(store);
	return sql_connect(store, "mode=ro") ?: store_check(store);
}

/* Left to itself, even a reader would make the files of a log, or fail where it cannot. */
static void connect_without_a_trace(struct store *store)
{
	if (!store_has_beside(store, "-wal") && !store_has_beside(store, "-journal")) {
		sql_connect(store, "mode=ro&immutable=1");
	} else if (!sql_connect(store, "mode=ro&vfs=unix-none")) {
		/* This keeps the log's index in our memory, and the VFS takes no lock for it. */
		sql_run(store, "PRAGMA locking_mode = EXCLUSIVE");
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	}
}

int store_open_to_read(struct store *store, const char *path)
{
	*store = (struct store){ .path = path };
	if (open_file(store, O_RDONLY) || store->fd < 0)
		return store_fail_by_errno(store);
	store->has_no_writer = flock(store->fd, LOCK_SH | LOCK_NB) == 0;
	if (store->has_no_writer)
		connect_without_a_trace(store);
	else
		sql_connect(store, "mode=ro");
	return sql_run(store, "BEGIN") ?: store_check(store);
}

int store_open_scratch(struct store *store)
{
	g_autofree char *folder = g_canonicalize_filename(g_get_tmp_dir(), NULL);

	*store = (struct store){ .real_path = g_build_filename(folder, "timewheel-XXXXXX", NULL) };
	store->fd = mkostemp(store->real_path, O_CLOEXEC);
	if (store->fd < 0)
		return store_fail(store, errno, "no scratch file can be made in %s: %s; set TMPDIR",
				  folder, strerror(errno));
	sql_connect(store, "vfs=unix-none");
	unlink(store->real_path);
	return sql_run(store, "PRAGMA locking_mode = EXCLUSIVE");
}

int store_hold_for_replacing(struct store *store, const char *path)
{
	*store = (struct store){ .path = path };
	if (lock_file(store, O_RDONLY, LOCK_SH))
		return -store->error;
	if (store->fd < 0)
		store->real_path = g_strdup(path);
	return store_retire_log(store);
}

void store_close(struct store *store)
{
	log_close(store);
	sql_disconnect(store);
	keys_free(&store->keys);
	if (store->fd >= 0)
		close(store->fd);
	g_free(store->real_path);
}
