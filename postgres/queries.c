// SPDX-License-Identifier: MIT
/* Finding, listing, counting and cancelling the table's jobs, and reading its history. */
#include <errno.h>
#include <string.h>

#include "postgres/cursors.h"
#include "postgres/question.h"

#define ALL_STATES	(TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_DEAD + 1) - \
			 TIMEWHEEL_IN_STATE(TIMEWHEEL_STATE_PENDING))
#define MOST_ROWS	1024
#define MOST_COUNTED	20000

/* Copies the fixed part of a question, which text of @*text_size bytes must follow. */
static int read_head(const struct question *question, void *head, size_t size,
		     const uint32_t *text_size)
{
	if (question->heard->frame.size < size)
		return -EINVAL;
	memcpy(head, question->heard->body, size);
	if (*text_size > TIMEWHEEL_KEY_MAX)
		return -EMSGSIZE;
	return question->heard->frame.size == size + tw_padded(*text_size) ? 0 : -EINVAL;
}

static int put_key(struct question *question, const char *name, size_t at, size_t size)
{
	const char *text = question->heard->body + at;

	put(question->for_table, name, json_object_new_string_len(text, (int)size));
	return g_utf8_validate_len(text, size, NULL) ? 0 : -EINVAL;
}

static int put_selection(const struct desk *desk, struct question *question, uint64_t cursor,
			 uint32_t states)
{
	const char *after = cursors_key(desk->cursors, cursor);

	if (states & ~ALL_STATES)
		return -EINVAL;
	question->reply.cursor = TIMEWHEEL_WALK_END;
	if (cursor == TIMEWHEEL_WALK_END)
		return 0;
	if (!after)
		return -ESTALE;
	put_text(question->for_table, "after", after);
	put_number(question->for_table, "states", states);
	return NEEDS_TABLE;
}

static const struct timewheel_fetch *fetch_of(const struct question *question)
{
	return (const void *)question->heard->body;
}

static int ask_fetch(struct desk *desk, struct question *question)
{
	bool finds = question->heard->frame.kind == TW_FRAME_FIND;
	struct timewheel_fetch fetch = {};
	int err = read_head(question, &fetch, sizeof(fetch), &fetch.key_size);
	char digits[TW_ID_TEXT_SIZE];

	if (!may(question, TIMEWHEEL_ASKER_READS))
		return -EBADF;
	err = err ?: put_key(question, finds ? "key" : "prefix", sizeof(fetch), fetch.key_size);
	if (err)
		return err;
	put_text(question->for_table, "kind", finds ? "find" : "walk");
	put_number(question->for_table, "most", CLAMP(fetch.most, 1, MOST_ROWS));
	put_truth(question->for_table, "with_payloads", !(fetch.flags & TIMEWHEEL_SKIP_PAYLOADS));
	if (!finds)
		return put_selection(desk, question, fetch.cursor, fetch.states);
	snprintf(digits, sizeof(digits), "%llu", fetch.id);
	if (!fetch.key_size)
		put_text(question->for_table, "key", digits);
	return NEEDS_TABLE;
}

static void append_text(GByteArray *bytes, const void *text, size_t size)
{
	g_byte_array_append(bytes, text, size);
	g_byte_array_append(bytes, (const void *)"", 1);
}

static void pad(GByteArray *bytes)
{
	static const uint8_t zeros[8];

	g_byte_array_append(bytes, zeros, tw_padded(bytes->len) - bytes->len);
}

/* Returns its bytes. */
static size_t append_series(GByteArray *bytes, const struct row *row)
{
	const char *rule = text_in(row->more, "cron"), *zone = text_in(row->more, "zone") ?: "";
	struct timewheel_series series = {
		row->due_ns, row->due_ns, number_in(row->more, "next_ns"),
		MAX(number_in(row->more, "occurrences"), 1),
		.rule_size = strlen(rule) + 1 + strlen(zone),
	};
	size_t start = bytes->len;

	if (series.rule_size > TIMEWHEEL_RULE_MAX)
		return 0;
	g_byte_array_append(bytes, (const void *)&series, sizeof(series));
	append_text(bytes, rule, strlen(rule));
	append_text(bytes, zone, strlen(zone));
	pad(bytes);
	return bytes->len - start;
}

static struct timewheel_record record_for(const struct row *row, int64_t wall_offset)
{
	const json *more = row->more;
	uint32_t attempts = MAX(number_in(more, "attempts"), 0);
	struct timewheel_record record = {
		.payload_size = MIN(number_in(more, "payload_size"), TIMEWHEEL_PAYLOAD_MAX),
		.state = number_in(more, "state"),
		.attempt = attempts,
		.data = number_in(more, "data"),
		.deadline_ns = row->due_ns - wall_offset,
		.due_ns = row->ready_ns - wall_offset,
		.period_ns = number_in(more, "period_ns"),
		.count = number_in(more, "occurrences") ?: attempts > 0,
		.flags = TIMEWHEEL_RECORD_WALL |
			 (member(more, "cron") ? TIMEWHEEL_RECORD_SERIES : 0) |
			 (member(more, "error") ? TIMEWHEEL_RECORD_FAILED : 0) |
			 (number_in(more, "is_extra") ? TIMEWHEEL_RECORD_EXTRA : 0),
		.error_size = strnlen(text_in(more, "error") ?: "", TIMEWHEEL_ERROR_MAX),
	};

	if (!tw_key_is_id(row->key, (uint64_t *)&record.id))
		record.key_size = strnlen(row->key, TIMEWHEEL_KEY_MAX);
	return record;
}

