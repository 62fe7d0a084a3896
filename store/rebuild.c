// SPDX-License-Identifier: MIT
/* Copying a store row by row: the way out of an earlier schema, and out of damage. */
#include <errno.h>

#include "program/messages.h"
#include "store/rosters.h"
#include "store/sql.h"

struct rebuild {
	struct store *to, *from;
	GHashTable *damaged;	/* the keys of the rows that are left out, by rowid */
};

bool store_needs_rebuild(const struct store *store)
{
	return store->is_damaged || store->lacks_rosters || store->version != SCHEMA_VERSION;
}

static void leave_out(struct rebuild *rebuild, int64_t rowid, const char *key)
{
	int64_t *id = g_new(int64_t, 1);

	*id = rowid;
	g_hash_table_replace(rebuild->damaged, id, g_strndup(key, TIMEWHEEL_KEY_MAX));
}

static bool read_sound_row(struct rebuild *rebuild, sqlite3_stmt *rows, struct timer_row *row)
{
	timer_row_read(row, rows);
	if (!timer_row_is_sound(row, &rebuild->from->found))
		return false;
	timer_row_seal(row);
	return true;
}

/* Where the table cannot be read, this tries ever further on. */
static void copy_by_table(struct rebuild *rebuild)
{
	sqlite3_stmt *rows = sql_select_timers(rebuild->from, "rowid > ?");
	int64_t after = INT64_MIN, skip = 0;
	struct timer_row row;

	do {
		sqlite3_bind_int64(rows, 1, after);
		while (!rebuild->to->error && sql_step(rebuild->from, rows)) {
			int64_t rowid = sqlite3_column_int64(rows, NR_TIMER_COLUMNS);

			/* Of two rows with one key, the later counts. */
			if (read_sound_row(rebuild, rows, &row))
				store_put(rebuild->to, &row);
			else
				leave_out(rebuild, rowid, text_in(&row.of[TIMER_KEY]));
			if (rowid > after)
				skip = 0;
			after = MAX(after, rowid);
		}
		skip += 1 + skip / 64;
	} while (rows && store_forgive_damage(rebuild->from) && skip < INT64_MAX / 2 &&
		 !__builtin_add_overflow(MAX(after, 0), skip, &after));
	sqlite3_finalize(rows);
}

/* The rosters lead to rows that were skipped, and know the key of one that is unreadable. */
static void copy_by_names(struct rebuild *rebuild)
{
	struct store *from = rebuild->from, *to = rebuild->to;
	sqlite3_stmt *found = sql_select_timers(from, "rowid = ?");
	struct name_walk walk = name_walk_begin(from);

	while (name_walk_next(&walk, from)) {
		struct timer_row row;

		if (to->error || keys_find(&to->keys, walk.key) != NO_ROW)
			continue;
		sqlite3_bind_int64(found, 1, walk.number);
		if (sql_step(from, found) && read_sound_row(rebuild, found, &row))
			store_add(to, &row);
		else
			leave_out(rebuild, walk.number, walk.key);
		sqlite3_reset(found);
		store_forgive_damage(from);
	}
	store_forgive_damage(from);
	sqlite3_finalize(found);
}

static void name_timer(void *rowid, void *key, void *from)
{
	note("the timer '%s' is damaged in %s, and is not taken from there", (char *)key,
	     ((struct store *)from)->path ?: "the input");
}

int store_rebuild(struct store *to, struct store *from)
{
	struct rebuild rebuild = { to, from };

	keys_free(&from->keys);
	if (store_create_tables(to))
		return -to->error;
	rebuild.damaged = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	if (from->has_wheel)
		copy_by_table(&rebuild);
	if (from->has_wheel && from->is_damaged)
		copy_by_names(&rebuild);
	if (from->error)
		store_fail(to, from->error, "%s", from->reason);
	to->found = from->found;
	to->has_wheel = true;
	to->error = -store_commit(to, &to->found);
	if (!to->error)
		g_hash_table_foreach(rebuild.damaged, name_timer, from);
	to->timers_left_out = g_hash_table_size(rebuild.damaged);
	g_hash_table_destroy(rebuild.damaged);
	return -to->error;
}
