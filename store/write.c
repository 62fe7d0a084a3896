// SPDX-License-Identifier: MIT
/* Writing to a store. */
#include <errno.h>

#include "store/bulk.h"
#include "store/log.h"
#include "store/rosters.h"
#include "store/sql.h"

/* A parameter's number is that of its column, from 1. The row's own number comes after them. */
#define NUMBER		(NR_TIMER_COLUMNS + 1)
#define SET_STATE	"SET state = ?2, deadline_ns = ?3, due_ns = ?4, period_ns = ?5, " \
			"data = ?6, count = ?7, attempt = ?8, epoch = ?9, on_wall = ?10, " \
			"cron = ?11, zone = ?12, series_due_ns = ?13, series_next_ns = ?14, " \
			"series_count = ?15, series_flags = ?16, receipt = ?17, " \
			"extra = ?18, error = ?19"

/* Most rows have NULL in all the others. */
#define USUAL_COLUMNS	"key, state, deadline_ns, period_ns, data, count, attempt, epoch, " \
			"on_wall, checksum, payload_checksum, payload, number"
static const enum timer_column usual_columns[] = {
	TIMER_KEY, TIMER_STATE, TIMER_DEADLINE, TIMER_PERIOD, TIMER_DATA, TIMER_COUNT,
	TIMER_ATTEMPT, TIMER_EPOCH, TIMER_ON_WALL, TIMER_CHECKSUM, TIMER_PAYLOAD_CHECKSUM,
	TIMER_PAYLOAD,
};

#define NR_USUAL_COLUMNS	G_N_ELEMENTS(usual_columns)

static const char *const statement_texts[NR_STATEMENTS] = {
	[ADD_TIMER] = "INSERT OR FAIL INTO stored_timers (" USUAL_COLUMNS ", due_ns, cron, zone, "
		      "series_due_ns, series_next_ns, series_count, series_flags, receipt, extra, "
		      "error) VALUES (?1, ?2, ?3, ?5, ?6, ?7, ?8, ?9, ?10, ?20, ?21, ?22, ?23, "
		      "?4, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19)",
	[REPLACE_TIMER] = "UPDATE OR FAIL stored_timers " SET_STATE
			  ", checksum = ?20, payload_checksum = ?21, payload = ?22 WHERE number = ?23",
	/* A row that was written by hand has no checksums, and must not get only one. */
	[UPDATE_TIMER] = "UPDATE OR FAIL stored_timers " SET_STATE
			 ", checksum = iif(payload_checksum ISNULL, NULL, ?20) WHERE number = ?23",
	[DELETE_TIMERS] = "DELETE FROM stored_timers WHERE number BETWEEN ? AND ?",
	[READ_NAMES] = "SELECT names FROM roster_names WHERE number = ?",
	[APPEND_NAMES] = "INSERT OR FAIL INTO roster_names VALUES (?1, ?2) "
			"ON CONFLICT (number) DO UPDATE SET names = names || ?2",
	[DELETE_NAMES] = "DELETE FROM roster_names WHERE number = ?",
	[READ_MARKS] = "SELECT marks FROM roster_marks WHERE number = ?",
	[WRITE_MARKS] = "INSERT OR FAIL INTO roster_marks VALUES (?1, ?2) "
			"ON CONFLICT (number) DO UPDATE SET marks = ?2",
	[DELETE_MARKS] = "DELETE FROM roster_marks WHERE number = ?",
	[PUT_WHEEL] = "UPDATE wheel SET (name, written_ns, clock, instance, tick_ns, slots, max, "
		      "max_bytes, lease_ns, attempts, backoff_ns, backoff_max_ns, uid, gid, mode, "
		      "paused, restored, copying, change, origin_ns, step_ns, epoch, commits, "
		      "rate_used, max_running, rate, rate_ns, history_ns, history_rows, "
		      "history_last, history_state, rate_used_ns, checksum) = "
		      "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
		      "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	[COUNT_PAGES] = "PRAGMA page_count",
	[BEGIN] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
};

