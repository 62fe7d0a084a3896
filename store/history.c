// SPDX-License-Identifier: MIT
#include <sys/statvfs.h>

#include "store/history.h"
#include "store/sql.h"

/* Tidying waits for this many rows, or until the oldest has been too old for a minute. */
#define TIDY_ROWS	256
#define TIDY_NS		((int64_t)TIMEWHEEL_MINUTE)
/* It does this much more than was added, so that a long task holds up no sync. */
#define EXTRA_ROWS	8192
/* On a disk with less room, history stops growing. The jobs need it more. */
#define LOW_DISK_BYTES	(64 << 20)

static int64_t wall_now(void)
{
	return timewheel_now(TIMEWHEEL_CLOCK_REALTIME);
}

static bool is_on(const struct stored_wheel *wheel)
{
	return wheel->tuning.history_ns && wheel->tuning.history_rows;
}

struct history_floor history_floor_of(const struct stored_wheel *wheel)
{
	int64_t rows = is_on(wheel) ? (int64_t)wheel->tuning.history_rows : 0;

	return (struct history_floor){
		MAX(wheel->history_last - rows, 0), wall_now() - (int64_t)wheel->tuning.history_ns
	};
}

static void append(struct store *store, struct stored_wheel *wheel,
		   struct value row[NR_HISTORY_COLUMNS])
{
	row[HISTORY_CHECKSUM] = values_checksum(row, HISTORY_CHECKSUM);
	store_add_history(store, ++wheel->history_last, row);
}

static bool ends_in_gap(struct store *store)
{
	store_flush(store);
	return sql_number(store, "SELECT key IS NULL FROM stored_history ORDER BY rowid DESC");
}

static void make_gap(struct value row[NR_HISTORY_COLUMNS], int64_t time_ns)
{
	memset(row, 0, NR_HISTORY_COLUMNS * sizeof(*row));
	row[HISTORY_TIME] = number_value(time_ns);
	row[HISTORY_OUTCOME] = text_value(tw_name_of_outcome(TIMEWHEEL_HISTORY_GAP));
}

static void add_gap(struct store *store, struct stored_wheel *wheel, int64_t time_ns)
{
	struct value row[NR_HISTORY_COLUMNS];

	make_gap(row, time_ns);
	if (!ends_in_gap(store))
		append(store, wheel, row);
	wheel->history_state = HISTORY_OPEN;
}

void history_pay_gap(struct store *store, struct stored_wheel *wheel)
{
	if (wheel->history_state == HISTORY_OWES_GAP && is_on(wheel))
		add_gap(store, wheel, wall_now());
}

static struct value number_if(bool is_known, int64_t number)
{
	return is_known ? number_value(number) : (struct value){};
}

void history_add(struct store *store, struct stored_wheel *wheel, const struct tw_change *change,
		 int64_t wall_offset_ns)
{
	const struct timewheel_fate *fate = change->fate;
	struct value row[NR_HISTORY_COLUMNS] = {
		[HISTORY_TIME] = number_value(change->head.time_ns + wall_offset_ns),
		[HISTORY_KEY] = text_value(change->job.key),
		[HISTORY_OUTCOME] = text_value(tw_name_of_outcome(fate->outcome)),
		[HISTORY_ATTEMPT] = number_if(fate->attempt, fate->attempt),
		[HISTORY_LATE] = number_if(fate->late_ns >= 0, fate->late_ns),
		[HISTORY_RAN] = number_if(fate->ran_ns >= 0, fate->ran_ns),
	};

	if (!is_on(wheel)) {
		wheel->history_state = HISTORY_OWES_GAP;
		return;
	}
	if (wheel->history_state == HISTORY_OWES_GAP)
		add_gap(store, wheel, row[HISTORY_TIME].number);
	if (*change->fate_error)
		row[HISTORY_ERROR] = text_value(change->fate_error);
	append(store, wheel, row);
}

