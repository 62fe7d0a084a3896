// SPDX-License-Identifier: MIT
#include <errno.h>

#include "lib/vocabulary.h"
#include "store/rewind.h"

/* After a smaller step back no occurrence repeats, as on any wheel. */
#define DAY_NS	(24 * (int64_t)TIMEWHEEL_HOUR)

/* A timer as it was stored. */
struct place {
	int64_t restored_ns, deadline_ns, due_ns;
	uint64_t period_ns, count;
	uint32_t attempt;
	struct series_and_rule *series;
};

static void free_place(void *place)
{
	g_free(((struct place *)place)->series);
	g_free(place);
}

void rewind_remember(struct rewind *rewind, const struct timer_row *row)
{
	const struct value *of = row->of;
	bool waits = of[TIMER_DUE].type && timer_row_is(row, "pending");
	bool repeats = of[TIMER_PERIOD].number || of[TIMER_CRON].type;
	struct place *place;
	int64_t now;

	if (!repeats && !waits)
		return;
	now = timewheel_now(TIMEWHEEL_CLOCK_REALTIME);
	if (of[repeats ? TIMER_DEADLINE : TIMER_DUE].number > now - DAY_NS)
		return;
	place = g_new(struct place, 1);
	*place = (struct place){
		.restored_ns = now,
		.deadline_ns = of[TIMER_DEADLINE].number,
		.due_ns = of[waits ? TIMER_DUE : TIMER_DEADLINE].number,
		.period_ns = of[TIMER_PERIOD].number,
		.count = of[TIMER_COUNT].number,
		.attempt = of[TIMER_ATTEMPT].number,
		.series = of[TIMER_CRON].type ? g_new0(struct series_and_rule, 1) : NULL,
	};
	if (place->series)
		timer_row_get_series(row, place->series);
	if (!rewind->timers)
		rewind->timers = g_hash_table_new_full(tw_hash_key, g_str_equal, g_free,
						       free_place);
	g_hash_table_replace(rewind->timers, g_strdup(text_in(&of[TIMER_KEY])), place);
	rewind->latest_ns = MAX(rewind->latest_ns, now);
}

void rewind_forget(struct rewind *rewind, const char *key)
{
	if (rewind->timers)
		g_hash_table_remove(rewind->timers, key);
}

static bool has_same_schedule(const struct timewheel_job *job, const struct place *place)
{
	if (!(job->flags & TIMEWHEEL_RECORD_WALL) || job->state == TIMEWHEEL_STATE_DEAD ||
	    job->period_ns != place->period_ns || !job->series != !place->series)
		return false;
	return !job->series || (job->series->rule_size == place->series->head.rule_size &&
				memcmp(job->series + 1, place->series->rule,
				       job->series->rule_size) == 0);
}

static bool has_lost_its_wait(const struct timewheel_job *job, const struct place *place,
			      int64_t now)
{
	return job->state == TIMEWHEEL_STATE_DUE && job->deadline_ns == place->deadline_ns &&
	       job->attempt == place->attempt && place->due_ns > MAX(now, place->deadline_ns);
}

static void plan_stored_wait(struct timewheel_job_request *request, const struct timewheel_job *job,
			     const struct place *place)
{
	request->count = place->count;
	request->attempt = place->attempt;
	request->due_ns = job->series && !job->count ? 0 : place->due_ns;
	request->series = job->series;
	request->when_ns = job->series ? 0 : job->deadline_ns;
}

/* The first occurrence that was yet to be delivered when it was stored. */
static void plan_next_occurrence(struct timewheel_job_request *request,
				 const struct timewheel_job *job, struct place *place)
{
	struct timewheel_series *series = place->series ? &place->series->head : NULL;

	if (!series) {
		uint64_t first = place->deadline_ns + place->count * place->period_ns;
		uint64_t deadline = job->deadline_ns;

		request->when_ns = deadline > first ? first + (deadline - first) % job->period_ns :
						      deadline;
		return;
	}
	if (place->count && !series->flags && series->next_ns)
		*series = (struct timewheel_series){
			series->next_ns, series->next_ns, .count = 1, .rule_size = series->rule_size
		};
	request->series = series;
}

/* Returns 1 if it was moved, 0 if it need not be, and -EBUSY if that cannot yet be told. */
static int rewind_timer(struct timewheel *wheel, const char *key, struct place *place, int64_t now)
{
	g_autofree struct timewheel_job *job = NULL;
	int err = timewheel_get_job(wheel, key, &job);
	struct timewheel_job_request request;
	bool repeats;

	if (err < 0 || !has_same_schedule(job, place))
		return MIN(err, 0);
	repeats = job->period_ns || job->series;
	request = (struct timewheel_job_request){
		.op = TIMEWHEEL_OP_RESTORE,
		.flags = (job->series ? 0 : TIMEWHEEL_WALL_CLOCK) |
			 (job->count ? 0 : TIMEWHEEL_EXISTING),
		.key = key,
		.payload = job->payload,
		.payload_size = job->payload_size,
		.period_ns = job->period_ns,
		.data = job->data,
		.marks = job->flags & (TIMEWHEEL_RECORD_FAILED | TIMEWHEEL_RECORD_EXTRA),
		.error = job->error,
	};
	if (has_lost_its_wait(job, place, now))
		plan_stored_wait(&request, job, place);
	else if (repeats && job->count)
		return -EBUSY;
	else if (repeats && job->due_ns > MAX(now + DAY_NS, place->due_ns))
		plan_next_occurrence(&request, job, place);
	else
		return 0;
	return timewheel_submit_jobs(wheel, &request, 1, NULL) ?: 1;
}

int rewind_timers(struct rewind *rewind, struct timewheel *wheel)
{
	int64_t now = rewind->timers ? timewheel_now(TIMEWHEEL_CLOCK_REALTIME) : 0;
	GHashTableIter timers;
	void *key, *place;
	int moved = 0;

	if (!rewind->timers || now > rewind->latest_ns - DAY_NS)
		return 0;
	rewind->latest_ns = 0;
	g_hash_table_iter_init(&timers, rewind->timers);
	while (g_hash_table_iter_next(&timers, &key, &place)) {
		int64_t restored = ((struct place *)place)->restored_ns;
		int result = now > restored - DAY_NS ? -EBUSY :
			     rewind_timer(wheel, key, place, now);

		if (result == -ENODEV)
			return result;
		moved += result > 0;
		/* A reader's answer, or the room that was lacking, comes with a later round. */
		if (result < 0 && result != -ENOENT)
			rewind->latest_ns = MAX(rewind->latest_ns, restored);
		else
			g_hash_table_iter_remove(&timers);
	}
	return moved;
}

void rewind_free(struct rewind *rewind)
{
	if (rewind->timers)
		g_hash_table_destroy(rewind->timers);
}
