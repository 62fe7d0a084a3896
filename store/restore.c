// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "store/restore.h"
#include "store/schema.h"
#include "store/sql.h"

#define BATCH		256
#define BATCH_BYTES	(4 * TIMEWHEEL_PAYLOAD_MAX)
#define ROW_BYTES	(TIMEWHEEL_KEY_MAX + 1 + TIMEWHEEL_PAYLOAD_MAX)
/* A wheel gives overdue timers in the order they were set. So those, and these, are sorted. */
#define SOON_NS		(30 * (int64_t)TIMEWHEEL_SECOND)

/* Whoever held a lease is gone with the old wheel. */
#define DEADLINE_NS	WALL_DEADLINE("?2")
#define DUE_NS		"iif(state = 'leased', " DEADLINE_NS ", " WALL_DUE("?2") ")"
#define COLUMNS		"key, payload, state, " DEADLINE_NS ", " DUE_NS ", period_ns, data, " \
			"count, attempt, on_wall, cron, zone, series_due_ns, series_next_ns, " \
			"series_count, series_flags"

enum column {
	KEY, PAYLOAD, STATE, DEADLINE, DUE, PERIOD, DATA, COUNT, ATTEMPT, ON_WALL, CRON, ZONE,
	SERIES_DUE, SERIES_NEXT, SERIES_COUNT, SERIES_FLAGS
};

enum pass { SOON, LATER, NR_PASSES };

/* Only rowids are sorted, so that payloads need no room and a deleted row stays away. */
static const char *const queries[NR_PASSES] = {
	[SOON] = "SELECT " COLUMNS " FROM (SELECT rowid AS row FROM stored_timers WHERE " DUE_NS
		 " <= ?1 ORDER BY " DUE_NS ", rowid LIMIT -1) "
		 "CROSS JOIN stored_timers ON stored_timers.rowid = row",
	[LATER] = "SELECT " COLUMNS " FROM stored_timers WHERE ?1 IS NULL OR " DUE_NS " > ?1",
};

struct restore {
	struct store *store;
	const struct stored_wheel *stored;
	struct timewheel *wheel;
	enum restore_mode mode;
	int64_t soon, step_ns;	/* as they were at the start; with no soon, all are later */
	enum pass pass;
	sqlite3_stmt *rows;
	size_t set;

	/* The batch. Its requests before the next have been sent. */
	size_t next, count;
	struct timewheel_job_request requests[BATCH];
	struct series_and_rule series[BATCH];
	char bytes[BATCH_BYTES];
};

struct restore *restore_new(struct store *store, const struct stored_wheel *stored,
			    struct timewheel *wheel, enum restore_mode mode)
{
	struct restore *restore = g_new0(struct restore, 1);

	restore->store = store;
	restore->stored = stored;
	restore->wheel = wheel;
	restore->mode = mode;
	restore->soon = timewheel_now(TIMEWHEEL_CLOCK_REALTIME) + SOON_NS;
	restore->step_ns = stored->step_ns;
	return restore;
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
		return store_fail(restore->store, ERANGE, "the timer '%s' is more than 100 years "
				  "ahead; check the system clock", key);
	return store_fail(restore->store, EUCLEAN, "no wheel would take the timer '%.255s' (%s); "
			  "mend or delete its row in stored_timers", key, strerror(error));
}

static bool next_row(struct restore *restore)
{
	for (; restore->pass < NR_PASSES; restore->pass++) {
		if (!restore->rows) {
			restore->rows = sql_prepare(restore->store, queries[restore->pass]);
			if (restore->soon)
				sqlite3_bind_int64(restore->rows, 1, restore->soon);
			sqlite3_bind_int64(restore->rows, 2, restore->step_ns);
		}
		if (sql_step(restore->store, restore->rows))
			return true;
		sqlite3_finalize(g_steal_pointer(&restore->rows));
	}
	return false;
}

/* Saturates at both ends, for the wheel to refuse what is too far ahead. */
static uint64_t moved_by(int64_t time, int64_t offset)
{
	int64_t sum;

	if (__builtin_add_overflow(time, offset, &sum))
		return time > 0 ? UINT64_MAX : 0;
	return MAX(sum, 0);
}