/* A damaged row becomes a gap. One that cannot be read ends the copy. */
void history_copy(struct store *to, struct store *from, struct stored_wheel *wheel)
{
	g_autoptr(sqlite3_stmt) rows = NULL;
	struct value row[NR_HISTORY_COLUMNS];
	int64_t time_ns = wall_now();

	if (!from->has_wheel || from->version < FIRST_WITH_HISTORY)
		return;
	rows = sql_prepare(from, "SELECT *, rowid FROM stored_history");
	while (!to->error && sql_step(from, rows)) {
		int64_t number = sqlite3_column_int64(rows, NR_HISTORY_COLUMNS);

		values_read(rows, row, NR_HISTORY_COLUMNS);
		if (!values_fit(row, HISTORY_CHECKSUM, &row[HISTORY_CHECKSUM]))
			make_gap(row, time_ns);
		time_ns = row[HISTORY_TIME].number;
		store_add_history(to, number, row);
		store_flush(to);
		/* SQLite has refused this one row, for its types. */
		if (store_forgive_damage(to))
			wheel->history_state = HISTORY_OWES_GAP;
	}
	if (store_forgive_damage(from))
		wheel->history_state = HISTORY_OWES_GAP;
}

static bool is_disk_low(const struct store *store)
{
	struct statvfs disk;

	return fstatvfs(store->fd, &disk) == 0 &&
	       (uint64_t)disk.f_bavail * disk.f_frsize < LOW_DISK_BYTES;
}

static int64_t run_with(struct store *store, const char *text, const int64_t *numbers, int count)
{
	g_autoptr(sqlite3_stmt) statement = sql_prepare(store, text);

	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(statement, i + 1, numbers[i]);
	return sql_step(store, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

static int64_t first_number(struct store *store, const struct stored_wheel *wheel)
{
	return sql_number(store, "SELECT min(rowid) FROM stored_history") ?:
	       wheel->history_last + 1;
}

/* Returns the first row that is left, or the next to come. */
static int64_t trim(struct store *store, const struct stored_wheel *wheel, int64_t added)
{
	struct history_floor floor = history_floor_of(wheel);
	int64_t first = first_number(store, wheel), end = first + added + EXTRA_ROWS, kept;

	if (is_disk_low(store))
		floor.number = MAX(floor.number, MIN(first + added - 1,
						     wheel->history_last - EXTRA_ROWS));
	kept = run_with(store, "SELECT rowid FROM stored_history WHERE rowid > ? AND rowid < ? AND "
			"time_ns >= ?", (int64_t[]){ floor.number, end, floor.time_ns }, 3);
	kept = kept ?: MIN(end, wheel->history_last + 1);
	if (kept > first) {
		run_with(store, "DELETE FROM stored_history WHERE rowid < ?", &kept, 1);
		run_with(store, "DELETE FROM history_spans WHERE rowid < ?",
			 &(int64_t){ kept / SPAN_ROWS }, 1);
	}
	return kept;
}

void history_tidy(struct store *store, const struct stored_wheel *wheel,
		  struct history_upkeep *upkeep)
{
	int64_t added = upkeep->due_ns ? wheel->history_last - upkeep->last : 0;
	int64_t first, span, full = (wheel->history_last + 1) / SPAN_ROWS, oldest_ns;

	/* The first row of an empty history sets the time at which that needs tidying. */
	if (added < (upkeep->due_ns == INT64_MAX ? 1 : TIDY_ROWS) && wall_now() < upkeep->due_ns)
		return;
	store_begin(store);
	store_flush(store);
	first = trim(store, wheel, added);
	span = MAX(sql_number(store, "SELECT max(rowid) + 1 FROM history_spans"),
		   first / SPAN_ROWS);
	for (int64_t left = (added + EXTRA_ROWS) / SPAN_ROWS; left && span < full; left--)
		span_sum_up(store, span++);

	oldest_ns = sql_number(store, "SELECT time_ns FROM stored_history ORDER BY rowid");
	*upkeep = (struct history_upkeep){ wheel->history_last, INT64_MAX };
	if (span < full || first <= history_floor_of(wheel).number)
		upkeep->due_ns = 1;
	else if (first <= wheel->history_last)
		upkeep->due_ns = CLAMP(oldest_ns, 0, wall_now()) +
				 (int64_t)wheel->tuning.history_ns + TIDY_NS;
}

int history_ms_to_tidy(const struct history_upkeep *upkeep)
{
	int64_t ms = (upkeep->due_ns - wall_now()) / (int64_t)TIMEWHEEL_MILLISECOND + 1;

	return upkeep->due_ns == INT64_MAX ? -1 : (int)CLAMP(ms, 0, INT32_MAX);
}
