// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/clock.h"
#include "cli/formats/times.h"
#include "cli/keeper/feed.h"
#include "cli/keeper/schema.h"
#include "cli/keeper/store.h"
#include "cli/messages.h"
#include "engine/settings.h"
#include "engine/words.h"
#include "lib/series.h"

#define BUSY_MS		2000
/* Sorting may take as much again. */
#define CACHE_KIB	"20000"
#define LOG_BYTES	"8388608"
/* The kernel cuts longer advice short. */
#define READ_AHEAD_BYTES (128 << 10)

#define TIMER_STATE	"state = ?2, deadline_ns = ?3, due_ns = ?4, period_ns = ?5, data = ?6, " \
			"count = ?7, attempt = ?8, on_wall = ?11, cron = ?12, zone = ?13, " \
			"series_due_ns = ?14, series_next_ns = ?15, series_count = ?16, " \
			"series_flags = ?17"
#define WHEEL_COLUMNS	"clock, instance, tick_ns, slots, max, max_bytes, lease_ns, attempts, " \
			"backoff_ns, backoff_max_ns, uid, gid, mode, paused, restored, copying, " \
			"change, copy, origin_ns, step_ns"

static const char *const statement_texts[NR_STATEMENTS] = {
	[PUT_TIMER] = "INSERT OR FAIL INTO stored_timers (key, state, deadline_ns, due_ns, "
		      "period_ns, data, count, attempt, copy, payload, on_wall, cron, zone, "
		      "series_due_ns, series_next_ns, series_count, series_flags) VALUES "
		      "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, "
		      "?17) "
		      "ON CONFLICT (key) DO UPDATE SET " TIMER_STATE ", copy = ?9, payload = ?10",
	[UPDATE_TIMER] = "UPDATE OR FAIL stored_timers SET " TIMER_STATE
			 " WHERE key = ?1 AND copy >= ?9",
	[DELETE_TIMER] = "DELETE FROM stored_timers WHERE key = ?1",
	[SWEEP] = "DELETE FROM stored_timers WHERE rowid IN (SELECT rowid FROM stored_timers "
		  "WHERE rowid > ?1 AND copy < ?2 ORDER BY rowid LIMIT 4096) RETURNING rowid",
	[PUT_WHEEL] = "REPLACE INTO wheel (rowid, name, written_ns, " WHEEL_COLUMNS ") VALUES "
		      "(1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[BEGIN] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
};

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
		expect(store, sqlite3_prepare_v2(store->db, statement_texts[i], -1,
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

static int errno_for(const struct store *store, int result)
{
	static const int known[] = {
		[SQLITE_FULL] = ENOSPC, [SQLITE_BUSY] = EBUSY, [SQLITE_NOMEM] = ENOMEM,
		[SQLITE_CORRUPT] = EUCLEAN,
	};

	if (result < (int)G_N_ELEMENTS(known) && known[result])
		return known[result];
	return sqlite3_system_errno(store->db) ?: EIO;
}

/* Returns whether it gave a row. If not, it is ready to run again. */
static bool step(struct store *store, sqlite3_stmt *statement)
{
	int result = store->error ? SQLITE_DONE : sqlite3_step(statement);

	if (result == SQLITE_ROW)
		return true;
	if (result != SQLITE_DONE) {
		store->error = errno_for(store, result);
		snprintf(store->reason, sizeof(store->reason), "%s (%s)", strerror(store->error),
			 sqlite3_errmsg(store->db));
	}
	sqlite3_reset(statement);
	return false;
}

static sqlite3_stmt *for_writing(struct store *store, enum statement which)
{
	if (sqlite3_get_autocommit(store->db))
		step(store, store->statements[BEGIN]);
	return store->statements[which];
}

static const char *state_of(const struct timewheel_record *timer)
{
	if (timer->state == TIMEWHEEL_STATE_DEAD)
		return "dead";
	return timer->state == TIMEWHEEL_STATE_LEASED ? "leased" : "pending";
}

static void bind_series(sqlite3_stmt *statement, const struct timewheel_series *series)
{
	sqlite3_bind_text(statement, 12, tw_series_rule(series), -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 13, tw_series_zone(series), -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 14, series->due_ns);
	sqlite3_bind_int64(statement, 15, series->next_ns);
	sqlite3_bind_int64(statement, 16, (int64_t)series->count);
	sqlite3_bind_int64(statement, 17, series->flags);
}

static void write_timer(struct store *store, sqlite3_stmt *statement, int64_t origin, int64_t copy,
			const struct timewheel_record *timer)
{
	bool on_wall = timer->flags & TIMEWHEEL_RECORD_WALL;
	bool due_on_wall = on_wall && !timer->count && timer->state != TIMEWHEEL_STATE_DEAD;
	struct key_text room;

	sqlite3_bind_text(statement, 1, key_of(timer, &room), timer->key_size ?: -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 2, state_of(timer), -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 3, timer->deadline_ns + (on_wall ? 0 : origin));
	if (timer->due_ns == timer->deadline_ns && on_wall == due_on_wall)
		sqlite3_bind_null(statement, 4);
	else
		sqlite3_bind_int64(statement, 4, timer->due_ns + (due_on_wall ? 0 : origin));
	sqlite3_bind_int64(statement, 5, (int64_t)timer->period_ns);
	sqlite3_bind_int64(statement, 6, (int64_t)timer->data);
	sqlite3_bind_int64(statement, 7, (int64_t)timer->count);
	sqlite3_bind_int64(statement, 8, timer->attempt);
	sqlite3_bind_int64(statement, 9, copy);
	sqlite3_bind_int64(statement, 11, on_wall);
	if (timer->series_size)
		bind_series(statement, (const void *)(timer + 1));
	step(store, statement);
	if (timer->series_size)
		sqlite3_clear_bindings(statement);
}

void store_put(struct store *store, const struct stored_wheel *wheel,
	       const struct timewheel_record *timer)
{
	sqlite3_stmt *put = for_writing(store, PUT_TIMER);

	sqlite3_bind_blob(put, 10, payload_of(timer), (int)timer->payload_size, SQLITE_STATIC);
	write_timer(store, put, wheel->origin_ns, wheel->copy, timer);
}

/* A row that the running copy has not reached may be of an earlier timer with that key. */
void store_update(struct store *store, const struct stored_wheel *wheel,
		  const struct timewheel_record *timer)
{
	write_timer(store, for_writing(store, UPDATE_TIMER), wheel->origin_ns,
		    wheel->copying ? wheel->copy : 0, timer);
}

bool store_delete(struct store *store, const char *key)
{
	sqlite3_stmt *delete = for_writing(store, DELETE_TIMER);

	sqlite3_bind_text(delete, 1, key, -1, SQLITE_STATIC);
	step(store, delete);
	return sqlite3_changes(store->db);
}

bool store_sweep(struct store *store, const struct stored_wheel *wheel, int64_t *row)
{
	sqlite3_stmt *sweep = for_writing(store, SWEEP);
	int64_t before = *row;

	sqlite3_bind_int64(sweep, 1, *row);
	sqlite3_bind_int64(sweep, 2, wheel->copy);
	while (step(store, sweep))
		*row = MAX(*row, sqlite3_column_int64(sweep, 0));
	return *row != before;
}

static void put_wheel(struct store *store, const struct stored_wheel *wheel)
{
	const struct timewheel_settings *settings = &wheel->plan.settings;
	sqlite3_stmt *put = for_writing(store, PUT_WHEEL);
	const uint64_t numbers[] = {
		settings->tick_ns, settings->slots, settings->max, settings->max_bytes,
		settings->lease_ns, settings->attempts, settings->backoff_ns,
		settings->backoff_max_ns, wheel->plan.uid, wheel->plan.gid, wheel->plan.mode,
		wheel->paused, wheel->restored, wheel->copying, wheel->change, wheel->copy,
		wheel->origin_ns, wheel->step_ns,
	};
	char instance[17];

	snprintf(instance, sizeof(instance), "%016" PRIx64, wheel->instance);
	sqlite3_bind_text(put, 1, wheel->name, -1, SQLITE_STATIC);
	sqlite3_bind_int64(put, 2, wall_clock_now());
	sqlite3_bind_text(put, 3, tw_clock_name(settings->clock), -1, SQLITE_STATIC);
	sqlite3_bind_text(put, 4, instance, -1, SQLITE_STATIC);
	for (int i = 0; i < (int)G_N_ELEMENTS(numbers); i++)
		sqlite3_bind_int64(put, 5 + i, (int64_t)numbers[i]);
	step(store, put);
}

int store_commit(struct store *store, const struct stored_wheel *wheel)
{
	int error;

	put_wheel(store, wheel);
	step(store, store->statements[COMMIT]);
	if (!sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	error = store->error;
	store->error = 0;
	return error;
}

/* SQLite goes on writing to a file that has lost its name. */
bool store_has_moved(struct store *store)
{
	int moved = 0;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}
