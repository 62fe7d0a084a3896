// SPDX-License-Identifier: MIT
/* Checking that a file is a store, and how far it can be trusted. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/vocabulary.h"
#include "store/log.h"
#include "store/rosters.h"
#include "store/sql.h"

/* The kernel cuts longer advice short. */
#define READ_AHEAD_BYTES (128 << 10)
#define MOST_NUMBER	(INT64_MAX / 4)

static void doubt(struct store *store, const char *why)
{
	if (!*store->doubt)
		g_strlcpy(store->doubt, why, sizeof(store->doubt));
}

static void doubt_for_damage(struct store *store, const char *how)
{
	g_autofree char *why = g_strconcat("it is damaged: ", how, NULL);

	store->is_damaged = true;
	doubt(store, why);
}

/* SQLite would read a clipped page as zeros. Only a log can make up for half a page. */
static void check_length(struct store *store, off_t length)
{
	sql_number(store, "SELECT count(*) FROM sqlite_schema");
	if (store->error == EUCLEAN) {
		g_autofree char *why = g_strdup(store->reason);

		/* With this SQLite reads a file that lacks pages, and passes over a bad view. */
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
		store_forgive_damage(store);
		sql_number(store, "SELECT count(*) FROM sqlite_schema");
		store->is_damaged = true;
		doubt(store, why);
	}
	if (!store_has_beside(store, "-wal") &&
	    length % (sql_number(store, "PRAGMA page_size") ?: 1))
		doubt_for_damage(store, "its end is missing");
}

/* Returns whether it has our tables. */
static bool check_identity(struct store *store)
{
	int64_t application = sql_number(store, "PRAGMA application_id");

	store->version = sql_number(store, "PRAGMA user_version");
	if (!application && !store->version &&
	    !sql_number(store, "SELECT count(*) FROM sqlite_schema"))
		return false;
	if (application != APPLICATION_ID)
		store_fail(store, EUCLEAN, "it is another program's database");
	else if (store->version > SCHEMA_VERSION)
		store_fail(store, EUCLEAN, "it is from a newer timewheel, in version %" PRId64
			   " of the format; upgrade timewheel", store->version);
	else if (store->version < 1)
		doubt_for_damage(store, "it has no version");
	return !store->error;
}

static void read_wheel(struct store *store)
{
	const char *query =
		store->version == 1 ? "SELECT " WHEEL_COLUMNS_FROM_1 " FROM wheel" :
		store->version == 2 ? "SELECT " WHEEL_COLUMNS_FROM_2 " FROM wheel" :
				      "SELECT * FROM wheel";
	g_autoptr(sqlite3_stmt) row = sql_prepare(store, query);
	const char *fault = NULL;

	tw_complete_settings(&store->found.plan.settings);
	store->found.tuning = tw_first_tuning(&store->found.plan.settings);
	store->has_wheel = true;
	if (sql_step(store, row) && sqlite3_column_count(row) == NR_WHEEL_COLUMNS)
		fault = wheel_row_read(row, &store->found, &store->commits);
	else if (store_forgive_damage(store) || sqlite3_data_count(row))
		fault = "the wheel's settings cannot be read";
	else if (sql_number(store, "SELECT count(*) FROM stored_timers"))
		fault = "it has timers but no wheel";
	else
		store->has_wheel = false;
	if (fault)
		doubt_for_damage(store, fault);
}

