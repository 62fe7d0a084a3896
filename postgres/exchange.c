// SPDX-License-Identifier: MIT
#include <string.h>

#include "postgres/exchange.h"
#include "postgres/schema.h"

enum { KEYS, VERSIONS, VERBS, COUNTS, DELAYS, NR_ARRAYS };
enum { KIND, NUMBER, ATTEMPTS, DUE, KEY, PAYLOAD };

#define BINARY	1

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
	g_string_append_printf(array, "%" G_GUINT64_FORMAT, number);
}

static int64_t delay_of(const struct verdict *verdict, const struct request *request)
{
	return is_hold(verdict) ? request->term_ns : MAX(verdict->ready_at - request->sent_at, 0);
}

static void add_arrays(GPtrArray *values, const struct request *request)
{
	GString *arrays[NR_ARRAYS];

	for (int i = 0; i < NR_ARRAYS; i++)
		arrays[i] = g_string_new("{");
	for (guint at = 0; at < request->verdicts->len; at++) {
		const struct verdict *verdict = request->verdicts->pdata[at];

		for (int i = 0; at && i < NR_ARRAYS; i++)
			g_string_append_c(arrays[i], ',');
		append_quoted(arrays[KEYS], verdict->key);
		append_number(arrays[VERSIONS], verdict->version);
		g_string_append_c(arrays[VERBS], verdict->verb);
		append_number(arrays[COUNTS], MIN(verdict->attempts, INT32_MAX));
		append_number(arrays[DELAYS], delay_of(verdict, request) / MICROSECOND);
	}
	for (int i = 0; i < NR_ARRAYS; i++)
		g_ptr_array_add(values, g_string_free(g_string_append_c(arrays[i], '}'), false));
}

static void add_number(GPtrArray *values, int64_t number)
{
	g_ptr_array_add(values, g_strdup_printf("%" G_GINT64_FORMAT, number));
}

bool send_request(struct request *request, struct pg_conn *connection)
{
	static const char sql[] = "SELECT * FROM timewheel.exchange"
				  "($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
	GPtrArray *values = g_ptr_array_new_with_free_func(g_free);
	bool sent;

	request->sent_at = elapsed();
	add_number(values, SCHEMA_VERSION);
	g_ptr_array_add(values, g_strdup(request->queue));
	g_ptr_array_add(values, g_strdup(request->host));
	add_number(values, request->wanted);
	add_number(values, (int64_t)request->first_version);
	add_number(values, request->term_ns / MICROSECOND);
	add_number(values, request->most_attempts);
	add_arrays(values, request);
	sent = PQsendQueryParams(connection, sql, values->len, NULL,
				 (const char *const *)values->pdata, NULL, NULL, BINARY);
	g_ptr_array_unref(values);
	return sent;
}

static int64_t number_at(const PGresult *result, int row, int column)
{
	int64_t number = 0;

	if (PQgetlength(result, row, column) == sizeof(number))
		memcpy(&number, PQgetvalue(result, row, column), sizeof(number));
	return GINT64_FROM_BE(number);
}

static struct row row_at(const PGresult *result, int row)
{
	return (struct row){
		.key = PQgetvalue(result, row, KEY),
		.payload = PQgetvalue(result, row, PAYLOAD),
		.payload_size = PQgetlength(result, row, PAYLOAD),
		.version = number_at(result, row, NUMBER),
		.attempts = MAX(number_at(result, row, ATTEMPTS), 0),
		.due_ns = number_at(result, row, DUE) * MICROSECOND,
	};
}

struct reply read_reply(const PGresult *result, const struct request *request)
{
	struct reply reply = { g_array_new(false, false, sizeof(struct row)), .next_ns = NEVER };

	for (int i = 0; i < PQntuples(result); i++) {
		const char *kind = PQgetvalue(result, i, KIND);
		int64_t number = number_at(result, i, NUMBER);

		if (g_str_equal(kind, "job")) {
			struct row row = row_at(result, i);

			g_array_append_val(reply.rows, row);
		} else if (g_str_equal(kind, "dead")) {
			reply.died++;
		} else if (g_str_equal(kind, "overdue")) {
			reply.overdue = true;
		} else if (g_str_equal(kind, "next")) {
			reply.next_ns = number * MICROSECOND;
		} else if (g_str_equal(kind, "now")) {
			reply.now_ns = number * MICROSECOND;
		} else if (number >= 1 && number <= request->verdicts->len) {
			struct verdict *verdict = request->verdicts->pdata[number - 1];

			verdict->outcome = g_str_equal(kind, "busy") ? ROW_BUSY : ROW_LOST;
		}
	}
	return reply;
}
