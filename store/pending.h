/* SPDX-License-Identifier: MIT */
/* Changes that have gathered in memory, and that store_flush() has yet to write. */
#ifndef STORE_PENDING_H
#define STORE_PENDING_H

#include <glib.h>
#include <sqlite3.h>
#include <stdint.h>

/* Rows for one INSERT; see bulk.h. */
struct bulk {
	sqlite3_stmt *statement;
	int columns, rows;
	GStringChunk *bytes;	/* copies, for the statement */
};

/* New names for one roster; see rosters.h. */
struct roster {
	int64_t group;
	uint32_t marks;
	GString *names;
};

/* All zero until the store is prepared for writing. */
struct pending {
	struct bulk timers, history;
	struct roster roster;
	GArray *doomed;		/* the numbers of rows to delete */
};

/* Its statement's limit keeps that from the parameters which now point nowhere. */
static inline void bulk_forget(struct bulk *bulk)
{
	if (bulk->rows)
		g_string_chunk_clear(bulk->bytes);
	bulk->rows = 0;
}

static inline void pending_forget(struct pending *pending)
{
	bulk_forget(&pending->timers);
	bulk_forget(&pending->history);
	pending->roster.marks = 0;
	if (pending->doomed)
		g_array_set_size(pending->doomed, 0);
}

static inline void pending_free(struct pending *pending)
{
	if (!pending->doomed)
		return;
	sqlite3_finalize(pending->timers.statement);
	sqlite3_finalize(pending->history.statement);
	g_string_chunk_free(pending->timers.bytes);
	g_string_chunk_free(pending->history.bytes);
	g_string_free(pending->roster.names, true);
	g_array_unref(pending->doomed);
	*pending = (struct pending){};
}

#endif
