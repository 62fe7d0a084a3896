// SPDX-License-Identifier: MIT
/*
 * Requests and tunings for the table. Each is first tried on a wheel of the relay's own, so that
 * it is refused as any wheel would refuse it.
 */
#include <errno.h>
#include <stdlib.h>

#include "lib/frames.h"
#include "lib/vocabulary.h"
#include "postgres/question.h"

#define PRESENCE_FLAGS	(TIMEWHEEL_NEW | TIMEWHEEL_EXISTING)
/* So that one question does not hold up the claims for long. The library sends the rest again. */
#define MOST_REQUESTS	256

/* NULL for one that is the local wheel's own. */
static const char *verb_of(uint16_t op)
{
	static const char *const verbs[] = {
		[TIMEWHEEL_OP_SET] = "set", [TIMEWHEEL_OP_RESTORE] = "set",
		[TIMEWHEEL_OP_CANCEL] = "cancel", [TIMEWHEEL_OP_REVIVE] = "revive",
		[TIMEWHEEL_OP_PAUSE] = "pause", [TIMEWHEEL_OP_RESUME] = "resume",
		[TIMEWHEEL_OP_MOVE] = "move", [TIMEWHEEL_OP_RUN_NOW] = "run now",
	};

	return op < G_N_ELEMENTS(verbs) ? verbs[op] : NULL;
}

/* The stage is empty, so it is not asked whether a job is there. */
static int rehearse(struct timewheel *stage, struct timewheel_keyed_request keyed)
{
	int err;

	if ((keyed.request.flags & PRESENCE_FLAGS) == TIMEWHEEL_EXISTING &&
	    (keyed.request.op == TIMEWHEEL_OP_SET || keyed.request.op == TIMEWHEEL_OP_RESTORE))
		keyed.request.flags &= ~TIMEWHEEL_EXISTING;
	err = stage->backend->submit(stage, &keyed, 1);
	timewheel_clear(stage);
	return err == -ENOENT ? 0 : MIN(err, 0);
}

static char *text_at(uint64_t address, size_t size)
{
	return g_strndup(size ? tw_pointer(address) : "", size);
}

static char *key_of(const struct timewheel_keyed_request *keyed)
{
	if (keyed->key_size)
		return text_at(keyed->key, keyed->key_size);
	return g_strdup_printf("%" G_GUINT64_FORMAT, (uint64_t)keyed->request.id);
}

/* A delay counts from the database's time, and so does a time on the wheel's clock. */
static void put_time(const struct desk *desk, const struct question *question, json *request,
		     const struct timewheel_request *plain)
{
	int64_t when = (int64_t)(plain->flags & TIMEWHEEL_DEFAULT_DELAY ? plain->period_ns :
									  plain->when_ns);
	int64_t offset = wall_offset_for(desk, question);

	if (plain->flags & TIMEWHEEL_WALL_CLOCK || (plain->flags & TIMEWHEEL_ABSOLUTE && !offset))
		put_number(request, "time_ns", when);
	else if (plain->flags & TIMEWHEEL_ABSOLUTE)
		put_number(request, "delay_ns",
			   when - (timewheel_now(TIMEWHEEL_CLOCK_REALTIME) - offset));
	else
		put_number(request, "delay_ns", when);
}

/* It has been rehearsed. The asker found the first occurrence by its clock, which may be wrong. */
static int put_series(const struct desk *desk, json *request, json *job,
		      const struct timewheel_keyed_request *keyed)
{
	const struct timewheel_series *series = tw_pointer(keyed->series);
	char rule[TIMEWHEEL_RULE_MAX + 2] = "";
	const char *zone = strchr(memcpy(rule, series + 1, series->rule_size), '\0') + 1;
	struct timewheel_calendar *calendar;
	int64_t first = series->first_ns;
	int err = timewheel_calendar_new(&calendar, rule, zone, NULL);

	if (err)
		return err;
	if (keyed->request.op == TIMEWHEEL_OP_SET)
		first = timewheel_calendar_next(calendar, elapsed() + desk->database_offset);
	else
		put_number(request, "ready_ns", MAX(series->due_ns, (int64_t)keyed->due_ns));
	put_number(request, "time_ns", first);
	put_text(job, "cron", timewheel_calendar_rule(calendar));
	put_text(job, "zone", timewheel_calendar_zone(calendar));
	timewheel_calendar_free(calendar);
	return first < 0 ? (int)first : 0;
}

