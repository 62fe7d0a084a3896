// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "store/restore.h"
#include "store/sql.h"

#define BATCH		256
#define BATCH_BYTES	(4 * TIMEWHEEL_PAYLOAD_MAX)
#define ERROR_BYTES	(TIMEWHEEL_ERROR_MAX + 2)
#define ROW_BYTES	(TIMEWHEEL_KEY_MAX + 1 + TIMEWHEEL_PAYLOAD_MAX + ERROR_BYTES)
/* A wheel gives overdue timers in the order they were set. So those, and these, are sorted. */
#define SOON_NS		(30 * (int64_t)TIMEWHEEL_SECOND)

/* A lease ends with the old wheel, unless a server resumes it afterwards. */
#define DUE_NS		"iif(state = 'leased', " WALL_DEADLINE("?2", "?3") ", " \
			WALL_DUE("?2", "?3") ")"

enum pass { SOON, LATER, NR_PASSES };

/* Only rowids are sorted, so that payloads need no room and a deleted row stays away. */
static const char *const queries[NR_PASSES] = {
	[SOON] = "SELECT stored_timers.* FROM (SELECT rowid AS row FROM stored_timers WHERE " DUE_NS
		 " <= ?1 ORDER BY " DUE_NS ", rowid LIMIT -1) "
		 "CROSS JOIN stored_timers ON stored_timers.rowid = row",
	[LATER] = "SELECT * FROM stored_timers WHERE ?1 IS NULL OR " DUE_NS " > ?1",
};

struct restore {
	struct store *store;
	const struct stored_wheel *stored;
	struct timewheel *wheel;
	struct rewind *rewind;	/* only a keeper has one */
	GArray *leases;
	int64_t soon;		/* as it was at the start; with none, all are later */
	enum pass pass;
	sqlite3_stmt *rows;
	size_t set;
	bool has_met_damage;

	/* The batch. Its requests before the next have been sent. */
	size_t next, count;
	struct timewheel_job_request requests[BATCH];
	struct series_and_rule series[BATCH];
	char bytes[BATCH_BYTES];
};

struct restore *restore_new(struct store *store, const struct stored_wheel *stored,
			    struct timewheel *wheel, struct rewind *rewind)
{
	struct restore *restore = g_new0(struct restore, 1);

	restore->store = store;
	restore->stored = stored;
	restore->wheel = wheel;
	restore->rewind = rewind;
	restore->soon = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) + SOON_NS;
	return restore;
}

void restore_collect_leases(struct restore *restore, GArray *leases)
{
	restore->leases = leases;
}

void restore_free(struct restore *restore)
{
	if (restore)
		sqlite3_finalize(restore->rows);
	g_free(restore);
}

static int refuse_timer(struct restore *restore, const char *key, int error)
{
	if (error == ERANGE)
		return store_fail(restore->store, ERANGE, "the timer '%s' is too far ahead for the "
				  "wheel; check the system clock", key);
	return store_fail(restore->store, EUCLEAN, "the wheel refuses the timer '%.255s' (%s)", key,
			  strerror(error));
}

static bool next_row(struct restore *restore)
{
	for (; restore->pass < NR_PASSES; restore->pass++) {
		if (!restore->rows) {
			restore->rows = sql_prepare(restore->store, queries[restore->pass]);
			if (restore->soon)
				sqlite3_bind_int64(restore->rows, 1, restore->soon);
			sqlite3_bind_int64(restore->rows, 2, restore->stored->epoch);
			sqlite3_bind_int64(restore->rows, 3, restore->stored->step_ns);
		}
		if (sql_step(restore->store, restore->rows))
			return true;
		sqlite3_finalize(g_steal_pointer(&restore->rows));
		if (restore->store->has_unchecked_rows && store_forgive_damage(restore->store)) {
			restore->has_met_damage = true;
			break;
		}
	}
	return false;
}

/* Every time follows the system clock, so one that is wrong for now changes no deadline. */
static void add_times(struct restore *restore, struct timewheel_job_request *request,
		      const struct timer_row *row)
{
	struct series_and_rule *series = &restore->series[request - restore->requests];
	bool waits = row->of[TIMER_DUE].type && !timer_row_is(row, "leased");

	request->due_ns = row->of[waits ? TIMER_DUE : TIMER_DEADLINE].number;
	if (!row->of[TIMER_CRON].type) {
		request->flags |= TIMEWHEEL_WALL_CLOCK;
		request->when_ns = row->of[TIMER_DEADLINE].number;
	} else if (timer_row_get_series(row, series)) {
		request->series = &series->head;
		request->due_ns = request->count ? request->due_ns : 0;
	} else {
		refuse_timer(restore, request->key, EMSGSIZE);
	}
	/* Its deadline is that of the occurrence after it. */
	if (row->of[TIMER_EXTRA].number) {
		request->marks |= TIMEWHEEL_RECORD_EXTRA;
		request->due_ns = waits && request->count ? request->due_ns : 0;
	}
}

/* Copies it to @room, and returns its end. */
static char *add_error(struct timewheel_job_request *request, const struct timer_row *row,
		       char *room)
{
	if (!row->of[TIMER_ERROR].type)
		return room;
	request->marks |= TIMEWHEEL_RECORD_FAILED;
	request->error = room;
	g_strlcpy(room, text_in(&row->of[TIMER_ERROR]), ERROR_BYTES);
	return room + strlen(room) + 1;
}

