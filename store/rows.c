// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "lib/vocabulary.h"
#include "store/rows.h"

struct timewheel_tuning stored_tuning(const struct stored_wheel *wheel)
{
	struct timewheel_tuning tuning = wheel->tuning.max ? wheel->tuning :
							     tw_first_tuning(&wheel->plan.settings);

	tuning.change = TIMEWHEEL_TUNE_MAX_RUNNING | TIMEWHEEL_TUNE_RATE |
			TIMEWHEEL_TUNE_RATE_USED | TIMEWHEEL_TUNE_HISTORY |
			TIMEWHEEL_TUNE_HISTORY_ROWS;
	tuning.rate_used_ago_ns = MAX(timewheel_now(TIMEWHEEL_CLOCK_REALTIME) -
				      MAX(wheel->rate_used_ns, 0), 0);
	return tuning;
}

void wheel_row_make(struct wheel_row *row, const struct stored_wheel *wheel, int64_t commits)
{
	const struct timewheel_settings *settings = &wheel->plan.settings;
	const struct timewheel_tuning tuning = stored_tuning(wheel);
	const uint64_t numbers[] = {
		settings->tick_ns, settings->slots, settings->max, settings->max_bytes,
		settings->lease_ns, settings->attempts, settings->backoff_ns,
		settings->backoff_max_ns, wheel->plan.uid, wheel->plan.gid, wheel->plan.mode,
		wheel->paused, wheel->restored, wheel->copying, wheel->change, wheel->origin_ns,
		wheel->step_ns, wheel->epoch, commits, tuning.rate_used, tuning.max_running,
		tuning.rate, tuning.rate_ns, tuning.history_ns, tuning.history_rows,
		wheel->history_last, wheel->history_state,
		wheel->rate_used_ns ?: timewheel_now(TIMEWHEEL_CLOCK_REALTIME),
	};

	*row = (struct wheel_row){};
	snprintf(row->instance, sizeof(row->instance), "%016" PRIx64, wheel->instance);
	row->of[WHEEL_NAME] = text_value(wheel->name ?: "");
	row->of[WHEEL_WRITTEN] = number_value(timewheel_now(TIMEWHEEL_CLOCK_REALTIME));
	row->of[WHEEL_CLOCK] = text_value(tw_name_of_clock(settings->clock));
	row->of[WHEEL_INSTANCE] = text_value(row->instance);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		row->of[WHEEL_TICK + i] = number_value((int64_t)numbers[i]);
	row->of[WHEEL_CHECKSUM] = values_checksum(row->of, WHEEL_CHECKSUM);
}

static bool is_sound_offset(int64_t ns)
{
	return ns > -(int64_t)TIMEWHEEL_HORIZON_NS * 2 && ns < (int64_t)TIMEWHEEL_HORIZON_NS * 2;
}

/* For a wheel whose settings are sound. Returns whether the rest is. */
static bool read_tuning(struct stored_wheel *wheel, const struct value *of)
{
	struct timewheel_tuning *tuning = &wheel->tuning;

	*tuning = tw_first_tuning(&wheel->plan.settings);
	tuning->rate_used = of[WHEEL_RATE_USED].number;
	tuning->max_running = of[WHEEL_MAX_RUNNING].number;
	tuning->rate = of[WHEEL_RATE].number;
	tuning->rate_ns = of[WHEEL_RATE_NS].number;
	if (of[WHEEL_HISTORY_NS].type)
		tuning->history_ns = of[WHEEL_HISTORY_NS].number;
	if (of[WHEEL_HISTORY_ROWS].type)
		tuning->history_rows = of[WHEEL_HISTORY_ROWS].number;
	if (!tw_tune_settings(&wheel->plan.settings, tuning))
		return true;
	*tuning = tw_first_tuning(&wheel->plan.settings);
	return false;
}

