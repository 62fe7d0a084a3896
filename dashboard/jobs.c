// SPDX-License-Identifier: MIT
/* Jobs in pages, the dead ones by their error, those that repeat, and one with its history. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dashboard/filter.h"
#include "dashboard/survey.h"
#include "dashboard/views.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define MOST_LISTED		20000
#define JOBS_A_PAGE		50
/* Each takes a search of the history. */
#define SCHEDULES_A_PAGE	20
#define OCCURRENCES		3
#define MOST_ENTRIES		100

static json *job_to_json(const struct call *call, const struct timewheel_job *job)
{
	json *object = json_object_new_object();

	put_text(object, "key", job->key);
	put_text(object, "state", tw_name_of_state(job->state));
	put_time(object, "deadline", job->deadline_ns + call->wall_offset);
	put_time(object, "due", job->due_ns + call->wall_offset);
	put_number(object, "attempts", job->attempt);
	put_number(object, "period_ns", (int64_t)job->period_ns);
	put_text(object, "cron", job->cron);
	put_text(object, "zone", job->zone);
	put_text(object, "error", job->error);
	return object;
}

/* Puts the page's place in the reply, and gives its range. A page past the end is the last. */
static bool read_page(struct call *call, uint64_t size, uint64_t total, uint64_t *from,
		      uint64_t *to)
{
	uint64_t page = 1, pages = MAX((total + size - 1) / size, 1);

	if (!read_number(call, "page", UINT32_MAX, &page))
		return false;
	page = CLAMP(page, 1, pages);
	put_number(call->reply, "page", (int64_t)page);
	put_number(call->reply, "pages", (int64_t)pages);
	put_number(call->reply, "total", (int64_t)total);
	*from = (page - 1) * size;
	*to = MIN(*from + size, total);
	return true;
}

struct listing {
	GArray *jobs;
	GStringChunk *texts;
};

static void clear_listing(struct listing *listing)
{
	g_array_unref(listing->jobs);
	g_string_chunk_free(listing->texts);
}

static const char *kept(struct listing *listing, const char *text)
{
	return text ? g_string_chunk_insert(listing->texts, text) : NULL;
}

static int add_to_listing(const struct timewheel_job *job, void *context)
{
	struct listing *listing = context;
	struct timewheel_job copy = *job;

	if (listing->jobs->len == MOST_LISTED)
		return 1;
	copy.key = kept(listing, job->key);
	copy.cron = kept(listing, job->cron);
	copy.zone = kept(listing, job->zone);
	copy.error = kept(listing, job->error);
	g_array_append_val(listing->jobs, copy);
	return 0;
}

static int64_t time_of(const struct timewheel_job *job)
{
	return job->state == TIMEWHEEL_STATE_PENDING ? job->due_ns : job->deadline_ns;
}

static int compare_times(const void *one, const void *other)
{
	const struct timewheel_job *left = one, *right = other;

	return (time_of(left) > time_of(right)) - (time_of(left) < time_of(right)) ?:
	       strcmp(left->key, right->key);
}

void show_jobs(struct call *call)
{
	struct listing listing __attribute__((cleanup(clear_listing))) = {
		g_array_new(false, false, sizeof(struct timewheel_job)), g_string_chunk_new(1 << 16)
	};
	GArray *jobs = listing.jobs;
	struct filter filter;
	uint64_t at, end;
	json *page;
	int result;

	if (!read_filter(call, &filter))
		return;
	result = filter_visit(&filter, call->wheel, add_to_listing, &listing);
	if (!went_well(call, result) || !read_page(call, JOBS_A_PAGE, jobs->len, &at, &end))
		return;
	put_truth(call->reply, "has_more", result);
	g_array_sort(jobs, compare_times);
	page = put(call->reply, "jobs", json_object_new_array());
	for (; at < end; at++)
		append(page, job_to_json(call, &g_array_index(jobs, struct timewheel_job, at)));
}

void show_dead(struct call *call)
{
	scoped_survey latest = survey_of(call->wheel_name);
	uint64_t at, end, grouped = 0;
	json *groups;

	if (!survey_describe(latest, call->reply) ||
	    !read_page(call, JOBS_A_PAGE, latest->tally.errors->len, &at, &end))
		return;
	groups = put(call->reply, "groups", json_object_new_array());
	for (guint i = 0; i < latest->tally.errors->len; i++) {
		const struct group *group = latest->tally.errors->pdata[i];
		json *object = i >= at && i < end ? append(groups, json_object_new_object()) : NULL;

		grouped += group->count;
		if (!object)
			continue;
		put_text(object, "error", group->text);
		put_number(object, "count", (int64_t)group->count);
	}
	put_number(call->reply, "dead", (int64_t)latest->tally.dead);
	put_number(call->reply, "ungrouped", (int64_t)(latest->tally.dead - grouped));
}

