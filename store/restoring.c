// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <string.h>

#include "cli/clock.h"
#include "store/restoring.h"
#include "store/schema.h"
#include "program/messages.h"
#include "cli/wheel.h"

#define BATCH		256
#define BATCH_BYTES	(4 * TIMEWHEEL_PAYLOAD_MAX)
/* A wheel gives overdue timers in the order they were set. So those, and these, are sorted. */
#define SOON_NS		(30 * (int64_t)TIMEWHEEL_SECOND)

/* Whoever held a lease is gone with the old wheel. */
#define DEADLINE	WALL_DEADLINE("?2")
#define DUE		"iif(state = 'leased', " DEADLINE ", " WALL_DUE("?2") ")"
#define COLUMNS		"key, payload, state, " DEADLINE ", " DUE ", period_ns, data, count, " \
			"attempt, on_wall, cron, zone, series_due_ns, series_next_ns, " \
			"series_count, series_flags"
#define ROW_BYTES	(TIMEWHEEL_KEY_MAX + TIMEWHEEL_RULE_MAX + 3 + TIMEWHEEL_PAYLOAD_MAX)

/* Only rowids are sorted, so that payloads need no room and a deleted row stays away. */
static const char *const passes[] = {
	"SELECT " COLUMNS " FROM (SELECT rowid AS row FROM stored_timers WHERE " DUE " <= ?1 "
	"ORDER BY " DUE ", rowid LIMIT -1) CROSS JOIN stored_timers ON stored_timers.rowid = row",
	"SELECT " COLUMNS " FROM stored_timers WHERE " DUE " > ?1",
};

struct restoring {
	struct store *store;
	struct timewheel *wheel;
	const struct stored_wheel *stored;
	int64_t soon, step_ns;	/* as they were at the start */
	size_t pass;
	sqlite3_stmt *rows;
	size_t next, count;
	struct timewheel_job_request requests[BATCH];
	struct timewheel_series series[BATCH];
	char bytes[BATCH_BYTES];
};

struct restoring *restoring_new(struct store *store, struct timewheel *wheel,
				const struct stored_wheel *stored)
{
	struct restoring *restoring = g_new0(struct restoring, 1);

	restoring->store = store;
	restoring->wheel = wheel;
	restoring->stored = stored;
	restoring->soon = wall_clock_now() + SOON_NS;
	restoring->step_ns = stored->step_ns;
	return restoring;
}

void restoring_free(struct restoring *restoring)
{
	if (restoring)
		sqlite3_finalize(restoring->rows);
	g_free(restoring);
}

static noreturn void fail_to_read(const struct restoring *restoring)
{
	fail(EXIT_REFUSED, "cannot read %s: %s", restoring->store->path,
	     sqlite3_errmsg(restoring->store->db));
}

static noreturn void fail_at(const struct restoring *restoring, const char *key, const char *why)
{
	fail(EXIT_BAD_INPUT, "cannot restore the timer '%s' of %s: %s. Mend or delete its row in "
	     "stored_timers, and start again", key, restoring->store->path, why);
}