static void add_lease(struct restore *restore, struct timewheel_job_request *request,
		      const struct timer_row *row)
{
	const struct value *end = &row->of[row->of[TIMER_DUE].type ? TIMER_DUE : TIMER_DEADLINE];
	struct stored_lease lease = {
		g_strdup(request->key), row->of[TIMER_RECEIPT].number, end->number
	};

	g_array_append_val(restore->leases, lease);
	request->attempt -= request->attempt > 0;
}

/* Copies the key, the payload and the error to @room, and returns their end. */
static char *add_row(struct restore *restore, char *room)
{
	struct timewheel_job_request *request = &restore->requests[restore->count++];
	struct timer_row row;
	const struct value *of = row.of;
	size_t key_size, size;
	const char *key;

	timer_row_read(&row, restore->rows);
	if (restore->store->has_unchecked_rows && !timer_row_is_sound(&row, restore->stored)) {
		restore->has_met_damage = true;
		return room;
	}
	timer_row_end_epoch(&row, restore->stored);
	key = text_in(&of[TIMER_KEY]);
	key_size = strlen(key);
	size = of[TIMER_PAYLOAD].bytes ? of[TIMER_PAYLOAD].number : 0;
	if (key_size > TIMEWHEEL_KEY_MAX || size > TIMEWHEEL_PAYLOAD_MAX) {
		refuse_timer(restore, key, EMSGSIZE);
		return room;
	}
	*request = (struct timewheel_job_request){
		.op = TIMEWHEEL_OP_RESTORE,
		.flags = restore->rewind ? TIMEWHEEL_NEW : 0,
		.key = memcpy(room, key, key_size + 1),
		.payload = size ? memcpy(room + key_size + 1, of[TIMER_PAYLOAD].bytes, size) : NULL,
		.payload_size = size,
		.state = timer_row_is(&row, "dead") ? TIMEWHEEL_STATE_DEAD : 0,
		.period_ns = of[TIMER_PERIOD].number,
		.data = of[TIMER_DATA].number,
		.count = of[TIMER_COUNT].number,
		.attempt = of[TIMER_ATTEMPT].number,
	};
	add_times(restore, request, &row);
	if (restore->leases && of[TIMER_RECEIPT].type && timer_row_is(&row, "leased"))
		add_lease(restore, request, &row);
	if (restore->rewind)
		rewind_remember(restore->rewind, &row);
	return add_error(request, &row, room + key_size + 1 + size);
}

static void fill_batch(struct restore *restore)
{
	char *room = restore->bytes;
	char *last = room + BATCH_BYTES - ROW_BYTES;

	restore->next = 0;
	restore->count = 0;
	while (restore->count < BATCH && room <= last && next_row(restore))
		room = add_row(restore, room);
}

int restore_some(struct restore *restore)
{
	if (restore->next == restore->count)
		fill_batch(restore);
	if (restore->has_met_damage)
		return -EBADMSG;
	if (restore->store->error || !restore->count)
		return -restore->store->error;
	while (restore->next < restore->count) {
		size_t applied;
		int err = timewheel_submit_jobs(restore->wheel, restore->requests + restore->next,
						restore->count - restore->next, &applied);

		restore->next += applied;
		restore->set += applied;
		/* The keeper must first read a cancel, which may be of this timer. */
		if (err == -ESTALE)
			break;
		if (err == -EEXIST)
			restore->next++;
		else if (err == -EINVAL || err == -ERANGE || err == -EMSGSIZE)
			return refuse_timer(restore, restore->requests[restore->next].key, -err);
		else if (err)
			return err;
	}
	return 1;
}

size_t restore_count(const struct restore *restore)
{
	return restore->set;
}

void restore_forget(struct restore *restore, const char *key)
{
	struct timewheel_job_request *requests = restore->requests;

	for (size_t i = restore->next; i < restore->count; i++) {
		if (strcmp(requests[i].key, key) == 0) {
			restore->count--;
			memmove(&requests[i], &requests[i + 1],
				(restore->count - i) * sizeof(*requests));
			return;
		}
	}
}

/* A replacement that shrinks frees nothing here, since those that grow may come first. */
static void allow_for_replaced(const struct timewheel_job_request *request,
			       struct timewheel *target, struct restore_needs *needs)
{
	struct timewheel_job *old;

	if (timewheel_get_job(target, request->key, &old) != 1)
		return;
	needs->more_timers--;
	needs->more_bytes -= (old->has_id ? 0 : strlen(old->key)) +
			     MIN(old->payload_size, request->payload_size);
	free(old);
}

/* Each batch goes into a wheel in this process, which has the device's own rules. */
int restore_rehearse(struct store *store, const struct stored_wheel *stored,
		     struct timewheel *target, struct restore_needs *needs)
{
	const struct timewheel_settings with_errors = { .lease_ns = TIMEWHEEL_DEFAULT_LEASE_NS };
	struct timewheel_status status;
	struct timewheel *stage;
	struct restore *restore;
	int result = timewheel_open_in_process(&stage, &with_errors, TIMEWHEEL_OPEN_MANUAL_CLOCK);

	*needs = (struct restore_needs){};
	if (result)
		return store_fail(store, -result, "%s", strerror(-result));
	restore = restore_new(store, stored, stage, NULL);
	restore->soon = 0;
	restore->pass = LATER;
	while ((result = restore_some(restore)) > 0) {
		timewheel_describe(stage, &status);
		timewheel_clear(stage);
		needs->timers += restore->count;
		needs->more_timers += restore->count;
		needs->more_bytes += status.counters.stored_bytes;
		for (size_t i = 0; target && i < restore->count; i++)
			allow_for_replaced(&restore->requests[i], target, needs);
	}
	restore_free(restore);
	timewheel_close(stage);
	return result ? store_fail(store, -result, "%s", strerror(-result)) : 0;
}