/* Takes what has been appended since @start back off, if the asker has no room for it. */
static bool fits(struct question *question, size_t start, size_t room)
{
	if (question->body->len <= MIN(room, TW_BODY_BYTES)) {
		question->reply.result++;
		return true;
	}
	question->reply.needed = question->body->len - start;
	question->is_full = true;
	g_byte_array_set_size(question->body, start);
	return false;
}

static void add_record(struct desk *desk, struct question *question, const struct row *row)
{
	struct timewheel_record record = record_for(row, wall_offset_for(desk, question));
	GByteArray *body = question->body;
	size_t start = body->len;

	g_byte_array_set_size(body, start + sizeof(record));
	if (member(row->more, "cron") && fetch_of(question)->flags & TIMEWHEEL_WITH_SERIES)
		record.series_size = append_series(body, row);
	append_text(body, row->key, record.key_size);
	append_text(body, row->payload, row->payload_size);
	pad(body);
	if (record.error_size)
		append_text(body, text_in(row->more, "error"), record.error_size);
	pad(body);
	record.size = body->len - start;
	memcpy(body->data + start, &record, sizeof(record));
	if (fits(question, start, fetch_of(question)->size)) {
		g_free(question->last_key);
		question->last_key = g_strdup(row->key);
	}
}

static int finish_fetch(struct desk *desk, struct question *question, const json *answer)
{
	int count = question->reply.result;
	bool has_all = !count || count >= number_in(answer, "count");

	if (!count && question->is_full)
		return -EMSGSIZE;
	if (question->heard->frame.kind == TW_FRAME_FIND)
		return count ?: -ENOENT;
	question->reply.cursor = cursors_add(desk->cursors, has_all ? text_in(answer, "last") :
								      question->last_key);
	return count;
}

const struct question_kind fetch_kind = { ask_fetch, add_record, finish_fetch };

static int finish_sweep(struct desk *desk, struct question *question, const json *answer)
{
	struct timewheel_sweep step;

	memcpy(&step, question->heard->body, sizeof(step));
	step.count += number_in(answer, "count");
	step.cursor = cursors_add(desk->cursors, text_in(answer, "last"));
	g_byte_array_append(question->body, (const void *)&step, sizeof(step));
	return 0;
}

static int ask_sweep(struct desk *desk, struct question *question)
{
	struct timewheel_sweep step = {};
	int result = read_head(question, &step, sizeof(step), &step.prefix_size) ?:
		     put_key(question, "prefix", sizeof(step), step.prefix_size);

	if (result)
		return result;
	question->changes = !(step.flags & TIMEWHEEL_SWEEP_ONLY_COUNT);
	if (!may(question, question->changes ? TIMEWHEEL_ASKER_WRITES : TIMEWHEEL_ASKER_READS))
		return -EBADF;
	put_text(question->for_table, "kind", question->changes ? "cancel" : "count");
	put_number(question->for_table, "most", MOST_COUNTED);
	result = put_selection(desk, question, step.cursor, step.states);
	if (result == NEEDS_TABLE && question->changes)
		local_withdraw_untaken(desk->local, NULL);
	return result ?: finish_sweep(desk, question, NULL);
}

const struct question_kind sweep_kind = { ask_sweep, NULL, finish_sweep };

static const struct tw_history_query *query_of(const struct question *question)
{
	return (const void *)question->heard->body;
}

static int ask_history(struct desk *desk, struct question *question)
{
	struct tw_history_query query = {};
	int err = read_head(question, &query, sizeof(query), &query.key_size);

	if (!may(question, TIMEWHEEL_ASKER_READS))
		return -EBADF;
	if (!err && query.key_size)
		err = put_key(question, "key", sizeof(query), query.key_size);
	if (err)
		return err;
	put_text(question->for_table, "kind", "history");
	put_number(question->for_table, "most", CLAMP(query.most, 1, MOST_ROWS));
	put_number(question->for_table, "cursor", (int64_t)MIN(query.cursor, INT64_MAX / 2));
	put_number(question->for_table, "since_ns", CLAMP(query.since_ns, 0, INT64_MAX - SECOND));
	put_truth(question->for_table, "backwards", query.flags & TIMEWHEEL_HISTORY_NEWEST_FIRST);
	return NEEDS_TABLE;
}

static int64_t known(const json *entry, const char *name)
{
	return member(entry, name) ? number_in(entry, name) : -1;
}

static void add_entry(struct desk *desk, struct question *question, const struct row *row)
{
	const char *error = text_in(row->more, "error") ?: "";
	struct tw_history_record record = {
		row->due_ns,
		{ tw_outcome_named(text_in(row->more, "outcome") ?: "") ?: TIMEWHEEL_HISTORY_GAP,
		  number_in(row->more, "attempt"), known(row->more, "late_ns"),
		  known(row->more, "ran_ns") },
		strnlen(row->key, TIMEWHEEL_KEY_MAX), strnlen(error, TIMEWHEEL_ERROR_MAX),
	};
	size_t start = question->body->len;

	g_byte_array_append(question->body, (const void *)&record, sizeof(record));
	append_text(question->body, row->key, record.key_size);
	append_text(question->body, error, record.error_size);
	pad(question->body);
	if (fits(question, start, query_of(question)->room))
		question->reply.cursor = number_in(row->more, "number");
	if (question->reply.result >= CLAMP(query_of(question)->most, 1, MOST_ROWS))
		question->is_full = true;
}

static int finish_history(struct desk *desk, struct question *question, const json *answer)
{
	if (!question->reply.result && question->is_full)
		return -EMSGSIZE;
	if (!question->is_full)
		question->reply.cursor = number_in(answer, "cursor");
	question->reply.needed = question->is_full || number_in(answer, "has_more");
	return question->reply.result;
}

const struct question_kind history_kind = { ask_history, add_entry, finish_history };
