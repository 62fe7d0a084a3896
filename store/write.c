// SPDX-License-Identifier: MIT
/* Writing to a store. */
#include "store/log.h"
#include "store/sql.h"

/* A parameter's number is that of its column, from 1. Those after the columns are extra. */
#define EXTRA		(NR_TIMER_COLUMNS + 1)
#define INSERT_TIMER	"INSERT OR FAIL INTO stored_timers (key, state, deadline_ns, due_ns, " \
			"period_ns, data, count, attempt, epoch, on_wall, cron, zone, " \
			"series_due_ns, series_next_ns, series_count, series_flags, receipt, " \
			"extra, error, checksum, payload_checksum, payload, rowid) VALUES " \
			"(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
#define SET_STATE	"SET state = ?2, deadline_ns = ?3, due_ns = ?4, period_ns = ?5, " \
			"data = ?6, count = ?7, attempt = ?8, epoch = ?9, on_wall = ?10, " \
			"cron = ?11, zone = ?12, series_due_ns = ?13, series_next_ns = ?14, " \
			"series_count = ?15, series_flags = ?16, receipt = ?17, " \
			"extra = ?18, error = ?19, checksum = ?20"

static const char *const statement_texts[NR_STATEMENTS] = {
	[PUT_TIMER] = INSERT_TIMER "ON CONFLICT (key) DO UPDATE " SET_STATE
		      ", payload_checksum = ?21, payload = ?22",
	[ADD_TIMER] = INSERT_TIMER "ON CONFLICT (key) DO NOTHING",
	[UPDATE_TIMER] = "UPDATE OR FAIL stored_timers " SET_STATE
			 " WHERE key = ?1 AND NOT (rowid > ?23 AND rowid <= ?24)",
	[DELETE_TIMER] = "DELETE FROM stored_timers WHERE key = ?",
	[PUT_WHEEL] = "UPDATE wheel SET (name, written_ns, clock, instance, tick_ns, slots, max, "
		      "max_bytes, lease_ns, attempts, backoff_ns, backoff_max_ns, uid, gid, mode, "
		      "paused, restored, copying, change, origin_ns, step_ns, epoch, commits, "
		      "rate_used, max_running, rate, rate_ns, history_ns, history_rows, "
		      "history_last, history_state, rate_used_ns, checksum) = "
		      "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
		      "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[ADD_HISTORY] = "REPLACE INTO stored_history (time_ns, key, outcome, attempt, late_ns, "
			"ran_ns, error, checksum, rowid) "
			"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[COUNT_PAGES] = "PRAGMA page_count",
	[BEGIN] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
};

int store_prepare_writes(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		store->statements[i] = sql_prepare(store, statement_texts[i]);
	return -store->error;
}

/* The first commit fills in the wheel's row. */
int store_create_tables(struct store *store)
{
	store->version = SCHEMA_VERSION;
	return sql_run(store, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" SET_CACHE
		       "PRAGMA secure_delete = ON; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;" SCHEMA
		       "INSERT INTO wheel VALUES ('', 0, '', '', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, "
		       "0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, "
		       "NULL, NULL); COMMIT") ?:
	       store_prepare_writes(store);
}

void store_begin(struct store *store)
{
	if (sqlite3_get_autocommit(store->db))
		sql_step(store, store->statements[BEGIN]);
}

/* Returns whether that changed a row. */
static bool run(struct store *store, enum store_statement which, const struct value *values,
		int count)
{
	sqlite3_stmt *statement = store->statements[which];

	if (store->error)
		return false;
	store_begin(store);
	values_bind(statement, values, count);
	sql_step(store, statement);
	sqlite3_clear_bindings(statement);
	return !store->error && sqlite3_changes(store->db);
}

static bool insert(struct store *store, enum store_statement which, const struct timer_row *row)
{
	bool is_new;

	if (store->next_row)
		sqlite3_bind_int64(store->statements[which], EXTRA, store->next_row--);
	sqlite3_set_last_insert_rowid(store->db, 0);
	is_new = run(store, which, row->of, NR_TIMER_COLUMNS) &&
		 sqlite3_last_insert_rowid(store->db);
	store->timers += is_new;
	return is_new;
}

bool store_put(struct store *store, const struct timer_row *row)
{
	return insert(store, PUT_TIMER, row);
}

bool store_add(struct store *store, const struct timer_row *row)
{
	return insert(store, ADD_TIMER, row);
}

void store_update(struct store *store, const struct timer_row *row, int64_t spared_after,
		  int64_t spared_last)
{
	sqlite3_bind_int64(store->statements[UPDATE_TIMER], EXTRA, spared_after);
	sqlite3_bind_int64(store->statements[UPDATE_TIMER], EXTRA + 1, spared_last);
	run(store, UPDATE_TIMER, row->of, TIMER_CHECKSUM + 1);
}

bool store_delete(struct store *store, const char *key)
{
	struct value value = text_value(key);
	bool was_there = run(store, DELETE_TIMER, &value, 1);

	store->timers -= was_there;
	return was_there;
}

void store_add_history(struct store *store, int64_t number,
		       const struct value row[NR_HISTORY_COLUMNS])
{
	sqlite3_bind_int64(store->statements[ADD_HISTORY], NR_HISTORY_COLUMNS + 1, number);
	run(store, ADD_HISTORY, row, NR_HISTORY_COLUMNS);
}

void store_end_epoch(struct store *store, const struct stored_wheel *wheel)
{
	struct timer_row row;
	sqlite3_stmt *rows;

	if (!wheel->step_ns)
		return;
	rows = sql_select_timers(store, "epoch = ? AND (NOT on_wall OR due_ns NOT NULL)");
	sqlite3_bind_int64(rows, 1, wheel->epoch);
	while (sql_step(store, rows)) {
		timer_row_read(&row, rows);
		timer_row_end_epoch(&row, wheel);
		timer_row_seal(&row);
		store_update(store, &row, 0, 0);
	}
	sqlite3_finalize(rows);
}

void store_roll_back(struct store *store)
{
	if (!sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	store->timers = store->timers_committed;
}

/* Amid a copy no sync returns, so those commits promise nothing and are not counted. */
int store_commit(struct store *store, const struct stored_wheel *wheel)
{
	int64_t commits = store->commits + (store->log && (!wheel->copying || !store->commits));
	struct wheel_row row;
	int error;

	wheel_row_make(&row, wheel, commits);
	run(store, PUT_WHEEL, row.of, NR_WHEEL_COLUMNS);
	if (store->log)
		log_prepare_commit(store);
	sql_step(store, store->statements[COMMIT]);
	error = store->error;
	store->error = 0;
	if (error) {
		store_roll_back(store);
		return -error;
	}
	if (commits != store->commits)
		log_promise_commits(store->fd, commits);
	store->commits = commits;
	store->timers_committed = store->timers;
	if (store->log)
		log_note_commit(store);
	return 0;
}