static void put_history(const struct desk *desk, json *request, json *job,
			const struct timewheel_keyed_request *keyed)
{
	g_autofree char *error = text_at(keyed->error, MIN(keyed->error_size, TIMEWHEEL_ERROR_MAX));
	uint32_t limit = desk->local->tuning.attempts;
	bool is_dead = keyed->state == TIMEWHEEL_STATE_DEAD;
	bool is_spent = keyed->count && limit && keyed->attempt >= limit && !keyed->series &&
			!keyed->request.period_ns;

	if (keyed->count) {
		put_number(job, "attempts", MIN(keyed->attempt, INT32_MAX));
		put_number(job, "occurrences", (int64_t)MIN(keyed->count, INT64_MAX));
	}
	if (keyed->marks & TIMEWHEEL_RECORD_FAILED)
		put_text(job, "error", error);
	else if (is_spent && !is_dead)
		put_text(job, "error", tw_error_of_lapsed_lease());
	if (keyed->request.flags & TIMEWHEEL_WALL_CLOCK)
		put_number(request, "ready_ns", (int64_t)keyed->due_ns);
	else if (!keyed->series && keyed->due_ns > keyed->request.when_ns)
		put_number(request, "ready_after_ns",
			   (int64_t)(keyed->due_ns - keyed->request.when_ns));
	put_if(request, "is_dead", is_dead || is_spent);
	put_if(request, "is_extra", keyed->marks & TIMEWHEEL_RECORD_EXTRA);
}

static int put_job(const struct desk *desk, json *request,
		   const struct timewheel_keyed_request *keyed)
{
	g_autofree char *payload = g_base64_encode(tw_pointer(keyed->payload), keyed->payload_size);
	const struct timewheel_request *plain = &keyed->request;
	json *job = json_object_new_object();

	put(request, "job", job);
	put(request, "payload", json_object_new_string(payload));
	if (plain->data)
		put_number(job, "data", (int64_t)plain->data);
	if (plain->period_ns)
		put_number(job, "period_ns", (int64_t)plain->period_ns);
	if (plain->op == TIMEWHEEL_OP_RESTORE)
		put_history(desk, request, job, keyed);
	else
		put_if(request, "keeps_phase",
		       keyed->series || plain->flags & TIMEWHEEL_DEFAULT_DELAY);
	return keyed->series ? put_series(desk, request, job, keyed) : 0;
}

static int add_request(struct desk *desk, const struct question *question, json *requests,
		       const struct timewheel_keyed_request *keyed)
{
	const struct timewheel_request *plain = &keyed->request;
	bool sets = plain->op == TIMEWHEEL_OP_SET || plain->op == TIMEWHEEL_OP_RESTORE;
	int err = verb_of(plain->op) ? rehearse(desk->stage, *keyed) : -EINVAL;
	scoped_json request = NULL;
	g_autofree char *key = NULL;

	if (err)
		return err;
	key = key_of(keyed);
	request = json_object_new_object();
	put_text(request, "verb", verb_of(plain->op));
	put_text(request, "key", key);
	if (plain->flags & PRESENCE_FLAGS)
		put_text(request, "demand", plain->flags & TIMEWHEEL_NEW ? "new" : "existing");
	if ((sets && !keyed->series) || plain->op == TIMEWHEEL_OP_MOVE)
		put_time(desk, question, request, plain);
	err = sets ? put_job(desk, request, keyed) : 0;
	if (err)
		return err;
	json_object_array_add(requests, g_steal_pointer(&request));

	/* So no worker here gets a job as it was, once the request has returned. */
	if (plain->op == TIMEWHEEL_OP_PAUSE)
		local_withdraw_untaken(desk->local, NULL);
	else
		local_withdraw_untaken(desk->local, key);
	return 0;
}

/* Returns its bytes, or 0 if it is malformed. */
static size_t next_request(const struct tw_question *heard, size_t at,
			   struct timewheel_keyed_request *keyed)
{
	size_t left = heard->frame.size - at;

