// SPDX-License-Identifier: MIT
#include "store/rosters.h"
#include "store/sql.h"

/* A roster that falls to this many rows is rid of the other names. */
#define FEW_ROWS	(GROUP_ROWS / 4)
/* A name is a line: a character for the row's place in its group, and the key. */
#define FIRST_PLACE	64

#define SELECT_ROSTERS	"SELECT number, marks, names FROM roster_marks JOIN roster_names " \
			"USING (number)"
/* Earlier schemas have an index of the keys. Each of its entries makes a roster of one. */
#define SELECT_INDEX	"SELECT rowid >> " G_STRINGIFY(GROUP_BITS) ", -1, char(" \
			G_STRINGIFY(FIRST_PLACE) " + " PLACE_OF("rowid") ") || key " \
			"FROM stored_timers ORDER BY key"

static int64_t group_of(int64_t number)
{
	return number >> GROUP_BITS;
}

static uint32_t mark_of(int64_t number)
{
	return 1U << (number & (GROUP_ROWS - 1));
}

/* Returns the statement's result, if it has one. */
static uint32_t run(struct store *store, enum store_statement which, int64_t group, uint32_t marks)
{
	sqlite3_stmt *statement = store->statements[which];
	uint32_t result = 0;

	sqlite3_bind_int64(statement, 1, group);
	if (marks)
		sqlite3_bind_int64(statement, 2, marks);
	while (sql_step(store, statement))
		result = sqlite3_column_int64(statement, 0);
	return result;
}

static void append_names(struct store *store, int64_t group, const GString *names)
{
	sqlite3_bind_text(store->statements[APPEND_NAMES], 2, names->str, (int)names->len,
			  SQLITE_STATIC);
	run(store, APPEND_NAMES, group, 0);
}

void rosters_enter(struct store *store, int64_t number, const char *key)
{
	struct roster *roster = &store->pending.roster;

	if (roster->group != group_of(number))
		rosters_flush(store);
	if (!roster->marks)
		g_string_truncate(roster->names, 0);
	roster->group = group_of(number);
	roster->marks |= mark_of(number);
	g_string_append_c(roster->names, FIRST_PLACE + (number & (GROUP_ROWS - 1)));
	g_string_append_c(g_string_append(roster->names, key), '\n');
}

void rosters_flush(struct store *store)
{
	struct roster *roster = &store->pending.roster;

	if (!roster->marks)
		return;
	append_names(store, roster->group, roster->names);
	run(store, WRITE_MARKS, roster->group,
	    run(store, READ_MARKS, roster->group, 0) | roster->marks);
	roster->marks = 0;
}

static bool is_marked(const char *line, uint32_t marks)
{
	return *line && (marks & mark_of(*line - FIRST_PLACE)) != 0;
}

static void keep_only(struct store *store, int64_t group, uint32_t marks)
{
	sqlite3_stmt *names = store->statements[READ_NAMES];
	GString *kept = g_string_new(NULL);

	sqlite3_bind_int64(names, 1, group);
	while (sql_step(store, names)) {
		g_auto(GStrv) lines = g_strsplit(sql_text(names, 0), "\n", -1);

		for (char **line = lines; *line; line++)
			if (is_marked(*line, marks))
				g_string_append_c(g_string_append(kept, *line), '\n');
	}
	run(store, DELETE_NAMES, group, 0);
	append_names(store, group, kept);
	g_string_free(kept, true);
}

static void strike(struct store *store, int64_t group, uint32_t marks)
{
	uint32_t before = run(store, READ_MARKS, group, 0), left = before & ~marks;

	if (!left) {
		run(store, DELETE_MARKS, group, 0);
		run(store, DELETE_NAMES, group, 0);
		return;
	}
	run(store, WRITE_MARKS, group, left);
	if (__builtin_popcount(left) <= FEW_ROWS && __builtin_popcount(before) > FEW_ROWS)
		keep_only(store, group, left);
}

void rosters_strike(struct store *store, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count;) {
		int64_t group = group_of(numbers[i]);
		uint32_t marks = 0;

		for (; i < count && group_of(numbers[i]) == group; i++)
			marks |= mark_of(numbers[i]);
		strike(store, group, marks);
	}
}

struct roll_call roll_call_begin(struct store *store)
{
	struct roll_call call = { .group = INT64_MIN };

	if (store->version >= FIRST_WITH_ROSTERS)
		call.marks = sql_prepare(store, "SELECT number, marks FROM roster_marks");
	call.is_over = !call.marks;
	call.has_missed = store_forgive_damage(store);
	return call;
}

/* Damage to the marks must not end the check of the rows. */
static void go_on_to(struct roll_call *call, struct store *store, int64_t group)
{
	while (!call->is_over && !store->error && call->group < group) {
		call->has_missed |= call->unseen != 0;
		call->is_over = !sql_step(store, call->marks);
		call->group = sqlite3_column_int64(call->marks, 0);
		call->unseen = sqlite3_column_int64(call->marks, 1);
		call->has_missed |= store_forgive_damage(store);
	}
}

void roll_call_see(struct roll_call *call, struct store *store, int64_t number)
{
	go_on_to(call, store, group_of(number));
	if (call->group == group_of(number) && call->unseen & mark_of(number))
		call->unseen &= ~mark_of(number);
	else
		call->has_met_stranger = true;
}

bool roll_call_end(struct roll_call *call, struct store *store)
{
	go_on_to(call, store, INT64_MAX);
	sqlite3_finalize(call->marks);
	return !call->has_missed;
}

struct name_walk name_walk_begin(struct store *store)
{
	const char *query = store->version < FIRST_WITH_ROSTERS ? SELECT_INDEX : SELECT_ROSTERS;

	return (struct name_walk){ .rosters = sql_prepare(store, query) };
}

bool name_walk_next(struct name_walk *walk, struct store *store)
{
	for (;;) {
		while (!store->error && walk->lines && *walk->next) {
			const char *line = *walk->next++;
			uint64_t group = sqlite3_column_int64(walk->rosters, 0);

			walk->number = (int64_t)(group * GROUP_ROWS + *line - FIRST_PLACE);
			walk->key = line + 1;
			if (is_marked(line, sqlite3_column_int64(walk->rosters, 1)))
				return true;
		}
		g_strfreev(walk->lines);
		if (!sql_step(store, walk->rosters))
			break;
		walk->lines = g_strsplit(sql_text(walk->rosters, 2), "\n", -1);
		walk->next = walk->lines;
	}
	sqlite3_finalize(walk->rosters);
	return false;
}