static bool next_row(struct restoring *restoring)
{
	while (restoring->pass < G_N_ELEMENTS(passes)) {
		int result;

		if (!restoring->rows) {
			if (sqlite3_prepare_v2(restoring->store->db, passes[restoring->pass], -1,
					       &restoring->rows, NULL))
				fail_to_read(restoring);
			sqlite3_bind_int64(restoring->rows, 1, restoring->soon);
			sqlite3_bind_int64(restoring->rows, 2, restoring->step_ns);
		}
		result = sqlite3_step(restoring->rows);
		if (result == SQLITE_ROW)
			return true;
		if (result != SQLITE_DONE)
			fail_to_read(restoring);
		sqlite3_finalize(g_steal_pointer(&restoring->rows));
		restoring->pass++;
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

/*
 * From wall-clock times as of the start. A delay goes by elapsed time, so that a step
 * amid the restore parts no timer from its row; unless it ended before the boot.
 */
static void set_times(const struct restoring *restoring, struct timewheel_job_request *request,
		      int64_t deadline, int64_t due)
{
	int64_t offset = -restoring->step_ns - restoring->stored->origin_ns;

	if (sqlite3_column_int(restoring->rows, 9)) {
		request->flags |= TIMEWHEEL_WALL_CLOCK;
		offset = 0;
	} else if (deadline >= -offset) {
		request->flags |= TIMEWHEEL_ABSOLUTE;
	} else {
		request->flags |= TIMEWHEEL_WALL_CLOCK | TIMEWHEEL_CONVERT_ONCE;
		offset = restoring->stored->step_ns - restoring->step_ns;
	}
	request->when_ns = moved_by(deadline, offset);
	request->due_ns = moved_by(due, offset);
}

/* Copies the rule and the zone to @room, and returns their end. */
static char *add_series(struct restoring *restoring, struct timewheel_job_request *request,
			char *room)
{
	struct timewheel_series *series = &restoring->series[request - restoring->requests];
	sqlite3_stmt *row = restoring->rows;
	const char *cron = (const char *)sqlite3_column_text(row, 10);
	const char *zone = (const char *)sqlite3_column_text(row, 11);

	if (!cron || !zone || strlen(cron) + strlen(zone) > TIMEWHEEL_RULE_MAX)
		fail_at(restoring, request->key, "its rule or its zone is missing or too long");
	*series = (struct timewheel_series){
		.first_ns = sqlite3_column_int64(row, 3),
		.due_ns = sqlite3_column_int64(row, 12),
		.next_ns = sqlite3_column_int64(row, 13),
		.count = sqlite3_column_int64(row, 14),
		.flags = sqlite3_column_int(row, 15),
	};
	request->series = series;
	request->due_ns = request->count ? moved_by(sqlite3_column_int64(row, 4), 0) : 0;
	request->cron = room;
	room = stpcpy(room, cron) + 1;
	request->zone = room;
	return stpcpy(room, zone) + 1;
}

/* Copies the key and the payload to @room, and returns their end. */
static char *add_row(struct restoring *restoring, char *room)
{
	struct timewheel_job_request *request = &restoring->requests[restoring->count++];
	sqlite3_stmt *row = restoring->rows;
	const char *key = (const char *)sqlite3_column_text(row, 0);
	const char *state = (const char *)sqlite3_column_text(row, 2);
	const void *payload = sqlite3_column_blob(row, 1);
	size_t key_size = sqlite3_column_bytes(row, 0), size = sqlite3_column_bytes(row, 1);

	if (!key || !state)
		fail_to_read(restoring);
	if (key_size > TIMEWHEEL_KEY_MAX || size > TIMEWHEEL_PAYLOAD_MAX)
		fail_at(restoring, key, explain(-EMSGSIZE));
	*request = (struct timewheel_job_request){
		.op = TIMEWHEEL_OP_RESTORE,
		.flags = TIMEWHEEL_NEW,
		.key = memcpy(room, key, key_size + 1),
		.payload = size ? memcpy(room + key_size + 1, payload, size) : NULL,
		.payload_size = size,
		.state = strcmp(state, "dead") == 0 ? TIMEWHEEL_STATE_DEAD : 0,
		.period_ns = sqlite3_column_int64(row, 5),
		.data = sqlite3_column_int64(row, 6),
		.count = sqlite3_column_int64(row, 7),
		.attempt = sqlite3_column_int64(row, 8),
	};
	room += key_size + 1 + size;
	if (sqlite3_column_type(row, 10) != SQLITE_NULL)
		return add_series(restoring, request, room);
	set_times(restoring, request, sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4));
	return room;
}

static void fill_batch(struct restoring *restoring)
{
	char *room = restoring->bytes;
	char *last = room + BATCH_BYTES - ROW_BYTES;

	restoring->next = 0;
	restoring->count = 0;
	while (restoring->count < BATCH && room <= last && next_row(restoring))
		room = add_row(restoring, room);
}

void restoring_forget(struct restoring *restoring, const char *key)
{
	struct timewheel_job_request *requests = restoring->requests;

	for (size_t i = restoring->next; i < restoring->count; i++) {
		if (strcmp(requests[i].key, key) == 0) {
			restoring->count--;
			memmove(&requests[i], &requests[i + 1],
				(restoring->count - i) * sizeof(*requests));
			return;
		}
	}
}

/* A wheel may have held more than its limits, if they were lowered. */
static bool lift_limits(const struct restoring *restoring)
{
	struct timewheel_settings now = status_of(restoring->wheel).settings;
	const char *name = restoring->stored->name;

	check_admin(timewheel_change_max(name, TIMEWHEEL_TIMERS_MAX), "make room in", name);
	check_admin(timewheel_change_max_bytes(name, TIMEWHEEL_BYTES_MAX), "make room in", name);
	return now.max != TIMEWHEEL_TIMERS_MAX || now.max_bytes != TIMEWHEEL_BYTES_MAX;
}

/* Also those that a keeper lifted before it was killed. */
static void put_limits_back(const struct restoring *restoring)
{
	const struct timewheel_settings *wanted = &restoring->stored->plan.settings;
	struct timewheel_settings now = status_of(restoring->wheel).settings;
	const char *name = restoring->stored->name;

	if (now.max == TIMEWHEEL_TIMERS_MAX && now.max != wanted->max)
		check_admin(timewheel_change_max(name, wanted->max), "change", name);
	if (now.max_bytes == TIMEWHEEL_BYTES_MAX && now.max_bytes != wanted->max_bytes)
		check_admin(timewheel_change_max_bytes(name, wanted->max_bytes), "change", name);
}

bool restore_some(struct restoring *restoring)
{
	if (restoring->next == restoring->count)
		fill_batch(restoring);
	if (!restoring->count && restoring->pass == G_N_ELEMENTS(passes)) {
		put_limits_back(restoring);
		return false;
	}
	while (restoring->next < restoring->count) {
		size_t applied;
		int err = timewheel_submit_jobs(restoring->wheel,
						restoring->requests + restoring->next,
						restoring->count - restoring->next, &applied);

		restoring->next += applied;
		if (err == -ESTALE)
			break;
		if (err == -EEXIST)
			restoring->next++;
		else if (err == -EINVAL || err == -ERANGE || err == -EMSGSIZE)
			fail_at(restoring, restoring->requests[restoring->next].key, explain(err));
		else if (err != -ENOSPC || !lift_limits(restoring))
			check(err, "restore the wheel");
	}
	return true;
}