static json *entry_to_json(const struct timewheel_history_entry *entry)
{
	json *object = json_object_new_object();

	put_time(object, "time", entry->time_ns);
	put_text(object, "outcome", tw_name_of_outcome(entry->fate.outcome));
	put_number(object, "attempt", entry->fate.attempt);
	put_number(object, "late_ns", entry->fate.late_ns);
	put_number(object, "ran_ns", entry->fate.ran_ns);
	put_text(object, "error", entry->error);
	return object;
}

/* The newest first. A wheel that keeps none gets no member "history". */
static void put_history(const struct call *call, json *object, const char *key, size_t most)
{
	struct timewheel_history_query query = { key, .flags = TIMEWHEEL_HISTORY_NEWEST_FIRST };
	scoped_json history = json_object_new_array();
	struct timewheel_history_entry *entries;
	int count = 0;

	while (most && (count = timewheel_read_history(call->wheel, &query, &entries, most)) > 0) {
		for (int i = 0; i < count; i++)
			append(history, entry_to_json(&entries[i]));
		free(entries);
		most -= count;
	}
	if (count >= 0)
		put(object, "history", g_steal_pointer(&history));
	else if (count != -ENODATA)
		put_text(object, "history_error", explain(count));
}

static void put_occurrences(const struct call *call, json *object, const struct timewheel_job *job)
{
	int64_t time = timewheel_get_wall_time(call->wheel), period = (int64_t)job->period_ns;
	int64_t deadline = job->deadline_ns + call->wall_offset;
	json *next = put(object, "next", json_object_new_array());
	struct timewheel_calendar *calendar = NULL;

	if (job->cron)
		timewheel_calendar_new(&calendar, job->cron, job->zone, NULL);
	for (int i = 0; i < OCCURRENCES && job->state != TIMEWHEEL_STATE_DEAD; i++) {
		if (calendar)
			time = timewheel_calendar_next(calendar, time);
		else if (period && time < deadline)
			time = deadline;
		else if (!period ||
			 __builtin_add_overflow(time, period - (time - deadline) % period, &time))
			break;
		if (time < 0)
			break;
		append(next, json_object_new_int64(time / NS_PER_MS));
	}
	timewheel_calendar_free(calendar);
}

void show_schedules(struct call *call)
{
	scoped_survey latest = survey_of(call->wheel_name);
	uint64_t at, end;
	json *page;

	if (!survey_describe(latest, call->reply) ||
	    !read_page(call, SCHEDULES_A_PAGE, latest->tally.schedules->len, &at, &end))
		return;
	put_number(call->reply, "repeating", (int64_t)latest->tally.repeating);
	page = put(call->reply, "schedules", json_object_new_array());
	for (; at < end; at++) {
		const struct group *schedule = latest->tally.schedules->pdata[at];
		struct timewheel_job *job = NULL;
		int err = timewheel_get_job(call->wheel, schedule->text, &job);

		if (err != -ENOENT && !went_well(call, err))
			return;
		if (job && (job->cron || job->period_ns)) {
			json *object = append(page, job_to_json(call, job));

			put_occurrences(call, object, job);
			put_history(call, object, job->key, 1);
		}
		free(job);
	}
}

/* The data is text, since a page's numbers do not have 64 bits. */
static void put_contents(json *object, const struct timewheel_job *job)
{
	g_autofree char *payload = g_base64_encode(job->payload, job->payload_size);
	g_autofree char *data = g_strdup_printf("%" G_GUINT64_FORMAT, job->data);

	put_text(object, "payload", payload);
	put_text(object, "data", data);
}

void show_job(struct call *call)
{
	const char *key = read_key(call);
	struct timewheel_job *job = NULL;
	int err = key ? timewheel_get_job(call->wheel, key, &job) : 0;

	if (!key || (err != -ENOENT && !went_well(call, err)))
		return;
	if (job) {
		json *object = put(call->reply, "job", job_to_json(call, job));

		put_occurrences(call, object, job);
		put_contents(object, job);
		free(job);
	}
	put_history(call, call->reply, key, MOST_ENTRIES);
}
