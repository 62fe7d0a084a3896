// SPDX-License-Identifier: MIT
/* Answering TW_FRAME_HISTORY. The keeper commits nothing meanwhile, so each answer is brief. */
#include <errno.h>

#include "store/history.h"
#include "store/sql.h"

#define MOST_SUMMARIES	1024
#define MOST_SPANS	32

#define SELECT_ROWS	"SELECT * FROM stored_history WHERE rowid >= ?1 AND rowid <= ?2 " \
			"AND time_ns >= ?3 AND (?4 IS NULL OR key IS NULL OR key = ?4) " \
			"ORDER BY rowid "

struct search {
	struct store *store;
	struct tw_history_query query;
	const char *key;	/* or NULL */
	bool backwards;
	int64_t low, high;	/* the rows that are left to look at */
	struct sqlite3_stmt *rows;
	char *records;
	struct tw_reply reply;
};

/* Returns whether it had room. */
static bool put_record(struct search *search, struct tw_history_record record, const char *key,
		       const char *error)
{
	char *at = search->records + search->reply.size;
	size_t bytes;

	record.key_size = strnlen(key, TIMEWHEEL_KEY_MAX);
	record.error_size = strnlen(error, TIMEWHEEL_ERROR_MAX);
	bytes = tw_history_record_bytes(&record);
	if (search->reply.result == search->query.most ||
	    search->reply.size + bytes > search->query.room)
		return false;
	at = mempcpy(memset(at, 0, bytes), &record, sizeof(record));
	memcpy((char *)mempcpy(at, key, record.key_size) + 1, error, record.error_size);
	search->reply.size += bytes;
	search->reply.result++;
	return true;
}

static bool put_gap(struct search *search, int64_t time_ns)
{
	return put_record(search, (struct tw_history_record){
		time_ns, { TIMEWHEEL_HISTORY_GAP, 0, -1, -1 }
	}, "", "");
}

static int64_t known(const struct value *value)
{
	return value->type ? value->number : -1;
}

/* A row that is damaged is as good as missing. */
static bool put_row(struct search *search)
{
	struct value row[NR_HISTORY_COLUMNS];
	uint32_t outcome;

	values_read(search->rows, row, NR_HISTORY_COLUMNS);
	outcome = tw_outcome_named(text_in(&row[HISTORY_OUTCOME]));
	if (!outcome || !values_fit(row, HISTORY_CHECKSUM, &row[HISTORY_CHECKSUM]))
		return put_gap(search, row[HISTORY_TIME].number);
	return put_record(search, (struct tw_history_record){
		row[HISTORY_TIME].number,
		{ outcome, row[HISTORY_ATTEMPT].number, known(&row[HISTORY_LATE]),
		  known(&row[HISTORY_RAN]) },
	}, text_in(&row[HISTORY_KEY]), text_in(&row[HISTORY_ERROR]));
}

/* Every row up to @number has been dealt with, in the search's direction. */
static void pass(struct search *search, int64_t number)
{
	search->reply.cursor = number;
	if (search->backwards)
		search->high = number - 1;
	else
		search->low = number + 1;
}

/* Returns whether it had room for all that it found. */
static bool search_rows(struct search *search, int64_t low, int64_t high)
{
	sqlite3_bind_int64(search->rows, 1, low);
	sqlite3_bind_int64(search->rows, 2, high);
	while (sql_step(search->store, search->rows)) {
		if (!put_row(search))
			return false;
		pass(search, sqlite3_column_int64(search->rows, NR_HISTORY_COLUMNS));
		if (search->reply.result == search->query.most)
			return false;
	}
	return true;
}

static void search_spans(struct search *search)
{
	g_autoptr(sqlite3_stmt) summaries = span_prepare_summaries(search->store);
	int summaries_left = MOST_SUMMARIES, spans_left = MOST_SPANS;

	while (search->low <= search->high && summaries_left-- && spans_left) {
		int64_t span = (search->backwards ? search->high : search->low) / SPAN_ROWS;
		int64_t low = MAX(search->low, span * SPAN_ROWS);
		int64_t high = MIN(search->high, (span + 1) * SPAN_ROWS - 1);

		if (span_may_have(search->store, summaries, span, search->key,
				  search->query.since_ns)) {
			spans_left--;
			if (!search_rows(search, low, high))
				return;
		}
		pass(search, search->backwards ? low : high);
	}
}

static void find_range(struct search *search, const struct stored_wheel *wheel)
{
	struct history_floor floor = history_floor_of(wheel);
	int64_t first = sql_number(search->store, "SELECT min(rowid) FROM stored_history");
	/* A cursor that is ahead is from a database that this one has replaced. */
	bool is_foreign = search->query.cursor > (uint64_t)wheel->history_last;
	int64_t cursor = is_foreign ? 0 : (int64_t)search->query.cursor;

	search->query.since_ns = MAX(search->query.since_ns, floor.time_ns);
	search->low = MAX(first ?: wheel->history_last + 1, floor.number + 1);
	search->high = wheel->history_last;
	search->reply.cursor = cursor;
	if (search->backwards) {
		search->high = cursor ? cursor - 1 : search->high;
		return;
	}
	/* What the reader had yet to see is gone. */
	if ((is_foreign || (cursor && cursor + 1 < search->low)) &&
	    put_gap(search, timewheel_now(TIMEWHEEL_CLOCK_REALTIME)))
		pass(search, search->low - 1);
	search->low = MAX(search->low, cursor + 1);
}

static int read_question(struct search *search, const struct tw_question *question)
{
	struct tw_history_query *query = &search->query;

	if (!(question->asker & TIMEWHEEL_ASKER_READS))
		return -EBADF;
	if (question->frame.kind != TW_FRAME_HISTORY || question->frame.size < sizeof(*query))
		return -EINVAL;
	memcpy(query, question->body, sizeof(*query));
	if (query->key_size > TIMEWHEEL_KEY_MAX || !query->most || query->most > INT32_MAX ||
	    question->frame.size != sizeof(*query) + tw_padded(query->key_size))
		return -EINVAL;
	query->room = MIN(query->room, TW_BODY_BYTES);
	search->backwards = query->flags & TIMEWHEEL_HISTORY_NEWEST_FIRST;
	return 0;
}

struct tw_reply history_search(struct store *store, const struct stored_wheel *wheel,
			       const struct tw_question *question, void *records)
{
	struct search search = { store, .records = records };
	int err = read_question(&search, question);
	g_autofree char *key = NULL;

	if (err)
		return (struct tw_reply){ .result = err };
	if (search.query.key_size)
		key = g_strndup(question->body + sizeof(search.query), search.query.key_size);
	search.key = key;
	find_range(&search, wheel);
	search.rows = sql_prepare(store, search.backwards ? SELECT_ROWS "DESC" : SELECT_ROWS "ASC");
	sqlite3_bind_int64(search.rows, 3, search.query.since_ns);
	sqlite3_bind_text(search.rows, 4, key, -1, SQLITE_STATIC);
	search_spans(&search);
	sqlite3_finalize(search.rows);
	search.reply.needed = search.low <= search.high;
	/* The next commit finds out whether the file is at fault. */
	err = store->error;
	store->error = 0;
	return err ? (struct tw_reply){ .result = -EIO } : search.reply;
}
