// SPDX-License-Identifier: MIT
#include <string.h>

#include "postgres/exchange.h"
#include "postgres/schema.h"

enum { KEYS, VERSIONS, ATTEMPTS, LATES, RANS, NR_ARRAYS };
enum { KIND, NUMBER, DUE, READY, KEY, PAYLOAD, MORE, NR_COLUMNS };

#define BINARY		1
/* PostgreSQL counts microseconds from 2000. The limit is that of timewheel.microseconds(). */
#define EPOCH_US	946684800000000LL
#define LATEST_US	8000000000000000LL

static void free_result(void *result)
{
	PQclear(result);
}

void request_begin(struct request *request)
{
	*request = (struct request){
		.claiming = json_object_new_object(),
		.sent_at = elapsed(),
		.results = g_ptr_array_new_with_free_func(free_result),
	};
}

void request_end(struct request *request)
{
	json_object_put(request->settling);
	json_object_put(request->claiming);
	g_clear_pointer(&request->verdicts, g_ptr_array_unref);
	g_clear_pointer(&request->results, g_ptr_array_unref);
}

static void append_quoted(GString *array, const char *text)
{
	g_string_append_c(array, '"');
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			g_string_append_c(array, '\\');
		g_string_append_c(array, *text);
	}
	g_string_append_c(array, '"');
}

static void append_number(GString *array, uint64_t number)
{
	char digits[24];

	g_string_append_len(array, digits, snprintf(digits, sizeof(digits), "%" G_GUINT64_FORMAT,
						    number));
}

static void append_plain(GString *arrays[NR_ARRAYS], const struct verdict *verdict)
{
	for (int i = 0; i < NR_ARRAYS; i++)
		if (arrays[i]->len > 1)
			g_string_append_c(arrays[i], ',');
	append_quoted(arrays[KEYS], verdict->key);
	append_number(arrays[VERSIONS], verdict->version);
	append_number(arrays[ATTEMPTS], MIN(verdict->attempts, INT32_MAX));
	append_number(arrays[LATES], verdict->late_ns);
	append_number(arrays[RANS], verdict->ran_ns);
}

static int compare_plainness(const void *one, const void *other)
{
	return verdict_is_plain(*(struct verdict *const *)one) -
	       verdict_is_plain(*(struct verdict *const *)other);
}

/* Leaves the verdicts in the order in which the reply counts them. */
static void pack_verdicts(struct request *request, GString *arrays[NR_ARRAYS])
{
	scoped_json others = json_object_new_array();

	g_ptr_array_sort(request->verdicts, compare_plainness);
	for (int i = 0; i < NR_ARRAYS; i++)
		arrays[i] = g_string_new("{");
	for (guint i = 0; i < request->verdicts->len; i++) {
		const struct verdict *verdict = request->verdicts->pdata[i];

		if (verdict_is_plain(verdict))
			append_plain(arrays, verdict);
		else
			json_object_array_add(others, verdict_to_json(verdict, request->sent_at));
	}
	for (int i = 0; i < NR_ARRAYS; i++)
		g_string_append_c(arrays[i], '}');
	if (length_of(others))
		put(request->settling, "verdicts", g_steal_pointer(&others));
}

static bool send_sql(PGconn *connection, const char *sql, int count, const char *const *values)
{
	return PQsendQueryParams(connection, sql, count, NULL, values, NULL, NULL, BINARY);
}

/* Nothing is set for the session, which through a pool may be the application's next. */
static bool send_step(PGconn *connection, const char *step, const char *queue, json *relay,
		      GString *arrays[NR_ARRAYS])
{
	const char *values[3 + NR_ARRAYS] = {
		step, queue, json_object_to_json_string_ext(relay, JSON_C_TO_STRING_PLAIN)
	};

	for (int i = 0; arrays && i < NR_ARRAYS; i++)
		values[3 + i] = arrays[i]->str;
	return send_sql(connection, "BEGIN ISOLATION LEVEL READ COMMITTED", 0, NULL) &&
	       send_sql(connection, "SELECT * FROM timewheel.exchange(" G_STRINGIFY(SCHEMA_VERSION)
			", $1, $2, $3, $4, $5, $6, $7, $8)", G_N_ELEMENTS(values), values) &&
	       send_sql(connection, "COMMIT", 0, NULL);
}

/* Such a commit is reported as a success. Other notices are of no use to us. */
static void hear_notice(void *request, const PGresult *notice)
{
	if (!g_strcmp0(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION), "SyncRepWaitForLSN"))
		((struct request *)request)->is_unreplicated = true;
}

