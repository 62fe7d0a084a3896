/* SPDX-License-Identifier: MIT */
/* One thing that a user of the wheel has asked of the table, and each kind of those. */
#ifndef POSTGRES_QUESTION_H
#define POSTGRES_QUESTION_H

#include "postgres/local.h"

/* No result of any call. */
#define NEEDS_TABLE	INT32_MAX

struct question {
	struct tw_question *heard;
	const struct question_kind *kind;
	json *for_table;	/* NULL if it only needs a round to pass */
	bool changes;		/* and so goes with the first step; else with the second */
	int64_t heard_at, retry_at;

	struct tw_reply reply;
	GByteArray *body;
	bool is_full;		/* the asker has no room for more rows */
	char *last_key;		/* of the rows in the body */
};

/* What a question needs of the relay. */
struct desk {
	struct local *local;
	int64_t database_offset;	/* its clock less elapsed time, or a little less */
	struct timewheel *stage;	/* for trying requests out */
	struct cursors *cursors;
};

struct question_kind {
	/* Fills in what goes to the table. Returns NEEDS_TABLE, or else the result. */
	int (*ask)(struct desk *desk, struct question *question);
	/* Unless NULL, for each row that the table shows it. */
	void (*add_row)(struct desk *desk, struct question *question, const struct row *row);
	/* Returns the result. */
	int (*finish)(struct desk *desk, struct question *question, const json *answer);
};

/* requests.c */
extern const struct question_kind requests_kind, tuning_kind;
/* queries.c */
extern const struct question_kind fetch_kind, sweep_kind, history_kind;

static inline bool may(const struct question *question, uint32_t right)
{
	return question->heard->asker & right;
}

/* The wall clock less the wheel's clock, as the asker sees that. */
static inline int64_t wall_offset_for(const struct desk *desk, const struct question *question)
{
	if (desk->local->at_start.settings.clock == TIMEWHEEL_CLOCK_REALTIME)
		return 0;
	return desk->local->feed.state.wall_offset_ns - question->heard->frame.clock_offset;
}

#endif
