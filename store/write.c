// SPDX-License-Identifier: MIT
/* Writing to a store. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/vocabulary.h"
#include "store/schema.h"
#include "store/sql.h"

#define TIMER_STATE	"state = ?2, deadline_ns = ?3, due_ns = ?4, period_ns = ?5, data = ?6, " \
			"count = ?7, attempt = ?8, on_wall = ?11, cron = ?12, zone = ?13, " \
			"series_due_ns = ?14, series_next_ns = ?15, series_count = ?16, " \
			"series_flags = ?17"

static const char *const statement_texts[NR_STATEMENTS] = {
	[PUT_TIMER] = "INSERT OR FAIL INTO stored_timers (key, state, deadline_ns, due_ns, "
		      "period_ns, data, count, attempt, copy, payload, on_wall, cron, zone, "
		      "series_due_ns, series_next_ns, series_count, series_flags, rowid) VALUES "
		      "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, "
		      "?17, ?18) "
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

int store_prepare_writes(struct store *store)
{
	for (int i = 0; i < NR_STATEMENTS; i++)
		store->statements[i] = sql_prepare(store, statement_texts[i]);
	return -store->error;
}

int store_create_tables(struct store *store)
{
	return sql_run(store, "BEGIN;" SCHEMA "COMMIT") ?: store_prepare_writes(store);
}

int store_create_scratch_tables(struct store *store)
{
	return sql_run(store, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" SET_CACHE) ?:
	       store_create_tables(store);
}

static sqlite3_stmt *for_writing(struct store *store, enum store_statement which)
{
	if (sqlite3_get_autocommit(store->db))
		sql_step(store, store->statements[BEGIN]);
	return store->statements[which];
}

static const char *state_of(const struct timewheel_job *job)
{
	if (job->state == TIMEWHEEL_STATE_DEAD)
		return "dead";
	return job->state == TIMEWHEEL_STATE_LEASED ? "leased" : "pending";
}

static void bind_series(sqlite3_stmt *statement, const struct timewheel_series *series)
{
	const char *rule = ((const struct series_and_rule *)series)->rule;
	int size = (int)series->rule_size, cron_size = (int)strlen(rule);
	int zone_size = MAX(size - cron_size - 1, 0);

	sqlite3_bind_text(statement, 12, rule, zone_size ? cron_size : size, SQLITE_STATIC);
	sqlite3_bind_text(statement, 13, rule + size - zone_size, zone_size, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 14, series->due_ns);
	sqlite3_bind_int64(statement, 15, series->next_ns);
	sqlite3_bind_int64(statement, 16, (int64_t)series->count);
	sqlite3_bind_int64(statement, 17, series->flags);
}

static void write_timer(struct store *store, sqlite3_stmt *statement, int64_t origin, int64_t copy,
			const struct timewheel_job *job)
{
	bool on_wall = job->flags & TIMEWHEEL_RECORD_WALL;
	bool due_on_wall = on_wall && !job->count && job->state != TIMEWHEEL_STATE_DEAD;

	sqlite3_bind_text(statement, 1, job->key, -1, SQLITE_STATIC);
	sqlite3_bind_text(statement, 2, state_of(job), -1, SQLITE_STATIC);
	sqlite3_bind_int64(statement, 3, job->deadline_ns + (on_wall ? 0 : origin));
	if (job->due_ns == job->deadline_ns && on_wall == due_on_wall)
		sqlite3_bind_null(statement, 4);
	else
		sqlite3_bind_int64(statement, 4, job->due_ns + (due_on_wall ? 0 : origin));
	sqlite3_bind_int64(statement, 5, (int64_t)job->period_ns);
	sqlite3_bind_int64(statement, 6, (int64_t)job->data);
	sqlite3_bind_int64(statement, 7, (int64_t)job->count);
	sqlite3_bind_int64(statement, 8, job->attempt);
	sqlite3_bind_int64(statement, 9, copy);
	sqlite3_bind_int64(statement, 11, on_wall);
	if (job->series)
		bind_series(statement, job->series);
	sql_step(store, statement);
	if (job->series)
		sqlite3_clear_bindings(statement);
}

void store_put(struct store *store, const struct stored_wheel *wheel,
	       const struct timewheel_job *job)
{
	sqlite3_stmt *put = for_writing(store, PUT_TIMER);

	sqlite3_bind_blob(put, 10, job->payload, (int)job->payload_size, SQLITE_STATIC);
	if (store->next_row)
		sqlite3_bind_int64(put, 18, store->next_row--);
	write_timer(store, put, wheel->origin_ns, wheel->copy, job);
}

/* A row that the running copy has not reached may be of an earlier timer with that key. */
void store_update(struct store *store, const struct stored_wheel *wheel,
		  const struct timewheel_job *job)
{
	write_timer(store, for_writing(store, UPDATE_TIMER), wheel->origin_ns,
		    wheel->copying ? wheel->copy : 0, job);
}

bool store_delete(struct store *store, const char *key)
{
	sqlite3_stmt *delete = for_writing(store, DELETE_TIMER);

	sqlite3_bind_text(delete, 1, key, -1, SQLITE_STATIC);
	sql_step(store, delete);
	return sqlite3_changes(store->db);
}

bool store_sweep(struct store *store, const struct stored_wheel *wheel, int64_t *row)
{
	sqlite3_stmt *sweep = for_writing(store, SWEEP);
	int64_t before = *row;

	sqlite3_bind_int64(sweep, 1, *row);
	sqlite3_bind_int64(sweep, 2, wheel->copy);
	while (sql_step(store, sweep))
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
	sqlite3_bind_int64(put, 2, timewheel_now(TIMEWHEEL_CLOCK_REALTIME));
	sqlite3_bind_text(put, 3, tw_name_of_clock(settings->clock), -1, SQLITE_STATIC);
	sqlite3_bind_text(put, 4, instance, -1, SQLITE_STATIC);
	for (int i = 0; i < (int)G_N_ELEMENTS(numbers); i++)
		sqlite3_bind_int64(put, 5 + i, (int64_t)numbers[i]);
	sql_step(store, put);
}

int store_commit(struct store *store, const struct stored_wheel *wheel)
{
	int error;

	put_wheel(store, wheel);
	sql_step(store, store->statements[COMMIT]);
	if (!sqlite3_get_autocommit(store->db))
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	error = store->error;
	store->error = 0;
	return -error;
}
