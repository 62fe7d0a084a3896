// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "store/copy.h"
#include "store/log.h"
#include "store/sql.h"

#define WAITS_ON_WALL	"count AND on_wall AND state = 'pending' AND epoch = ?"

/* Changing a row may change a page of the table and one of the rosters. */
#define ROW_BYTES	8192

/* What is left of one transaction. */
struct allowance {
	int64_t until_us, bytes;
};

static bool is_spent(const struct allowance *left, const struct store *store)
{
	return left->bytes <= 0 || store->error || g_get_monotonic_time() >= left->until_us;
}

static void charge(struct allowance *left, const struct timer_row *row)
{
	left->bytes -= ROW_BYTES + row->of[TIMER_PAYLOAD].number;
}

void copy_want(struct copy *copy)
{
	*copy = (struct copy){ COPY_WANTED, INT64_MIN, INT64_MAX };
}

void copy_begin(struct copy *copy, struct store *store)
{
	*copy = (struct copy){
		COPY_ROWS, INT64_MIN, store->last_number
	};
}

/* A row that the copy has not reached may be of an earlier timer with that key. */
void copy_apply_update(const struct copy *copy, struct store *store, const struct timer_row *row)
{
	store_update(store, row, copy->row, copy->last_row);
}

/* A wheel forgets when a restored retry fell due, and the clock that said so may be wrong. */
static void keep_end_of_wait(struct timer_row *row, const struct timer_row *old)
{
	if (!row->of[TIMER_ON_WALL].number || !row->of[TIMER_COUNT].number ||
	    old->of[TIMER_EPOCH].number == row->of[TIMER_EPOCH].number ||
	    !values_are_equal(row->of, old->of, TIMER_DUE) ||
	    !values_are_equal(&row->of[TIMER_COUNT], &old->of[TIMER_COUNT], 2))
		return;
	row->of[TIMER_DUE] = old->of[TIMER_DUE];
	row->of[TIMER_EPOCH] = old->of[TIMER_EPOCH];
	timer_row_seal(row);
}

static int copy_row(const struct copy_ends *ends, const struct timer_row *old,
		    struct allowance *left)
{
	g_autofree struct timewheel_job *job = NULL;
	const char *key = text_in(&old->of[TIMER_KEY]);
	int found = timewheel_get_job(ends->wheel, key, &job);
	struct timer_row row;

	if (found == -ENOENT || found == -EINVAL || found == -EMSGSIZE) {
		charge(left, old);
		store_delete(ends->store, key);
		return 0;
	}
	if (found < 0)
		return found;
	timer_row_make(&row, ends->stored, job);
	if (job->state == TIMEWHEEL_STATE_DUE)
		keep_end_of_wait(&row, old);
	if (!values_are_equal(row.of, old->of, NR_TIMER_COLUMNS)) {
		charge(left, old);
		charge(left, &row);
		store_put(ends->store, &row);
	}
	return 0;
}

static int copy_rows(struct copy *copy, const struct copy_ends *ends, struct allowance *left)
{
	g_autoptr(sqlite3_stmt) rows = sql_select_timers(ends->store, "rowid > ? AND rowid <= ?");
	struct timer_row row;
	int err;

	sqlite3_bind_int64(rows, 1, copy->row);
	sqlite3_bind_int64(rows, 2, copy->last_row);
	do {
		if (!sql_step(ends->store, rows)) {
			*copy = (struct copy){ COPY_TIMERS };
			return 0;
		}
		timer_row_read(&row, rows);
		copy->row = sqlite3_column_int64(rows, NR_TIMER_COLUMNS);
		err = copy_row(ends, &row, left);
	} while (!err && !is_spent(left, ends->store));
	return err;
}

/* A row that is there has been seen to by now. */
static int copy_timers(struct copy *copy, const struct copy_ends *ends, struct allowance *left)
{
	int count;

	do {
		g_autofree struct timewheel_job *jobs = NULL;
		struct timer_row row;

		count = timewheel_list_jobs(ends->wheel, &copy->cursor, &jobs,
					    MIN(left->bytes / ROW_BYTES + 1, INT32_MAX), 0);
		for (int i = 0; i < count; i++) {
			timer_row_make(&row, ends->stored, &jobs[i]);
			if (store_add(ends->store, &row))
				charge(left, &row);
		}
	} while (count > 0 && !is_spent(left, ends->store));
	if (!count)
		copy->phase = COPY_NONE;
	return MIN(count, 0);
}

int copy_some(struct copy *copy, const struct copy_ends *ends, int64_t microseconds)
{
	struct allowance left = { g_get_monotonic_time() + microseconds, log_room(ends->store) };
	int err = copy->phase == COPY_ROWS ? copy_rows(copy, ends, &left) : 0;

	store_flush(ends->store);
	return copy->phase == COPY_TIMERS ? copy_timers(copy, ends, &left) : err;
}

/*
 * For after a step of the clock. The feed gives the end of every wait for a retry as elapsed
 * time, although that of a restored one follows the clock. Only the wheel knows which is which.
 */
int copy_waits_again(const struct copy_ends *ends)
{
	g_autoptr(sqlite3_stmt) rows = sql_select_timers(ends->store, WAITS_ON_WALL);
	int found = 0;

	sqlite3_bind_int64(rows, 1, ends->stored->epoch);
	while ((found >= 0 || found == -ENOENT) && sql_step(ends->store, rows)) {
		g_autofree struct timewheel_job *job = NULL;
		struct timer_row row;

		found = timewheel_get_job(ends->wheel, sql_text(rows, TIMER_KEY), &job);
		if (found > 0) {
			timer_row_make(&row, ends->stored, job);
			store_put(ends->store, &row);
		}
	}
	return found == -ENOENT ? 0 : MIN(found, 0);
}
