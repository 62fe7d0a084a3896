// SPDX-License-Identifier: MIT
#include "store/bulk.h"
#include "store/sql.h"

#define MOST_ROWS	32
#define CHUNK_BYTES	16384

void bulk_prepare(struct store *store, struct bulk *bulk, const char *insert, int columns)
{
	g_autoptr(GString) text = g_string_new(insert);

	g_string_append(text, " SELECT * FROM (VALUES (?");
	for (int i = 1; i < MOST_ROWS * columns; i++)
		g_string_append(text, i % columns ? ", ?" : "), (?");
	/* The sum keeps SQLite from planning the statement anew for each limit. */
	g_string_append(text, ")) LIMIT ? + 0");
	*bulk = (struct bulk){
		sql_prepare(store, text->str), columns, 0, g_string_chunk_new(CHUNK_BYTES)
	};
}

void bulk_add(struct store *store, struct bulk *bulk, const struct value *row)
{
	for (int i = 0; i < bulk->columns; i++) {
		struct value value = row[i];

		if (value.bytes)
			value.bytes = g_string_chunk_insert_len(bulk->bytes, value.bytes,
								value.number);
		value_bind(bulk->statement, bulk->rows * bulk->columns + i + 1, &value);
	}
	if (++bulk->rows == MOST_ROWS)
		bulk_write(store, bulk);
}

void bulk_write(struct store *store, struct bulk *bulk)
{
	if (!bulk->rows)
		return;
	sqlite3_bind_int(bulk->statement, MOST_ROWS * bulk->columns + 1, bulk->rows);
	sql_step(store, bulk->statement);
	bulk_forget(bulk);
}
