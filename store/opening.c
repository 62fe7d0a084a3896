// SPDX-License-Identifier: MIT
/* Locking a keeper's database, checking that it is sound, and opening it for writes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/formats/times.h"
#include "store/late_files.h"
#include "store/schema.h"
#include "store/store.h"
#include "program/messages.h"
#include "engine/settings.h"

#define BUSY_MS		2000
/* Sorting may take as much again. */
#define CACHE_KIB	"20000"
#define LOG_BYTES	"8388608"
/* The kernel cuts longer advice short. */
#define READ_AHEAD_BYTES (128 << 10)

static noreturn void refuse(const struct store *store, const char *why)
{
	fail(EXIT_BAD_INPUT, "%s %s. It was left as it is; put a backup in its place, or move it "
	     "away to begin a new one", store->path, why);
}

/* While starting. A fault of the file is a refusal, and any other may pass. */
static void expect(const struct store *store, int result)
{
	if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
		return;
	if (result == SQLITE_NOTADB)
		refuse(store, "is no SQLite database");
	if (result == SQLITE_CORRUPT || result == SQLITE_ERROR || result == SQLITE_TOOBIG)
		refuse(store, g_strconcat("is damaged: ", sqlite3_errmsg(store->db), NULL));
	fail(EXIT_REFUSED, "cannot use %s: %s", store->path, sqlite3_errmsg(store->db));
}

/* Leaves the statement at its first row, or returns NULL if it has none. */
static sqlite3_stmt *ask(const struct store *store, const char *query)
{
	sqlite3_stmt *statement;
	int result;

	expect(store, sqlite3_prepare_v2(store->db, query, -1, &statement, NULL));
	result = sqlite3_step(statement);
	expect(store, result);
	if (result == SQLITE_ROW)
		return statement;
	sqlite3_finalize(statement);
	return NULL;
}

static int64_t ask_number(const struct store *store, const char *query)
{
	sqlite3_stmt *statement = ask(store, query);
	int64_t number = sqlite3_column_int64(statement, 0);

	sqlite3_finalize(statement);
	return number;
}

/* The prefix keeps SQLite from taking a name such as ":memory:" for anything but a file's. */
static void connect(struct store *store, int flags)
{
	g_autofree char *path = g_strconcat(*store->path == '/' ? "" : "./", store->path, NULL);

	expect(store, sqlite3_open_v2(path, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL));
	sqlite3_busy_timeout(store->db, BUSY_MS);
	sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, 2 * TIMEWHEEL_PAYLOAD_MAX);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
}

static void prepare_all(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		expect(store, sqlite3_prepare_v2(store->db, store_statement_texts[i], -1,
						 &store->statements[i], NULL));
}

static void disconnect(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		sqlite3_finalize(g_steal_pointer(&store->statements[i]));
	sqlite3_close(g_steal_pointer(&store->db));
}

/* Closing any descriptor of the file would drop SQLite's locks, so this one stays open. */
static bool lock_file(struct store *store, int flags)
{
	struct stat file;

	store->lock_fd = open(store->path, O_RDWR | O_CLOEXEC | O_NOCTTY | flags, 0600);
	if (store->lock_fd < 0 && errno == ENOENT && !flags)
		return false;
	if (store->lock_fd < 0 || fstat(store->lock_fd, &file))
		fail(EXIT_REFUSED, "cannot open %s: %s", store->path, strerror(errno));
	if (!S_ISREG(file.st_mode))
		refuse(store, "is no ordinary file");
	if (flock(store->lock_fd, LOCK_EX | LOCK_NB))
		fail(EXIT_REFUSED, "cannot lock %s: %s", store->path,
		     errno == EWOULDBLOCK ? "another keeper has it" : strerror(errno));
	return true;
}

/*
 * SQLite would read a clipped page as zeros, and take a file of one byte or none
 * for a new one, whose log it deletes. Only a log can make up for half a page.
 */
static void check_length(const struct store *store)
{
	g_autofree char *log_path = g_strconcat(store->path, "-wal", NULL);
	struct stat file, log;
	bool has_log = stat(log_path, &log) == 0 && log.st_size;

	if (fstat(store->lock_fd, &file))
		fail(EXIT_REFUSED, "cannot open %s: %s", store->path, strerror(errno));
	/* This one makes SQLite read the header, and so say if it is no database at all. */
	if (!has_log)
		ask_number(store, "PRAGMA schema_version");
	if (has_log ? file.st_size <= 1 : file.st_size % ask_number(store, "PRAGMA page_size"))
		refuse(store, "is damaged: its end is missing");
}