bool request_send(struct request *request, struct pg_conn *connection, const char *queue)
{
	bool sent = PQenterPipelineMode(connection);
	GString *arrays[NR_ARRAYS];

	PQsetNoticeReceiver(connection, hear_notice, request);
	if (request->settling) {
		pack_verdicts(request, arrays);
		sent = sent && send_step(connection, "settle", queue, request->settling, arrays);
		for (int i = 0; i < NR_ARRAYS; i++)
			g_string_free(arrays[i], true);
	}
	put_if(request->claiming, "has_settled", request->settling);
	return sent && send_step(connection, "claim", queue, request->claiming, NULL) &&
	       PQpipelineSync(connection);
}

static bool has_failed(const PGresult *result)
{
	ExecStatusType status = PQresultStatus(result);

	return status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK &&
	       status != PGRES_PIPELINE_SYNC;
}

/* Rows come before their commit, so they count only once the pipeline has ended. */
bool request_collect(struct request *request, struct pg_conn *connection)
{
	while (!PQisBusy(connection)) {
		PGresult *result = PQgetResult(connection);

		if (!result && PQstatus(connection) == CONNECTION_BAD)
			return true;
		if (!result)
			continue;
		g_ptr_array_add(request->results, result);
		if (has_failed(result) || PQresultStatus(result) == PGRES_PIPELINE_SYNC)
			return true;
	}
	return false;
}

char *request_failure(const struct request *request, const struct pg_conn *connection)
{
	const GPtrArray *results = request->results;
	const PGresult *last = results->len ? results->pdata[results->len - 1] : NULL;

	if (request->is_unreplicated)
		return g_strdup("the server has stopped waiting for its standby");
	return PQresultStatus(last) == PGRES_PIPELINE_SYNC ? NULL : reason_for(connection, last);
}

static int64_t number_at(const PGresult *result, int row, int column)
{
	int64_t number = 0;

	if (PQgetlength(result, row, column) == sizeof(number))
		memcpy(&number, PQgetvalue(result, row, column), sizeof(number));
	return GINT64_FROM_BE(number);
}

static int64_t time_at(const PGresult *result, int row, int column)
{
	int64_t microseconds = number_at(result, row, column);

	if (PQgetisnull(result, row, column))
		return 0;
	return (CLAMP(microseconds, -EPOCH_US, LATEST_US - EPOCH_US) + EPOCH_US) * MICROSECOND;
}

static struct row row_at(const PGresult *result, int row)
{
	return (struct row){
		.kind = *PQgetvalue(result, row, KIND),
		.number = MAX(number_at(result, row, NUMBER), 0),
		.due_ns = time_at(result, row, DUE),
		.ready_ns = time_at(result, row, READY),
		.key = PQgetvalue(result, row, KEY),
		.payload = PQgetvalue(result, row, PAYLOAD),
		.payload_size = PQgetlength(result, row, PAYLOAD),
		.more = PQgetisnull(result, row, MORE) ? NULL :
			json_tokener_parse(PQgetvalue(result, row, MORE)),
	};
}

static void add_rows(struct reply *reply, const PGresult *result)
{
	for (int i = 0; PQnfields(result) == NR_COLUMNS && i < PQntuples(result); i++) {
		struct row row = row_at(result, i);

		if (row.kind == ROW_SETTLED)
			reply->settled = row.more;
		else if (row.kind == ROW_SUMMARY)
			reply->summary = row.more;
		else
			g_array_append_val(row.kind == ROW_CLAIMED ? reply->claimed : reply->shown,
					   row);
	}
}

static void note_outcomes(GPtrArray *verdicts, const json *places, int outcome)
{
	for (size_t i = 0; i < length_of(places); i++) {
		int64_t place = json_object_get_int64(json_object_array_get_idx(places, i));

		if (place >= 1 && place <= verdicts->len)
			((struct verdict *)verdicts->pdata[place - 1])->outcome = outcome;
	}
}

static int compare_readiness(const void *one, const void *other)
{
	const struct row *left = one, *right = other;

	return (left->ready_ns > right->ready_ns) - (left->ready_ns < right->ready_ns);
}

static void free_row(void *row)
{
	json_object_put(((struct row *)row)->more);
}

static GArray *new_rows(void)
{
	GArray *rows = g_array_new(false, false, sizeof(struct row));

	g_array_set_clear_func(rows, free_row);
	return rows;
}

struct reply reply_read(const struct request *request)
{
	struct reply reply = { new_rows(), new_rows() };
	const json *unapplied;

	for (guint i = 0; i < request->results->len; i++)
		add_rows(&reply, request->results->pdata[i]);
	g_array_sort(reply.claimed, compare_readiness);
	reply.now_ns = number_in(reply.summary, "now_ns");
	unapplied = member(reply.settled, "unapplied");
	note_outcomes(request->verdicts, member(unapplied, "busy"), ROW_BUSY);
	note_outcomes(request->verdicts, member(unapplied, "lost"), ROW_LOST);
	return reply;
}

void reply_free(struct reply *reply)
{
	g_array_unref(reply->claimed);
	g_array_unref(reply->shown);
	json_object_put(reply->settled);
	json_object_put(reply->summary);
}
