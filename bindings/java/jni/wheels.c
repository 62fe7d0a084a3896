// SPDX-License-Identifier: MIT
/* Opening wheels; their settings, counters and clocks; calendars; and the words for errors. */
#include "glue.h"
#include "served.h"

/* As in Native.java. */
enum kind { NAMED, USER, PRIVATE, IN_PROCESS };

/* As Settings.Field. */
enum field {
	LEASE, ATTEMPTS, BACKOFF, BACKOFF_MAX, MAX, MAX_BYTES, MAX_RUNNING, RATE, HISTORY,
	HISTORY_ROWS, RATE_PER, TICK, SLOTS, CLOCK, FIELDS
};

static struct timewheel_settings settings_of(JNIEnv *env, jlongArray fields)
{
	jlong field[FIELDS];

	(*env)->GetLongArrayRegion(env, fields, 0, FIELDS, field);
	return (struct timewheel_settings){
		.tick_ns = field[TICK], .lease_ns = field[LEASE], .max = field[MAX],
		.slots = field[SLOTS], .clock = field[CLOCK], .max_bytes = field[MAX_BYTES],
		.backoff_ns = field[BACKOFF], .backoff_max_ns = field[BACKOFF_MAX],
		.attempts = field[ATTEMPTS],
	};
}

static jint open_wheel(JNIEnv *env, jclass class, jint kind, jbyteArray name_bytes,
		       jlongArray fields, jint flags, jlongArray opened)
{
	struct timewheel_settings settings = settings_of(env, fields);
	struct timewheel *wheel = NULL;
	scoped_text *name = NULL;
	int err = copy_text(env, name_bytes, &name);

	if (err)
		return err;
	flags |= TIMEWHEEL_OPEN_NONBLOCK;
	if (kind == NAMED)
		err = timewheel_open_named(&wheel, name, flags);
	else if (kind == USER)
		err = timewheel_open_user(&wheel, flags);
	else if (kind == PRIVATE)
		err = timewheel_open_private(&wheel, &settings, flags);
	else
		err = timewheel_open_in_process(&wheel, &settings, flags);
	put_long(env, opened, handle_of(wheel));
	return err;
}

static void close_wheel(JNIEnv *env, jclass class, jlong wheel)
{
	timewheel_close(pointer_of(wheel));
}

/* It asks no relay. Without read access it fails, and then no deadline is ever shown. */
static jboolean has_realtime_clock(JNIEnv *env, jclass class, jlong wheel)
{
	struct timewheel_status status;

	return !tw_describe_at_once(pointer_of(wheel), &status) &&
	       status.settings.clock == TIMEWHEEL_CLOCK_REALTIME;
}

static jint clear(JNIEnv *env, jclass class, jlong wheel)
{
	return timewheel_clear(pointer_of(wheel));
}

static jint sync_wheel(JNIEnv *env, jclass class, jlong wheel)
{
	return timewheel_sync(pointer_of(wheel));
}

static jint advance(JNIEnv *env, jclass class, jlong wheel, jlong ns)
{
	return timewheel_advance(pointer_of(wheel), ns);
}

static jint set_wall_time(JNIEnv *env, jclass class, jlong wheel, jlong ns)
{
	return timewheel_set_wall_time(pointer_of(wheel), ns);
}

static jlong get_wall_time(JNIEnv *env, jclass class, jlong wheel)
{
	return timewheel_get_wall_time(pointer_of(wheel));
}

static void give_tuning(JNIEnv *env, jlongArray fields, const struct timewheel_tuning *tuning)
{
	const uint64_t field[FIELDS] = {
		[LEASE] = tuning->lease_ns, [ATTEMPTS] = tuning->attempts,
		[BACKOFF] = tuning->backoff_ns, [BACKOFF_MAX] = tuning->backoff_max_ns,
		[MAX] = tuning->max, [MAX_BYTES] = tuning->max_bytes,
		[MAX_RUNNING] = tuning->max_running, [RATE] = tuning->rate,
		[RATE_PER] = tuning->rate_ns, [HISTORY] = tuning->history_ns,
		[HISTORY_ROWS] = tuning->history_rows,
	};

	(*env)->SetLongArrayRegion(env, fields, 0, FIELDS, (const jlong *)field);
}

