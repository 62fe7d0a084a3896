// SPDX-License-Identifier: MIT
/*
 * A span's summary has its latest time and a Bloom filter of its keys, in which a gap is the
 * empty key. The hash is part of the file's format. A summary may be missing or damaged.
 */
#include <zlib.h>

#include "store/history.h"
#include "store/sql.h"

/* With 16 bits a row, one span in 200 is searched in vain. */
#define FILTER_BITS	(16 * SPAN_ROWS)
#define BITS_PER_KEY	3

#define SELECT_KEYS	"SELECT time_ns, key FROM stored_history WHERE rowid >= ? AND rowid < ?"
#define PUT_SUMMARY	"REPLACE INTO history_spans (latest_ns, keys, checksum, rowid) " \
			"VALUES (?, ?, ?, ?)"

enum { LATEST, KEYS, CHECKSUM, NR_COLUMNS };

static uint64_t hash_of(const char *key)
{
	return crc32_z(1, (const void *)key, strlen(key)) * 0x9e3779b97f4a7c15ULL;
}

static unsigned int bit_of(uint64_t hash, int which)
{
	return (hash >> (48 - 16 * which)) % FILTER_BITS;
}

static void add_key(unsigned char *filter, const char *key)
{
	uint64_t hash = hash_of(key);

	for (int i = 0; i < BITS_PER_KEY; i++)
		filter[bit_of(hash, i) / 8] |= 1 << bit_of(hash, i) % 8;
}

static bool may_have_key(const char *filter, const char *key)
{
	uint64_t hash = hash_of(key);

	for (int i = 0; i < BITS_PER_KEY; i++)
		if (!(filter[bit_of(hash, i) / 8] & 1 << bit_of(hash, i) % 8))
			return false;
	return true;
}

void span_sum_up(struct store *store, int64_t span)
{
	g_autoptr(sqlite3_stmt) rows = sql_prepare(store, SELECT_KEYS);
	g_autoptr(sqlite3_stmt) insert = sql_prepare(store, PUT_SUMMARY);
	unsigned char filter[FILTER_BITS / 8] = {};
	struct value summary[NR_COLUMNS + 1] = {
		number_value(0), bytes_value(SQLITE_BLOB, filter, sizeof(filter)),
		[NR_COLUMNS] = number_value(span),
	};

	sqlite3_bind_int64(rows, 1, span * SPAN_ROWS);
	sqlite3_bind_int64(rows, 2, (span + 1) * SPAN_ROWS);
	while (sql_step(store, rows)) {
		int64_t time_ns = sqlite3_column_int64(rows, 0);

		summary[LATEST].number = MAX(summary[LATEST].number, time_ns);
		add_key(filter, sql_text(rows, 1));
	}
	summary[CHECKSUM] = values_checksum(summary, CHECKSUM);
	values_bind(insert, summary, NR_COLUMNS + 1);
	sql_step(store, insert);
}

sqlite3_stmt *span_prepare_summaries(struct store *store)
{
	return sql_prepare(store, "SELECT latest_ns, keys, checksum FROM history_spans "
				  "WHERE rowid = ?");
}

bool span_may_have(struct store *store, sqlite3_stmt *summaries, int64_t span, const char *key,
		   int64_t since_ns)
{
	struct value summary[NR_COLUMNS];
	const char *filter;

	sqlite3_reset(summaries);
	sqlite3_bind_int64(summaries, 1, span);
	if (!sql_step(store, summaries))
		return true;
	values_read(summaries, summary, NR_COLUMNS);
	filter = summary[KEYS].bytes;
	if (!filter || summary[KEYS].number != FILTER_BITS / 8 ||
	    !values_fit(summary, CHECKSUM, &summary[CHECKSUM]))
		return true;
	return summary[LATEST].number >= since_ns &&
	       (!key || may_have_key(filter, key) || may_have_key(filter, ""));
}
