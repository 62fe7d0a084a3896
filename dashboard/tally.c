// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "dashboard/tally.h"
#include "lib/vocabulary.h"

/* Few enough that a server is soon free for its timers again. */
#define BATCH		256
/* Of any further rule, only the next occurrence is counted. */
#define MOST_RULES	1000

struct counting {
	struct tally *tally;
	int64_t wall_offset;
	GHashTable *errors, *rules;	/* groups, by their text */
};

static struct group *new_group(const char *text)
{
	size_t bytes = strlen(text) + 1;
	struct group *group = g_malloc0(sizeof(*group) + bytes);

	memcpy(group->text, text, bytes);
	return group;
}

/* Returns false if there is no room for another. */
static bool add_to_group(GHashTable *groups, const char *text, unsigned int most)
{
	struct group *group = g_hash_table_lookup(groups, text);

	if (!group && g_hash_table_size(groups) == most)
		return false;
	if (!group) {
		group = new_group(text);
		g_hash_table_insert(groups, group->text, group);
	}
	group->count++;
	return true;
}

static struct outlook outlook_from(int64_t now, int64_t step, unsigned int steps)
{
	return (struct outlook){ now - now % MIN(step, (int64_t)TIMEWHEEL_HOUR), step, steps };
}

static int64_t end_of_step(const struct outlook *outlook, unsigned int step)
{
	return outlook->start_ns + (step + 1) * outlook->step_ns - 1;
}

static void count_run(struct tally *tally, int64_t time)
{
	for (struct outlook *each = tally->outlooks; each < tally->outlooks + NR_OUTLOOKS; each++) {
		int64_t step = MAX(time - each->start_ns, 0) / each->step_ns;

		if (step < each->steps)
			each->runs[step]++;
	}
}

/* The occurrences after @deadline that are still to come. */
static void count_period(struct tally *tally, int64_t deadline, int64_t period)
{
	for (struct outlook *each = tally->outlooks; each < tally->outlooks + NR_OUTLOOKS; each++) {
		int64_t before = MAX(tally->made_ns - deadline, 0) / period;

		for (unsigned int step = 0; step < each->steps; step++) {
			int64_t until = MAX(end_of_step(each, step) - deadline, 0) / period;

			each->runs[step] += MAX(until - before, 0);
			before = MAX(before, until);
		}
	}
}

/* The group's text is a zone, a space and a rule. */
static void count_rule(void *text, void *group, void *context)
{
	g_auto(GStrv) parts = g_strsplit(text, " ", 2);
	struct timewheel_calendar *calendar;
	struct tally *tally = context;

	if (timewheel_calendar_new(&calendar, parts[1], parts[0], NULL))
		return;
	for (struct outlook *each = tally->outlooks; each < tally->outlooks + NR_OUTLOOKS; each++) {
		int64_t after = tally->made_ns;

		for (unsigned int step = 0; step < each->steps; step++) {
			int64_t until = MAX(end_of_step(each, step), after);

			each->runs[step] += ((struct group *)group)->count *
					    timewheel_calendar_count(calendar, after, until);
			after = until;
		}
	}
	timewheel_calendar_free(calendar);
}

static void count_job(struct counting *counting, const struct timewheel_job *job)
{
	g_autofree char *rule = job->cron ? g_strconcat(job->zone, " ", job->cron, NULL) : NULL;
	struct tally *tally = counting->tally;
	bool is_in_rule;

	if ((rule || job->period_ns) && tally->repeating++ < MOST_SCHEDULES)
		g_ptr_array_add(tally->schedules, new_group(job->key));
	if (job->state == TIMEWHEEL_STATE_DEAD) {
		g_autofree char *error = g_utf8_make_valid(job->error ?: "", -1);

		tally->dead++;
		add_to_group(counting->errors, error, MOST_ERRORS);
		return;
	}
	is_in_rule = rule && add_to_group(counting->rules, rule, MOST_RULES);
	if (job->state == TIMEWHEEL_STATE_PENDING && (!is_in_rule || job->attempt))
		count_run(tally, job->due_ns + counting->wall_offset);
	if (job->period_ns)
		count_period(tally, job->deadline_ns + counting->wall_offset,
			     (int64_t)job->period_ns);
}

static int compare_texts(const void *one, const void *other)
{
	return strcmp((*(struct group *const *)one)->text, (*(struct group *const *)other)->text);
}

static int compare_sizes(const void *one, const void *other)
{
	uint64_t left = (*(struct group *const *)one)->count;
	uint64_t right = (*(struct group *const *)other)->count;

	return (left < right) - (left > right) ?: compare_texts(one, other);
}

static void take_group(void *text, void *group, void *array)
{
	g_ptr_array_add(array, group);
}

int tally_make(struct tally *tally, struct timewheel *wheel)
{
	GHashTable *errors = g_hash_table_new(tw_hash_key, g_str_equal);
	GHashTable *rules = g_hash_table_new_full(tw_hash_key, g_str_equal, NULL, g_free);
	int64_t now = timewheel_get_wall_time(wheel);
	struct counting counting = { tally, now - timewheel_get_time(wheel), errors, rules };
	struct timewheel_job *jobs;
	uint64_t cursor = 0, seen = 0;
	int count = 0;

	*tally = (struct tally){
		now,
		.outlooks = {
			[NEXT_HOUR] = outlook_from(now, TIMEWHEEL_MINUTE, 60),
			[NEXT_DAY] = outlook_from(now, 30 * TIMEWHEEL_MINUTE, 48),
			[NEXT_WEEK] = outlook_from(now, 3 * TIMEWHEEL_HOUR, 56),
		},
		.errors = g_ptr_array_new_with_free_func(g_free),
		.schedules = g_ptr_array_new_with_free_func(g_free),
	};
	while (!tally->is_partial && (count = timewheel_list_jobs(wheel, &cursor, &jobs, BATCH,
								  TIMEWHEEL_SKIP_PAYLOADS)) > 0) {
		for (int i = 0; i < count; i++)
			count_job(&counting, &jobs[i]);
		free(jobs);
		seen += count;
		tally->is_partial = seen > MOST_TALLIED;
	}
	g_hash_table_foreach(rules, count_rule, tally);
	g_hash_table_foreach(errors, take_group, tally->errors);
	g_hash_table_unref(rules);
	g_hash_table_unref(errors);
	g_ptr_array_sort(tally->errors, compare_sizes);
	g_ptr_array_sort(tally->schedules, compare_texts);
	return MIN(count, 0);
}

void tally_clear(struct tally *tally)
{
	g_clear_pointer(&tally->errors, g_ptr_array_unref);
	g_clear_pointer(&tally->schedules, g_ptr_array_unref);
}