static jint tune(JNIEnv *env, jclass class, jlong wheel, jint change, jlongArray fields)
{
	struct timewheel_tuning tuning;
	jlong field[FIELDS];
	int err;

	(*env)->GetLongArrayRegion(env, fields, 0, FIELDS, field);
	tuning = (struct timewheel_tuning){
		.change = change, .lease_ns = field[LEASE], .attempts = field[ATTEMPTS],
		.backoff_ns = field[BACKOFF], .backoff_max_ns = field[BACKOFF_MAX],
		.max = field[MAX], .max_bytes = field[MAX_BYTES], .max_running = field[MAX_RUNNING],
		.rate = field[RATE], .rate_ns = field[RATE_PER], .history_ns = field[HISTORY],
		.history_rows = field[HISTORY_ROWS],
	};
	err = timewheel_tune(pointer_of(wheel), &tuning);
	if (!err)
		give_tuning(env, fields, &tuning);
	return err;
}

static void give_status(JNIEnv *env, jlongArray figures, const struct timewheel_status *status)
{
	const struct timewheel_counters *counters = &status->counters;
	const uint64_t figure[] = {
		status->instance, status->settings.tick_ns, counters->paused,
		status->flags & TIMEWHEEL_STATUS_THROTTLED,
		status->flags & TIMEWHEEL_STATUS_RELAYED,
		counters->pending, counters->due, counters->leased, counters->dead,
		counters->failing, counters->stored_bytes, counters->oldest_due_ns,
		counters->oldest_running_ms, counters->set, counters->cancelled,
		counters->delivered, counters->acked, counters->retried, counters->abandoned,
	};

	(*env)->SetLongArrayRegion(env, figures, 0, sizeof(figure) / sizeof(*figure),
				   (const jlong *)figure);
}

static jint describe(JNIEnv *env, jclass class, jlong wheel, jlongArray figures)
{
	struct timewheel_status status;
	int err = timewheel_describe(pointer_of(wheel), &status);

	if (!err)
		give_status(env, figures, &status);
	return err;
}

static jlong next_occurrence(JNIEnv *env, jclass class, jbyteArray rule_bytes,
			     jbyteArray zone_bytes, jlong after_ns, jobjectArray refusal)
{
	char reason[TIMEWHEEL_REASON_SIZE] = "";
	struct timewheel_calendar *calendar;
	scoped_text *rule = NULL;
	scoped_text *zone = NULL;
	jbyteArray words;
	jlong result;

	result = copy_text(env, rule_bytes, &rule) ?: copy_text(env, zone_bytes, &zone) ?:
		 timewheel_calendar_new(&calendar, rule, zone, reason);
	if (result) {
		words = new_text(env, reason);
		if (words)
			(*env)->SetObjectArrayElement(env, refusal, 0, words);
		return result;
	}
	result = timewheel_calendar_next(calendar, after_ns);
	timewheel_calendar_free(calendar);
	return result;
}

static jbyteArray explain_opening(JNIEnv *env, jclass class, jint err, jbyteArray name_bytes)
{
	char reason[TIMEWHEEL_REASON_SIZE];
	scoped_text *name = NULL;

	if (copy_text(env, name_bytes, &name))
		return NULL;
	timewheel_explain(err, name, reason);
	return new_text(env, reason);
}

static jbyteArray explain(JNIEnv *env, jclass class, jint err)
{
	return new_text(env, tw_explain_served(err) ?: strerrordesc_np(-err));
}

static jbyteArray name_error(JNIEnv *env, jclass class, jint err)
{
	return new_text(env, strerrorname_np(-err));
}

static jboolean is_away(JNIEnv *env, jclass class, jint err)
{
	return tw_server_is_away(err);
}

const JNINativeMethod wheel_methods[] = {
	{ "open", "(I" BYTES LONGS "I" LONGS ")I", open_wheel },
	{ "close", "(J)V", close_wheel },
	{ "hasRealtimeClock", "(J)Z", has_realtime_clock },
	{ "clear", "(J)I", clear },
	{ "sync", "(J)I", sync_wheel },
	{ "advance", "(JJ)I", advance },
	{ "setWallTime", "(JJ)I", set_wall_time },
	{ "wallTime", "(J)J", get_wall_time },
	{ "tune", "(JI" LONGS ")I", tune },
	{ "describe", "(J" LONGS ")I", describe },
	{ "nextOccurrence", "(" BYTES BYTES "J[" BYTES ")J", next_occurrence },
	{ "explainOpening", "(I" BYTES ")" BYTES, explain_opening },
	{ "explain", "(I)" BYTES, explain },
	{ "nameError", "(I)" BYTES, name_error },
	{ "isAway", "(I)Z", is_away },
	{}
};
