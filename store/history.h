/* SPDX-License-Identifier: MIT */
/*
 * History: a row for each fate, numbered as they came. An index of keys would cost more than
 * all the rest of a job. So each full span of rows gets a summary, by which a search skips it.
 */
#ifndef STORE_HISTORY_H
#define STORE_HISTORY_H

#include "lib/feed_client.h"
#include "store/store.h"

#define SPAN_ROWS	1024

/* history.c: writing. A transaction that is undone must take @wheel back with it. */

/* @change has a fate, and @wall_offset_ns makes its time one on the wall clock. */
void history_add(struct store *store, struct stored_wheel *wheel, const struct tw_change *change,
		 int64_t wall_offset_ns);
/* Writes the gap, if one is owed. */
void history_pay_gap(struct store *store, struct stored_wheel *wheel);
/* Into a new file. */
void history_copy(struct store *to, struct store *from, struct stored_wheel *wheel);

/* What the writer remembers, to spare most commits any tidying. All zero at first. */
struct history_upkeep {
	int64_t last;		/* the latest row when it was last tidied */
	int64_t due_ns;		/* when it is next needed, whatever is added */
};

/* Before a commit: deletes rows that are past keeping, and sums up full spans. */
void history_tidy(struct store *store, const struct stored_wheel *wheel,
		  struct history_upkeep *upkeep);
/* For poll(). */
int history_ms_to_tidy(const struct history_upkeep *upkeep);

/* Rows up to this number, and from before this time, count as gone even if they are not yet. */
struct history_floor {
	int64_t number, time_ns;
};

struct history_floor history_floor_of(const struct stored_wheel *wheel);

/* history_spans.c */

void span_sum_up(struct store *store, int64_t span);
/* False only if it surely has no row from @since_ns on for @key, which may be NULL, and no gap. */
bool span_may_have(struct store *store, struct sqlite3_stmt *summaries, int64_t span,
		   const char *key, int64_t since_ns);
struct sqlite3_stmt *span_prepare_summaries(struct store *store);

/* history_search.c */

/* Leaves its records in @records, which has TW_BODY_BYTES. A failure is in the reply alone. */
struct tw_reply history_search(struct store *store, const struct stored_wheel *wheel,
			       const struct tw_question *question, void *records);

#endif
