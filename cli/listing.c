// SPDX-License-Identifier: MIT
#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>

#include "cli/listing.h"
#include "program/messages.h"

/* So many beyond twice the wanted ones are gathered before the latest are dropped. */
#define SPARE_ROWS	1024

#define SET_UP		"PRAGMA cache_size = -8000; PRAGMA temp_store = FILE; " \
			"PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; BEGIN; " \
			"CREATE TABLE found (time, name, job); CREATE TABLE chosen (place)"
/* A walk may give a timer twice. */
#define SOONEST		"SELECT place FROM (SELECT min(rowid) AS place, time, name FROM found " \
			"GROUP BY name) ORDER BY time, name LIMIT ?"
#define IN_ORDER	"SELECT job FROM chosen CROSS JOIN found ON found.rowid = place " \
			"ORDER BY chosen.rowid"

struct listing {
	sqlite3 *db;
	sqlite3_stmt *insert;
	GByteArray *packed;	/* one job */
	size_t most, payload_bytes, rows;
};

/* Returns whether @result is a row. */
static bool check_sql(const struct listing *listing, int result)
{
	if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE)
		fail(EXIT_REFUSED, "cannot sort the timers in the temporary folder: %s; set "
		     "TMPDIR, or list fewer with -n, --prefix or --state",
		     sqlite3_errmsg(listing->db));
	return result == SQLITE_ROW;
}

static sqlite3_stmt *prepare(const struct listing *listing, const char *text)
{
	sqlite3_stmt *statement;

	check_sql(listing, sqlite3_prepare_v2(listing->db, text, -1, &statement, NULL));
	return statement;
}

static void run_on_soonest(const struct listing *listing, const char *text)
{
	sqlite3_stmt *statement = prepare(listing, text);

	sqlite3_bind_int64(statement, 1, (int64_t)MIN(listing->most, INT64_MAX));
	check_sql(listing, sqlite3_step(statement));
	sqlite3_finalize(statement);
}

static size_t series_bytes(const struct timewheel_series *series)
{
	return sizeof(*series) + series->rule_size + 1;
}

/* The job, and then what it points to. Its pointers only say which parts there are. */
static void pack(GByteArray *packed, const struct timewheel_job *job, size_t payload_bytes)
{
	g_byte_array_set_size(packed, 0);
	g_byte_array_append(packed, (const void *)job, sizeof(*job));
	if (job->series)
		g_byte_array_append(packed, (const void *)job->series, series_bytes(job->series));
	g_byte_array_append(packed, (const void *)job->key, strlen(job->key) + 1);
	if (job->error)
		g_byte_array_append(packed, (const void *)job->error, strlen(job->error) + 1);
	if (job->payload)
		g_byte_array_append(packed, job->payload, MIN(job->payload_size, payload_bytes));
}

static const struct timewheel_job *unpack(GByteArray *packed)
{
	struct timewheel_job *job = (void *)packed->data;
	const char *at = (const char *)(job + 1);

	if (job->series) {
		job->series = (const void *)at;
		job->cron = (const char *)(job->series + 1);
		job->zone = job->cron + MIN(strlen(job->cron) + 1, job->series->rule_size);
		at += series_bytes(job->series);
	}
	job->key = at;
	at += strlen(at) + 1;
	if (job->error) {
		job->error = at;
		at += strlen(at) + 1;
	}
	if (job->payload)
		job->payload = at;
	return job;
}

static void gather(const struct timewheel_job *job, void *context)
{
	struct listing *listing = context;
	sqlite3_stmt *insert = listing->insert;

	pack(listing->packed, job, listing->payload_bytes);
	sqlite3_bind_int64(insert, 1,
			   job->state == TIMEWHEEL_STATE_PENDING ? job->due_ns : job->deadline_ns);
	/* Numbers sort before text. Those of SQLite are signed, so ids are shifted to fit. */
	if (job->has_id)
		sqlite3_bind_int64(insert, 2, (int64_t)(job->id + INT64_MIN));
	else
		sqlite3_bind_text(insert, 2, job->key, -1, SQLITE_STATIC);
	sqlite3_bind_blob(insert, 3, listing->packed->data, (int)listing->packed->len,
			  SQLITE_STATIC);
	check_sql(listing, sqlite3_step(insert));
	sqlite3_reset(insert);
	if (++listing->rows > SPARE_ROWS && (listing->rows - SPARE_ROWS) / 2 > listing->most) {
		run_on_soonest(listing, "DELETE FROM found WHERE rowid NOT IN (" SOONEST ")");
		listing->rows = listing->most;
	}
}

struct listing *make_listing(struct timewheel *wheel, const struct timewheel_selection *selection,
			     size_t most, size_t payload_bytes)
{
	struct listing *listing = g_new(struct listing, 1);

	*listing = (struct listing){
		.packed = g_byte_array_new(), .most = most, .payload_bytes = payload_bytes
	};
	check_sql(listing, sqlite3_open("", &listing->db));
	check_sql(listing, sqlite3_exec(listing->db, SET_UP, NULL, NULL, NULL));
	listing->insert = prepare(listing, "INSERT INTO found VALUES (?, ?, ?)");
	walk_jobs(wheel, selection, 0, gather, listing);
	sqlite3_finalize(listing->insert);
	run_on_soonest(listing, "INSERT INTO chosen " SOONEST);
	return listing;
}

void read_listing(struct listing *listing, job_fn *function, void *context)
{
	sqlite3_stmt *rows = prepare(listing, IN_ORDER);

	while (check_sql(listing, sqlite3_step(rows))) {
		const void *bytes = sqlite3_column_blob(rows, 0);

		g_byte_array_set_size(listing->packed, 0);
		g_byte_array_append(listing->packed, bytes, sqlite3_column_bytes(rows, 0));
		function(unpack(listing->packed), context);
	}
	sqlite3_finalize(rows);
}

void free_listing(struct listing *listing)
{
	sqlite3_close(listing->db);
	g_byte_array_unref(listing->packed);
	g_free(listing);
}
