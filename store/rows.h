/* SPDX-License-Identifier: MIT */
/* What the rows of the tables mean: how they are made from a wheel, and when they are sound. */
#ifndef STORE_ROWS_H
#define STORE_ROWS_H

#include "store/schema.h"
#include "store/values.h"

enum history_state {
	HISTORY_CLOSED,		/* its wheel has ended, and did no more than it shows */
	HISTORY_OPEN,
	HISTORY_OWES_GAP,	/* something is missing, and no row says so yet */
};

/* The table "wheel". */
struct stored_wheel {
	const char *name;	/* only written */
	struct timewheel_create plan;	/* its settings, and the node's owner and mode */
	/* Only what those settings lack. It is that of a new wheel while its max is 0. */
	struct timewheel_tuning tuning;
	bool paused;
	uint64_t instance;
	bool restored;		/* that instance has had all the timers */
	bool copying;		/* the timers may differ from that instance's */
	uint64_t change;	/* the last that was applied */
	/*
	 * An epoch is the life of one instance, and 0 stands for none. The rows of any other
	 * than this one have only wall-clock times, and the next two do not apply to them.
	 */
	int64_t epoch;
	int64_t origin_ns;	/* a stored time less the same on the wheel's clock */
	int64_t step_ns;	/* a wall-clock time less the same as stored */
	int64_t rate_used_ns;	/* on the wall clock, the last delivery in tuning.rate_used */

	int64_t history_last;	/* the number of its latest row, even if that has gone */
	enum history_state history_state;
};

/* With only the flags for what the settings lack, and the part of the rate that is still used. */
struct timewheel_tuning stored_tuning(const struct stored_wheel *wheel);

struct wheel_row {
	struct value of[NR_WHEEL_COLUMNS];
	char instance[17];
};

void wheel_row_make(struct wheel_row *row, const struct stored_wheel *wheel, int64_t commits);
/* Returns NULL, or words for what is wrong. Then what is out of range gets its default. */
const char *wheel_row_read(sqlite3_stmt *statement, struct stored_wheel *wheel, int64_t *commits);

/* It points into the job or the statement that it came from. */
struct timer_row {
	struct value of[NR_TIMER_COLUMNS];
};

/* The times of @job are as the feed shows them; see struct timewheel_follow. */
void timer_row_make(struct timer_row *row, const struct stored_wheel *wheel,
		    const struct timewheel_job *job);
/* Gives it its checksums, after a change. */
void timer_row_seal(struct timer_row *row);
/* Whether it fits its checksums, and a wheel would take it. */
bool timer_row_is_sound(const struct timer_row *row, const struct stored_wheel *wheel);
/* Gives it wall-clock times, and with those the epoch 0. */
void timer_row_end_epoch(struct timer_row *row, const struct stored_wheel *wheel);
/* For a row with a rule, which is not interpreted. Returns false if that is too long. */
bool timer_row_get_series(const struct timer_row *row, struct series_and_rule *series);

static inline void timer_row_read(struct timer_row *row, sqlite3_stmt *statement)
{
	values_read(statement, row->of, NR_TIMER_COLUMNS);
}

static inline bool timer_row_is(const struct timer_row *row, const char *state)
{
	return strcmp(text_in(&row->of[TIMER_STATE]), state) == 0;
}

#endif
