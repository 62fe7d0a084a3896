// SPDX-License-Identifier: MIT
/*
 * Opening a store for its one writer. A file is never created, migrated or mended in place.
 * A draft is built beside it and renamed, so a crash leaves the old file or the new one, whole.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program/messages.h"
#include "store/history.h"
#include "store/log.h"
#include "store/sql.h"

/* Its lock decides between keepers that would create one file, and then becomes that file's. */
static int open_draft(struct store *draft, const struct store *store)
{
	struct stat file;

	*draft = (struct store){ .real_path = store_path_beside(store, "-draft") };
	draft->fd = open(draft->real_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (draft->fd < 0 || fstat(draft->fd, &file))
		return store_fail_by_errno(draft);
	if (flock(draft->fd, LOCK_EX | LOCK_NB) || !is_file_at(draft->fd, draft->real_path))
		return store_fail(draft, EBUSY, "another keeper has it");
	if (file.st_nlink != 1)
		return store_fail(draft, EEXIST, "%s is in the way", draft->real_path);
	return ftruncate(draft->fd, 0) ? store_fail_by_errno(draft) : 0;
}

static void fill_draft(struct store *draft, struct store *store)
{
	struct stat old, new;

	draft->commits = MAX(store->commits, 1);
	if (sql_connect(draft, "vfs=unix-none") || store_rebuild(draft, store))
		return;
	history_copy(draft, store, &draft->found);
	draft->error = -store_commit(draft, &draft->found);
	if (draft->error)
		return;
	/* A doubt stays until the keeper has copied the wheel. */
	log_promise_commits(draft->fd, draft->commits + (store->has_wheel && *store->doubt));
	if (fstat(store->fd, &old) == 0 && fstat(draft->fd, &new) == 0 &&
	    ((old.st_uid == new.st_uid && old.st_gid == new.st_gid) ||
	     fchown(draft->fd, old.st_uid, old.st_gid) == 0))
		fchmod(draft->fd, private_mode(old.st_mode));
	if (fsync(draft->fd))
		store_fail_by_errno(draft);
}

static void flush_folder(struct store *store)
{
	g_autofree char *path = g_path_get_dirname(store->real_path);
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || fsync(folder))
		store_fail_by_errno(store);
	if (folder >= 0)
		close(folder);
}

static void keep_damaged_file(struct store *store)
{
	struct stat file;

	if (fstat(store->fd, &file) || !file.st_size)
		return;
	fchmod(store->fd, private_mode(file.st_mode));
	for (unsigned int number = 1; !store->error; number++) {
		g_autofree char *path = g_strdup_printf("%s.damaged-%u", store->real_path, number);

		if (link(store->real_path, path) == 0 || is_file_at(store->fd, path)) {
			note("%s was damaged, and is rebuilt from its sound rows. The old file "
			     "is %s", store->path, path);
			return;
		}
		if (errno != EEXIST && access(path, F_OK))
			store_fail(store, errno, "it is damaged, and cannot be linked to %s", path);
	}
}

static void put_in_place(struct store *store, struct store *draft)
{
	struct stat other;

	if (store->fd < 0 && lstat(store->real_path, &other) == 0) {
		store_fail(store, EBUSY, "another keeper has it, or it is a link to no file");
		return;
	}
	if (store_retire_log(store))
		return;
	if (store->is_damaged)
		keep_damaged_file(store);
	flush_folder(store);
	if (store->error || rename(draft->real_path, store->real_path)) {
		store_fail_by_errno(store);
		return;
	}
	flush_folder(store);
	if (store->fd >= 0)
		close(store->fd);
	store->fd = draft->fd;
	draft->fd = -1;
	store->version = SCHEMA_VERSION;
	store->has_unchecked_rows = false;
	store->lacks_rosters = false;
	store->found.history_state = draft->found.history_state;
	store->commits = draft->commits;
	store->last_number = draft->last_number;
	store->keys = draft->keys;
	draft->keys = (struct row_keys){};
}

static void replace_file(struct store *store)
{
	struct store draft;
	bool is_ours = !open_draft(&draft, store);

	if (is_ours)
		fill_draft(&draft, store);
	sql_disconnect(&draft);
	sql_disconnect(store);
	if (draft.error)
		store_fail(store, draft.error, "%s", draft.reason);
	else
		put_in_place(store, &draft);
	if (is_ours && draft.fd >= 0)
		unlink(draft.real_path);
	store_close(&draft);
}

static bool answers_wal(struct store *store, const char *pragma)
{
	g_autoptr(sqlite3_stmt) mode = sql_prepare(store, pragma);

	return sql_step(store, mode) && strcmp(sql_text(mode, 0), "wal") == 0;
}

int store_open_to_write(struct store *store, const struct stored_wheel *wheel)
{
	if (*store->doubt && !store->will_be_renewed)
		return store_fail(store, EUCLEAN, "%s", store->doubt);
	if (!store->has_wheel)
		store->found = *wheel;
	store->found.name = wheel->name;
	if (!store->has_wheel || store_needs_rebuild(store))
		replace_file(store);
	sql_disconnect(store);
	if (store->error || sql_connect(store, "mode=rw"))
		return -store->error;
	/* A journal left by a cut just here could not be read without changing the file. */
	if (!answers_wal(store, "PRAGMA journal_mode"))
		sql_run(store, "PRAGMA journal_mode = MEMORY");
	if (!answers_wal(store, "PRAGMA journal_mode = WAL"))
		store_fail(store, EOPNOTSUPP, "it can have no write-ahead log; use a local disk");
	sql_run(store, "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;" SET_CACHE);
	return store_prepare_writes(store) ?: log_open(store);
}

int store_check_again(struct store *store, enum depth depth)
{
	log_close(store);
	sql_disconnect(store);
	keys_free(&store->keys);
	*store = (struct store){ store->path, store->real_path, store->fd };
	store->has_unchecked_rows = depth == CHECK_ALL_BUT_ROWS;
	return sql_connect(store, "mode=ro") ?: store_check(store);
}

void store_disown(struct store *store)
{
	store->error = 0;
	store->has_wheel = false;
	store->is_damaged = true;
}