int store_prepare_writes(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		store->statements[i] = sql_prepare(store, statement_texts[i]);
	bulk_prepare(store, &store->pending.timers,
		     "INSERT OR FAIL INTO stored_timers (" USUAL_COLUMNS ")", NR_USUAL_COLUMNS + 1);
	bulk_prepare(store, &store->pending.history, "REPLACE INTO stored_history (time_ns, key, "
		     "outcome, attempt, late_ns, ran_ns, error, checksum, number)",
		     NR_HISTORY_COLUMNS + 1);
	store->pending.roster.names = g_string_new(NULL);
	store->pending.doomed = g_array_new(false, false, sizeof(int64_t));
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

static void run(struct store *store, enum store_statement which, const struct value *values,
		int count)
{
	sqlite3_stmt *statement = store->statements[which];

	store_begin(store);
	values_bind(statement, values, count);
	sql_step(store, statement);
	sqlite3_clear_bindings(statement);
}

static void expect_changes(struct store *store, int64_t rows)
{
	if (sqlite3_changes(store->db) != rows)
		store_fail(store, EUCLEAN, "it is damaged: it has lost a row");
}

static void write_row(struct store *store, enum store_statement which, int64_t number,
		      const struct timer_row *row, int columns)
{
	sqlite3_bind_int64(store->statements[which], NUMBER, number);
	run(store, which, row->of, columns);
	expect_changes(store, 1);
}

static void insert(struct store *store, const struct timer_row *row)
{
	struct value usual[NR_USUAL_COLUMNS + 1] = {
		[NR_USUAL_COLUMNS] = number_value(store->last_number)
	};
	int others = 0;

	for (int i = 0; i < NR_TIMER_COLUMNS; i++)
		others += !!row->of[i].type;
	for (size_t i = 0; i < NR_USUAL_COLUMNS; i++) {
		usual[i] = row->of[usual_columns[i]];
		others -= !!usual[i].type;
	}
	store_begin(store);
	if (!others) {
		bulk_add(store, &store->pending.timers, usual);
		return;
	}
	bulk_write(store, &store->pending.timers);
	write_row(store, ADD_TIMER, store->last_number, row, NR_TIMER_COLUMNS);
}

/* With a damaged key, the row is another timer's. */
static void check_row(struct store *store, int64_t number)
{
	sqlite3_stmt *rows = sql_select_timers(store, "rowid = ?");
	struct timer_row row;

	sqlite3_bind_int64(rows, 1, number);
	if (sql_step(store, rows)) {
		timer_row_read(&row, rows);
		if (!timer_row_is_sound(&row, &store->found))
			store_fail(store, EUCLEAN, "it has a damaged row");
	}
	sqlite3_finalize(rows);
}

/* The rows that have yet to be written are those with the latest numbers. */
static void prepare_to_change(struct store *store, int64_t number)
{
	if (ABS(store->last_number - number) < store->pending.timers.rows)
		bulk_write(store, &store->pending.timers);
	else if (store->has_unchecked_rows)
		check_row(store, number);
}

/* Returns the row that has the key already, if any. */
static int64_t add_if_new(struct store *store, const struct timer_row *row)
{
	int64_t number = store->last_number + (store->counts_down ? -1 : 1);
	int64_t old = keys_add(&store->keys, text_in(&row->of[TIMER_KEY]), number);

	if (old == NO_ROW) {
		store->last_number = number;
		insert(store, row);
		rosters_enter(store, number, text_in(&row->of[TIMER_KEY]));
	}
	return old;
}

bool store_add(struct store *store, const struct timer_row *row)
{
	return !store->error && add_if_new(store, row) == NO_ROW;
}

void store_put(struct store *store, const struct timer_row *row)
{
	int64_t old = store->error ? NO_ROW : add_if_new(store, row);

	if (old == NO_ROW)
		return;
	prepare_to_change(store, old);
	write_row(store, REPLACE_TIMER, old, row, NR_TIMER_COLUMNS);
}

void store_update(struct store *store, const struct timer_row *row, int64_t spared_after,
		  int64_t spared_last)
{
	int64_t number = keys_find(&store->keys, text_in(&row->of[TIMER_KEY]));

	if (store->error || number == NO_ROW || (number > spared_after && number <= spared_last))
		return;
	prepare_to_change(store, number);
	write_row(store, UPDATE_TIMER, number, row, TIMER_CHECKSUM + 1);
}

bool store_delete(struct store *store, const char *key)
{
	int64_t number = store->error ? NO_ROW : keys_remove(&store->keys, key);

	if (number == NO_ROW)
		return false;
	prepare_to_change(store, number);
	g_array_append_val(store->pending.doomed, number);
	return true;
}

static int by_number(const void *one, const void *other)
{
	int64_t a = *(const int64_t *)one, b = *(const int64_t *)other;

	return (a > b) - (a < b);
}

/* Jobs mostly end in the order they came, so one statement takes many. */
static void delete_doomed(struct store *store)
{
	GArray *doomed = store->pending.doomed;
	const int64_t *numbers = (const void *)doomed->data;

	g_array_sort(doomed, by_number);
	for (size_t first = 0, end = 1; first < doomed->len; first = end++) {
		while (end < doomed->len && numbers[end] == numbers[end - 1] + 1)
			end++;
		run(store, DELETE_TIMERS, (struct value[]){
			number_value(numbers[first]), number_value(numbers[end - 1])
		}, 2);
		expect_changes(store, (int64_t)(end - first));
	}
}

/* A row may have been both added and deleted, so its mark is struck last. */
void store_flush(struct store *store)
{
	GArray *doomed = store->pending.doomed;

	if (!doomed)
		return;
	delete_doomed(store);
	bulk_write(store, &store->pending.timers);
	bulk_write(store, &store->pending.history);
	rosters_flush(store);
	rosters_strike(store, (const void *)doomed->data, doomed->len);
	g_array_set_size(doomed, 0);
}

void store_add_history(struct store *store, int64_t number,
		       const struct value row[NR_HISTORY_COLUMNS])
{
	struct value numbered[NR_HISTORY_COLUMNS + 1] = {
		[NR_HISTORY_COLUMNS] = number_value(number)
	};

	if (store->error)
		return;
	store_begin(store);
	bulk_add(store, &store->pending.history,
		 memcpy(numbered, row, NR_HISTORY_COLUMNS * sizeof(*row)));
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
		/* A new checksum would hide the damage. */
		if (store->has_unchecked_rows && !timer_row_is_sound(&row, wheel))
			continue;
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
	keys_roll_back(&store->keys);
	pending_forget(&store->pending);
}

/* Amid a copy no sync returns, so those commits promise nothing and are not counted. */
int store_commit(struct store *store, const struct stored_wheel *wheel)
{
	int64_t commits = store->commits + (store->log && (!wheel->copying || !store->commits));
	struct wheel_row row;
	int error;

	wheel_row_make(&row, wheel, commits);
	store_flush(store);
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
	keys_commit(&store->keys);
	if (store->log)
		log_note_commit(store);
	return 0;
}