/* The check visits pages in the order of their keys, and would wait for the disk at each. */
static void read_ahead(const struct store *store)
{
	struct stat file;

	if (fstat(store->lock_fd, &file))
		return;
	for (off_t at = 0; at < file.st_size; at += READ_AHEAD_BYTES)
		posix_fadvise(store->lock_fd, at, READ_AHEAD_BYTES, POSIX_FADV_WILLNEED);
}

static void check_pages(const struct store *store)
{
	sqlite3_stmt *check = ask(store, "PRAGMA quick_check(1)");
	const char *verdict = (const char *)sqlite3_column_text(check, 0);

	if (strcmp(verdict, "ok") != 0)
		refuse(store, g_strconcat("is damaged: ", strrchr(verdict, '\n') ?
					  strrchr(verdict, '\n') + 1 : verdict, NULL));
	sqlite3_finalize(check);
}

/* No sum of two stored times can then overflow. */
static bool is_sound_offset(int64_t ns)
{
	return ns > -(int64_t)TIMEWHEEL_HORIZON_NS * 2 && ns < (int64_t)TIMEWHEEL_HORIZON_NS * 2;
}

static bool read_wheel(const struct store *store, struct stored_wheel *wheel)
{
	sqlite3_stmt *row = ask(store, "SELECT " WHEEL_COLUMNS " FROM wheel");
	struct timewheel_settings *settings = &wheel->plan.settings;
	int column = 2;

	if (!row)
		return false;
	wheel->instance = g_ascii_strtoull((const char *)sqlite3_column_text(row, 1), NULL, 16);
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
	if (!parse_clock((const char *)sqlite3_column_text(row, 0), &settings->clock) ||
	    tw_settings_complete(settings) || wheel->plan.mode > 0777 ||
	    !is_sound_offset(wheel->origin_ns) || !is_sound_offset(wheel->step_ns))
		refuse(store, "is damaged: the wheel's settings are out of range");
	sqlite3_finalize(row);
	return true;
}

/* Returns whether it has a wheel. */
static bool check_contents(struct store *store, struct stored_wheel *wheel)
{
	int64_t application = ask_number(store, "PRAGMA application_id");
	int64_t version = ask_number(store, "PRAGMA user_version");

	if (!application && !version && !ask_number(store, "SELECT count(*) FROM sqlite_schema"))
		return false;
	if (application != APPLICATION_ID)
		refuse(store, "is another program's database");
	if (version > SCHEMA_VERSION)
		fail(EXIT_BAD_INPUT, "%s is from a newer timewheel, in version %" PRId64 " of the "
		     "format. It was left as it is; upgrade timewheel", store->path, version);
	read_ahead(store);
	check_pages(store);
	prepare_all(store);
	if (read_wheel(store, wheel))
		return true;
	if (ask_number(store, "SELECT count(*) FROM stored_timers"))
		refuse(store, "is damaged: it has timers but no wheel");
	return false;
}

bool store_inspect(struct store *store, const char *path, struct stored_wheel *wheel)
{
	bool has_wheel;

	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	let_sqlite_see_late_files();
	*store = (struct store){ path };
	if (!lock_file(store, 0))
		return false;
	connect(store, SQLITE_OPEN_READONLY);
	check_length(store);
	has_wheel = check_contents(store, wheel);
	disconnect(store);
	return has_wheel;
}

static void run_script(const struct store *store, const char *script)
{
	expect(store, sqlite3_exec(store->db, script, NULL, NULL, NULL));
}

void store_open(struct store *store, bool is_new)
{
	sqlite3_stmt *mode;

	if (store->lock_fd < 0)
		lock_file(store, O_CREAT | O_EXCL);
	connect(store, SQLITE_OPEN_READWRITE);
	/* A journal left by a cut just here could not be read without changing the file. */
	if (is_new)
		run_script(store, "PRAGMA journal_mode = MEMORY");
	mode = ask(store, "PRAGMA journal_mode = WAL");
	if (strcmp((const char *)sqlite3_column_text(mode, 0), "wal") != 0)
		fail(EXIT_REFUSED, "cannot keep a write-ahead log beside %s; use a local disk",
		     store->path);
	sqlite3_finalize(mode);
	run_script(store, "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
		   "PRAGMA cache_size = -" CACHE_KIB "; PRAGMA journal_size_limit = " LOG_BYTES);
	if (is_new)
		run_script(store, "BEGIN;" SCHEMA "COMMIT");
	prepare_all(store);
}

void store_close(struct store *store)
{
	disconnect(store);
	close(store->lock_fd);
}