	if (heard->frame.kind == TW_FRAME_SUBMIT)
		return tw_unpack_request(heard->body + at, left, keyed);
	*keyed = (struct timewheel_keyed_request){};
	if (left < sizeof(keyed->request))
		return 0;
	memcpy(&keyed->request, heard->body + at, sizeof(keyed->request));
	return keyed->request.op == TIMEWHEEL_OP_RESTORE ? 0 : sizeof(keyed->request);
}

/* It takes those before the first that is refused, which the library then sends by itself. */
static int ask_requests(struct desk *desk, struct question *question)
{
	json *requests = json_object_new_array();
	struct timewheel_keyed_request keyed;
	size_t at = 0, bytes;
	int err = may(question, TIMEWHEEL_ASKER_WRITES) ? 0 : -EBADF;

	question->changes = true;
	put_text(question->for_table, "kind", "requests");
	put(question->for_table, "requests", requests);
	for (; !err && at < question->heard->frame.size && length_of(requests) < MOST_REQUESTS;
	     at += bytes) {
		bytes = next_request(question->heard, at, &keyed);
		err = bytes ? add_request(desk, question, requests, &keyed) : -EINVAL;
	}
	return length_of(requests) ? NEEDS_TABLE : err;
}

static int finish_requests(struct desk *desk, struct question *question, const json *answer)
{
	static const struct {
		const char *fault;
		int error;
	} faults[] = {
		{ "exists", EEXIST }, { "missing", ENOENT }, { "busy", EBUSY }, { "repeats", EDOM },
	};

	if (number_in(answer, "count"))
		return (int)number_in(answer, "count");
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
		if (!g_strcmp0(text_in(answer, "fault"), faults[i].fault))
			return -faults[i].error;
	return -EIO;
}

const struct question_kind requests_kind = { ask_requests, NULL, finish_requests };

/* The stage gets the queue's settings, and then the change. */
static int try_tuning(struct desk *desk, struct timewheel_tuning *tuning)
{
	struct timewheel_tuning present = desk->local->tuning;
	const uint32_t not_for_queues = TIMEWHEEL_TUNE_MAX | TIMEWHEEL_TUNE_MAX_BYTES |
					TIMEWHEEL_TUNE_RATE_USED;
	int err;

	if (tuning->change & (TIMEWHEEL_TUNE_MAX | TIMEWHEEL_TUNE_MAX_BYTES) ||
	    (tuning->change & TIMEWHEEL_TUNE_LEASE && !tuning->lease_ns))
		return -EINVAL;
	present.change = (2 * TIMEWHEEL_TUNE_RATE_USED - 1) & ~not_for_queues;
	tuning->change &= ~not_for_queues;
	err = timewheel_tune(desk->stage, &present) ?: timewheel_tune(desk->stage, tuning);
	return err ?: tuning->lease_ns < desk->local->at_start.settings.tick_ns ? -EINVAL : 0;
}

/* Even a look takes a round, so that it shows a change which another host has just made. */
static int ask_tuning(struct desk *desk, struct question *question)
{
	struct timewheel_tuning tuning;
	int err;

	if (question->heard->frame.size != sizeof(tuning))
		return -EINVAL;
	memcpy(&tuning, question->heard->body, sizeof(tuning));
	question->changes = tuning.change;
	if (!may(question, question->changes ? TIMEWHEEL_ASKER_WRITES : TIMEWHEEL_ASKER_READS))
		return -EBADF;
	err = try_tuning(desk, &tuning);
	if (err)
		return err;
	if (!question->changes) {
		g_clear_pointer(&question->for_table, json_object_put);
		return NEEDS_TABLE;
	}
	put_text(question->for_table, "kind", "tune");
	put_number(question->for_table, "revision", desk->local->revision);
	put(question->for_table, "settings", tuning_to_json(tuning));
	return NEEDS_TABLE;
}

static int finish_tuning(struct desk *desk, struct question *question, const json *answer)
{
	struct timewheel_tuning own = {}, queues = desk->local->tuning;
	int err = timewheel_tune(desk->local->wheel, &own);

	queues.max = own.max;
	queues.max_bytes = own.max_bytes;
	g_byte_array_append(question->body, (const void *)&queues, sizeof(queues));
	return err;
}

const struct question_kind tuning_kind = { ask_tuning, NULL, finish_tuning };