const char *wheel_row_read(sqlite3_stmt *statement, struct stored_wheel *wheel, int64_t *commits)
{
	struct value of[NR_WHEEL_COLUMNS];
	const char *fault = NULL;

	values_read(statement, of, NR_WHEEL_COLUMNS);
	*commits = of[WHEEL_COMMITS].number;
	*wheel = (struct stored_wheel){
		.name = wheel->name,
		.plan = {
			.settings = {
				.tick_ns = of[WHEEL_TICK].number,
				.slots = of[WHEEL_SLOTS].number,
				.max = of[WHEEL_MAX].number,
				.max_bytes = of[WHEEL_MAX_BYTES].number,
				.lease_ns = of[WHEEL_LEASE].number,
				.attempts = of[WHEEL_ATTEMPTS].number,
				.backoff_ns = of[WHEEL_BACKOFF].number,
				.backoff_max_ns = of[WHEEL_BACKOFF_MAX].number,
			},
			.uid = of[WHEEL_UID].number,
			.gid = of[WHEEL_GID].number,
			.mode = of[WHEEL_MODE].number,
		},
		.paused = of[WHEEL_PAUSED].number,
		.instance = g_ascii_strtoull(text_in(&of[WHEEL_INSTANCE]), NULL, 16),
		.restored = of[WHEEL_RESTORED].number,
		.copying = of[WHEEL_COPYING].number,
		.change = of[WHEEL_CHANGE].number,
		.epoch = of[WHEEL_EPOCH].number,
		.origin_ns = of[WHEEL_ORIGIN].number,
		.step_ns = of[WHEEL_STEP].number,
		.rate_used_ns = of[WHEEL_RATE_USED_NS].number,
		.history_last = CLAMP(of[WHEEL_HISTORY_LAST].number, 0, INT64_MAX / 2),
		.history_state = of[WHEEL_HISTORY_STATE].number,
	};
	if (!values_fit(of, WHEEL_CHECKSUM, &of[WHEEL_CHECKSUM]))
		fault = "the wheel's settings do not fit their checksum";
	if (!tw_read_clock_name(text_in(&of[WHEEL_CLOCK]), &wheel->plan.settings.clock) ||
	    tw_complete_settings(&wheel->plan.settings) || wheel->plan.mode > 0777) {
		fault = "the wheel's settings are out of range";
		wheel->plan = (struct timewheel_create){};
		tw_complete_settings(&wheel->plan.settings);
	}
	if (!read_tuning(wheel, of))
		fault = "the wheel's settings are out of range";
	if (!is_sound_offset(wheel->origin_ns) || !is_sound_offset(wheel->step_ns)) {
		fault = "the wheel's times are out of range";
		wheel->origin_ns = 0;
		wheel->step_ns = 0;
	}
	return fault;
}

static const char *state_of(const struct timewheel_job *job)
{
	if (job->state == TIMEWHEEL_STATE_DEAD)
		return "dead";
	return job->state == TIMEWHEEL_STATE_LEASED ? "leased" : "pending";
}

static void add_series(struct value *of, const struct timewheel_series *series)
{
	const char *rule = ((const struct series_and_rule *)series)->rule;
	int size = (int)series->rule_size, cron_size = (int)strlen(rule);
	int zone_size = MAX(size - cron_size - 1, 0);

	of[TIMER_CRON] = bytes_value(SQLITE_TEXT, rule, zone_size ? cron_size : size);
	of[TIMER_ZONE] = bytes_value(SQLITE_TEXT, rule + size - zone_size, zone_size);
	of[TIMER_SERIES_DUE] = number_value(series->due_ns);
	of[TIMER_SERIES_NEXT] = number_value(series->next_ns);
	of[TIMER_SERIES_COUNT] = number_value((int64_t)series->count);
	of[TIMER_SERIES_FLAGS] = number_value(series->flags);
}

static bool is_due_on_wall(const struct timer_row *row)
{
	return row->of[TIMER_ON_WALL].number && !row->of[TIMER_COUNT].number &&
	       !timer_row_is(row, "dead");
}

void timer_row_make(struct timer_row *row, const struct stored_wheel *wheel,
		    const struct timewheel_job *job)
{
	bool on_wall = job->flags & TIMEWHEEL_RECORD_WALL, due_on_wall;
	int64_t origin = wheel->origin_ns;

	*row = (struct timer_row){ {
		[TIMER_KEY] = text_value(job->key),
		[TIMER_STATE] = text_value(state_of(job)),
		[TIMER_DEADLINE] = number_value(job->deadline_ns + (on_wall ? 0 : origin)),
		[TIMER_PERIOD] = number_value((int64_t)job->period_ns),
		[TIMER_DATA] = number_value((int64_t)job->data),
		[TIMER_COUNT] = number_value((int64_t)job->count),
		[TIMER_ATTEMPT] = number_value(job->attempt),
		[TIMER_EPOCH] = number_value(wheel->epoch),
		[TIMER_ON_WALL] = number_value(on_wall),
	} };
	due_on_wall = is_due_on_wall(row);
	if (job->due_ns != job->deadline_ns || on_wall != due_on_wall)
		row->of[TIMER_DUE] = number_value(job->due_ns + (due_on_wall ? 0 : origin));
	if (job->receipt)
		row->of[TIMER_RECEIPT] = number_value((int64_t)job->receipt);
	if (job->flags & TIMEWHEEL_RECORD_EXTRA)
		row->of[TIMER_EXTRA] = number_value(true);
	if (job->error)
		row->of[TIMER_ERROR] = text_value(job->error);
	if (job->series)
		add_series(row->of, job->series);
	if (job->payload)
		row->of[TIMER_PAYLOAD] = bytes_value(SQLITE_BLOB, job->payload, job->payload_size);
	timer_row_seal(row);
}