/* The row has wall-clock times, as of the start. */
static void add_times(const struct restore *restore, struct timewheel_job_request *request)
{
	const struct stored_wheel *stored = restore->stored;
	int64_t deadline = sqlite3_column_int64(restore->rows, DEADLINE), offset = 0;
	int64_t boot = restore->step_ns + stored->origin_ns;
	bool as_keeper = restore->mode == RESTORE_AS_KEEPER;

	/* Only a realtime wheel tells delays from times. A keeper goes by its row alone. */
	if (sqlite3_column_int(restore->rows, ON_WALL) ||
	    (!as_keeper && stored->plan.settings.clock != TIMEWHEEL_CLOCK_REALTIME)) {
		request->flags |= TIMEWHEEL_WALL_CLOCK;
	} else if (as_keeper && deadline >= boot) {
		/* By elapsed time, so that a step of the clock parts no timer from its row. */
		request->flags |= TIMEWHEEL_ABSOLUTE;
		offset = -boot;
	} else {
		request->flags |= TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE;
		offset = stored->step_ns - restore->step_ns;
	}
	request->when_ns = moved_by(deadline, offset);
	request->due_ns = moved_by(sqlite3_column_int64(restore->rows, DUE), offset);
}

/* The rule is not interpreted, so a zone that this host lacks loses nothing. */
static void add_series(struct restore *restore, struct timewheel_job_request *request)
{
	struct series_and_rule *series = &restore->series[request - restore->requests];
	sqlite3_stmt *row = restore->rows;
	const char *cron = sql_text(row, CRON), *zone = sql_text(row, ZONE);
	size_t cron_size = sqlite3_column_bytes(row, CRON);
	size_t zone_size = sqlite3_column_bytes(row, ZONE);

	/* The NUL between the two. */
	cron_size += zone_size || !cron_size;
	if (cron_size + zone_size > TIMEWHEEL_RULE_MAX) {
		refuse_timer(restore, request->key, EMSGSIZE);
		return;
	}
	series->head = (struct timewheel_series){
		.first_ns = sqlite3_column_int64(row, DEADLINE),
		.due_ns = sqlite3_column_int64(row, SERIES_DUE),
		.next_ns = sqlite3_column_int64(row, SERIES_NEXT),
		.count = sqlite3_column_int64(row, SERIES_COUNT),
		.flags = sqlite3_column_int(row, SERIES_FLAGS),
		.rule_size = cron_size + zone_size,
	};
	memcpy(mempcpy(series->rule, cron, cron_size), zone, zone_size);
	request->series = &series->head;
	request->due_ns = request->count ? moved_by(sqlite3_column_int64(row, DUE), 0) : 0;
}

/* Copies the key and the payload to @room, and returns their end. */
static char *add_row(struct restore *restore, char *room)
{
	struct timewheel_job_request *request = &restore->requests[restore->count++];
	sqlite3_stmt *row = restore->rows;
	const char *key = sql_text(row, KEY);
	const void *payload = sqlite3_column_blob(row, PAYLOAD);
	size_t key_size = sqlite3_column_bytes(row, KEY), size = sqlite3_column_bytes(row, PAYLOAD);

	if (key_size > TIMEWHEEL_KEY_MAX || size > TIMEWHEEL_PAYLOAD_MAX) {
		refuse_timer(restore, key, EMSGSIZE);
		return room;
	}
	*request = (struct timewheel_job_request){
		.op = TIMEWHEEL_OP_RESTORE,
		.flags = restore->mode == RESTORE_AS_KEEPER ? TIMEWHEEL_NEW : 0,
		.key = memcpy(room, key, key_size + 1),
		.payload = size ? memcpy(room + key_size + 1, payload, size) : NULL,
		.payload_size = size,
		.state = strcmp(sql_text(row, STATE), "dead") == 0 ? TIMEWHEEL_STATE_DEAD : 0,
		.period_ns = sqlite3_column_int64(row, PERIOD),
		.data = sqlite3_column_int64(row, DATA),
		.count = sqlite3_column_int64(row, COUNT),
		.attempt = sqlite3_column_int64(row, ATTEMPT),
	};
	if (sqlite3_column_type(row, CRON) == SQLITE_NULL)
		add_times(restore, request);
	else
		add_series(restore, request);
	return room + key_size + 1 + size;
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
	struct timewheel_status status;
	struct timewheel *stage;
	struct restore *restore;
	int result = timewheel_open_in_process(&stage, NULL, TIMEWHEEL_OPEN_MANUAL_CLOCK);

	*needs = (struct restore_needs){};
	if (result)
		return store_fail(store, -result, "%s", strerror(-result));
	restore = restore_new(store, stored, stage, RESTORE_REPLACING);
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
