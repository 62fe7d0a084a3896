// SPDX-License-Identifier: MIT
/* Checking that a file is a sound store, and reading its table "wheel". */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "lib/vocabulary.h"
#include "store/schema.h"
#include "store/sql.h"

/* The kernel cuts longer advice short. */
#define READ_AHEAD_BYTES (128 << 10)

static int note_damage(struct store *store, const char *how)
{
	return store_fail(store, EUCLEAN, "it is damaged: %s", how);
}

/*
 * SQLite would read a clipped page as zeros, and take a file of one byte or none
 * for a new one, whose log it deletes. Only a log can make up for half a page.
 */
static void check_length(struct store *store, off_t length)
{
	bool has_log = store_has_beside(store, "-wal");

	/* This one makes SQLite read the header, and so say if it is no database at all. */
	if (!has_log)
		sql_number(store, "PRAGMA schema_version");
	if (has_log ? length <= 1 : length % (sql_number(store, "PRAGMA page_size") ?: 1))
		note_damage(store, "its end is missing");
}

static void check_pages(struct store *store, off_t length)
{
	g_autoptr(sqlite3_stmt) check = sql_prepare(store, "PRAGMA quick_check(1)");
	const char *verdict;

	/* It visits pages in the order of their keys, and would wait for the disk at each. */
	for (off_t at = 0; at < length && check; at += READ_AHEAD_BYTES)
		posix_fadvise(store->fd, at, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
	verdict = sql_step(store, check) ? sql_text(check, 0) : "ok";
	if (strcmp(verdict, "ok") != 0)
		note_damage(store, strrchr(verdict, '\n') ? strrchr(verdict, '\n') + 1 : verdict);
}

/* No sum of two stored times can then overflow. */
static bool is_sound_offset(int64_t ns)
{
	return ns > -(int64_t)TIMEWHEEL_HORIZON_NS * 2 && ns < (int64_t)TIMEWHEEL_HORIZON_NS * 2;
}

static bool read_wheel(struct store *store, struct stored_wheel *wheel)
{
	g_autoptr(sqlite3_stmt) row = sql_prepare(store, "SELECT " WHEEL_COLUMNS " FROM wheel");
	struct timewheel_settings *settings = &wheel->plan.settings;
	int column = 2;

	if (!sql_step(store, row))
		return false;
	wheel->instance = g_ascii_strtoull(sql_text(row, 1), NULL, 16);
	settings->tick_ns = sqlite3_column_int64(row, column++);
	settings->slots = sqlite3_column_int64(row, column++);
	settings->max = sqlite3_column_int64(row, column++);
	settings->max_bytes = sqlite3_column_int64(row, column++);
	settings->lease_ns = sqlite3_column_int64(row, column++);
	settings->attempts = sqlite3_column_int64(row, column++);
	settings->backoff_ns = sqlite3_column_int64(row, column++);
	settings->backoff_max_ns = sqlite3_column_int64(row, column++);
	wheel->plan.uid = sqlite3_column_int64(row, column++);
	wheel->plan.gid = sqlite3_column_int64(row, column++);
	wheel->plan.mode = sqlite3_column_int64(row, column++);
	wheel->paused = sqlite3_column_int64(row, column++);
	wheel->restored = sqlite3_column_int64(row, column++);
	wheel->copying = sqlite3_column_int64(row, column++);
	wheel->change = sqlite3_column_int64(row, column++);
	wheel->copy = sqlite3_column_int64(row, column++);
	wheel->origin_ns = sqlite3_column_int64(row, column++);
	wheel->step_ns = sqlite3_column_int64(row, column);
	if (!tw_read_clock_name(sql_text(row, 0), &settings->clock) ||
	    tw_complete_settings(settings) || wheel->plan.mode > 0777 ||
	    !is_sound_offset(wheel->origin_ns) || !is_sound_offset(wheel->step_ns))
		note_damage(store, "the wheel's settings are out of range");
	return true;
}

int store_check(struct store *store, struct stored_wheel *wheel)
{
	int64_t application, version;
	struct stat file;

	if (fstat(store->fd, &file))
		return store_fail_by_errno(store);
	check_length(store, file.st_size);
	application = sql_number(store, "PRAGMA application_id");
	version = sql_number(store, "PRAGMA user_version");
	if (!application && !version && !sql_number(store, "SELECT count(*) FROM sqlite_schema"))
		return -store->error;
	if (application != APPLICATION_ID)
		return store_fail(store, EUCLEAN, "it is another program's database");
	if (version > SCHEMA_VERSION)
		return store_fail(store, EUCLEAN, "it is from a newer timewheel, in version "
				  "%" PRId64 " of the format; upgrade timewheel", version);
	check_pages(store, file.st_size);
	/* That finds any column that is missing. */
	store_prepare_writes(store);
	store->has_wheel = read_wheel(store, wheel);
	if (!store->has_wheel && sql_number(store, "SELECT count(*) FROM stored_timers"))
		note_damage(store, "it has timers but no wheel");
	return -store->error;
}