/* The payload has a checksum of its own, since most changes come without it. */
void timer_row_seal(struct timer_row *row)
{
	row->of[TIMER_CHECKSUM] = values_checksum(row->of, TIMER_CHECKSUM);
	if (row->of[TIMER_PAYLOAD].type)
		row->of[TIMER_PAYLOAD_CHECKSUM] = values_checksum(&row->of[TIMER_PAYLOAD], 1);
}

/* No wheel takes a time before 1970, or one as late as INT64_MAX. */
static void move_time(struct value *time, int64_t step)
{
	int64_t sum;

	if (__builtin_add_overflow(time->number, step, &sum))
		sum = step > 0 ? INT64_MAX : 0;
	if (time->type)
		time->number = MAX(sum, 0);
}

void timer_row_end_epoch(struct timer_row *row, const struct stored_wheel *wheel)
{
	int64_t step = row->of[TIMER_EPOCH].number == wheel->epoch ? wheel->step_ns : 0;

	move_time(&row->of[TIMER_DEADLINE], row->of[TIMER_ON_WALL].number ? 0 : step);
	move_time(&row->of[TIMER_DUE], is_due_on_wall(row) ? 0 : step);
	row->of[TIMER_EPOCH] = number_value(0);
}

bool timer_row_get_series(const struct timer_row *row, struct series_and_rule *series)
{
	const struct value *of = row->of;
	size_t cron_size = of[TIMER_CRON].number, zone_size = of[TIMER_ZONE].number;
	/* The NUL between the two. */
	size_t zone_at = cron_size + (zone_size || !cron_size);

	if (zone_at + zone_size > TIMEWHEEL_RULE_MAX)
		return false;
	*series = (struct series_and_rule){ {
		.first_ns = of[TIMER_DEADLINE].number,
		.due_ns = of[TIMER_SERIES_DUE].number,
		.next_ns = of[TIMER_SERIES_NEXT].number,
		.count = of[TIMER_SERIES_COUNT].number,
		.flags = of[TIMER_SERIES_FLAGS].number,
		.rule_size = zone_at + zone_size,
	} };
	memcpy(series->rule, of[TIMER_CRON].bytes, cron_size);
	memcpy(series->rule + zone_at, text_in(&of[TIMER_ZONE]), zone_size);
	return true;
}

/* SQLite holds a column to its type only when it is written. */
static bool has_right_types(const struct value *of)
{
	int rule_type = of[TIMER_CRON].type ? SQLITE_TEXT : 0;

	for (int i = TIMER_DEADLINE; i <= TIMER_ON_WALL; i++)
		if (of[i].type != SQLITE_INTEGER && (i != TIMER_DUE || of[i].type))
			return false;
	/* One bit makes the payload's checksum NULL, and SQLite then reads it as payload. */
	if (of[TIMER_CHECKSUM].type && !of[TIMER_PAYLOAD_CHECKSUM].type)
		return false;
	return of[TIMER_KEY].type == SQLITE_TEXT && of[TIMER_PAYLOAD].type == SQLITE_BLOB &&
	       (!of[TIMER_ERROR].type || of[TIMER_ERROR].type == SQLITE_TEXT) &&
	       of[TIMER_CRON].type == rule_type &&
	       (!of[TIMER_ZONE].type || of[TIMER_ZONE].type == rule_type);
}

static bool would_be_taken(struct timer_row row, const struct stored_wheel *wheel)
{
	const struct value *of = row.of;
	uint64_t period = of[TIMER_PERIOD].number;
	bool is_dead = timer_row_is(&row, "dead");
	const char *key = of[TIMER_KEY].bytes;
	struct series_and_rule series;

	timer_row_end_epoch(&row, wheel);
	if (strlen(key) != of[TIMER_KEY].number || tw_fault_of_key(key) ||
	    !(is_dead || timer_row_is(&row, "pending") || timer_row_is(&row, "leased")) ||
	    !tw_is_wall_time(MAX(of[TIMER_DEADLINE].number, of[TIMER_DUE].number)) ||
	    period > TIMEWHEEL_HORIZON_NS || (period && (is_dead || of[TIMER_CRON].type)) ||
	    (of[TIMER_EXTRA].number && (is_dead || !(period || of[TIMER_CRON].type))) ||
	    of[TIMER_PAYLOAD].number > TIMEWHEEL_PAYLOAD_MAX)
		return false;
	return !of[TIMER_CRON].type ||
	       (timer_row_get_series(&row, &series) && tw_is_sound_series(&series.head));
}

bool timer_row_is_sound(const struct timer_row *row, const struct stored_wheel *wheel)
{
	const struct value *of = row->of;

	return has_right_types(of) && values_fit(of, TIMER_CHECKSUM, &of[TIMER_CHECKSUM]) &&
	       values_fit(&of[TIMER_PAYLOAD], 1, &of[TIMER_PAYLOAD_CHECKSUM]) &&
	       would_be_taken(*row, wheel);
}