/* An earlier schema has an index, which only the full check compares with the table. */
static void check_pages(struct store *store, off_t length)
{
	g_autoptr(sqlite3_stmt) check = sql_prepare(store, store->version < FIRST_WITH_ROSTERS ?
						    "PRAGMA integrity_check(1)" :
						    "PRAGMA quick_check(1)");

	/* It does not visit pages in the file's order, and would wait for the disk at each. */
	for (off_t at = 0; at < length && check; at += READ_AHEAD_BYTES)
		posix_fadvise(store->fd, at, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
	if ((sql_step(store, check) && strcmp(sql_text(check, 0), "ok") != 0) ||
	    store_forgive_damage(store))
		store->is_damaged = true;
}

/* Rows that cannot be read can be named by the rosters. But a backup may have more of them. */
static void check_unreadable(struct store *store)
{
	struct name_walk walk = name_walk_begin(store);
	g_autoptr(sqlite3_stmt) row = sql_select_timers(store, "rowid = ?");
	int64_t readable = 0, all = 0;

	for (; name_walk_next(&walk, store); all++) {
		sqlite3_bind_int64(row, 1, walk.number);
		readable += sql_step(store, row);
		sqlite3_reset(row);
		store_forgive_damage(store);
	}
	if (store_forgive_damage(store))
		doubt_for_damage(store, "it has lost timers that cannot be named");
	else if (readable < all / 2)
		doubt_for_damage(store, "most of its timers cannot be read");
}

/* Only someone else's writing can repeat a key, or leave no room for more numbers. */
static bool note_key(struct store *store, const char *key, int64_t number)
{
	store->last_number = MAX(store->last_number, number);
	return number >= -MOST_NUMBER && number <= MOST_NUMBER &&
	       keys_add(&store->keys, key, number) == NO_ROW;
}

static void check_timers(struct store *store)
{
	g_autoptr(sqlite3_stmt) rows = sql_select_timers(store, "true");
	struct roll_call call;
	struct timer_row row;

	if (rows && sqlite3_column_count(rows) != NR_TIMER_COLUMNS + 1)
		store_fail(store, EUCLEAN, "it is damaged: its table has the wrong columns");
	if (store->error)
		return;
	store->has_unchecked_rows &= !store_needs_rebuild(store);
	if (store->has_unchecked_rows) {
		sqlite3_finalize(rows);
		rows = sql_prepare(store, "SELECT key, rowid FROM stored_timers");
	}
	call = roll_call_begin(store);
	while (sql_step(store, rows)) {
		int64_t number = sqlite3_column_int64(rows, sqlite3_column_count(rows) - 1);

		if (!store->has_unchecked_rows) {
			timer_row_read(&row, rows);
			store->is_damaged |= !timer_row_is_sound(&row, &store->found);
		}
		store->is_damaged |= !note_key(store, sql_text(rows, TIMER_KEY), number);
		roll_call_see(&call, store, number);
	}
	store->is_damaged |= !roll_call_end(&call, store);
	store->lacks_rosters = call.has_met_stranger;
	/* A roster that got the same numbers at each start would grow for ever. */
	store->last_number |= GROUP_ROWS - 1;
	keys_commit(&store->keys);
	if (!store_forgive_damage(store))
		return;
	store->is_damaged = true;
	check_unreadable(store);
}

int store_check(struct store *store)
{
	/* First, since a keeper may be at work. */
	int64_t promised = log_promised_commits(store->fd);
	struct stat file;

	if (fstat(store->fd, &file))
		return store_fail_by_errno(store);
	/* SQLite would take a file of one byte or none for a new one, and delete its log. */
	if (file.st_size <= 1) {
		if (file.st_size)
			return store_fail(store, EUCLEAN, "it is damaged: its end is missing");
		doubt_for_damage(store, "it has no bytes");
		return 0;
	}
	sql_run(store, "PRAGMA cell_size_check = ON");
	check_length(store, file.st_size);
	sql_run(store, SET_CACHE);
	if (check_identity(store))
		read_wheel(store);
	if (!store->has_wheel) {
		doubt(store, "it holds no wheel");
		return -store->error;
	}
	/* A save has no commits, and may have been copied over a keeper's file. */
	if (store->commits && store->commits < promised)
		doubt(store, "it lacks changes that were synced, since its log (the file with -wal "
			     "after its name) was removed, cut or damaged");
	check_pages(store, file.st_size);
	check_timers(store);
	/* That finds a column whose name is damaged. */
	if (!store_needs_rebuild(store) && store_prepare_writes(store))
		store->is_damaged = store_forgive_damage(store);
	return -store->error;
}
