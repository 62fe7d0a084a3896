// SPDX-License-Identifier: MIT
#include "cli/clock.h"
#include "cli/load/schedule.h"
#include "lib/vocabulary.h"

void schedule_init(struct schedule *schedule)
{
	*schedule = (struct schedule){
		.requests = g_array_new(false, false, sizeof(struct timewheel_job_request)),
		.texts = g_string_chunk_new(1 << 20),
		.lines = g_hash_table_new(tw_hash_key, g_str_equal),
	};
}

void schedule_free(struct schedule *schedule)
{
	g_array_unref(schedule->requests);
	g_string_chunk_free(schedule->texts);
	g_hash_table_unref(schedule->lines);
}

static char *copy_of(struct schedule *schedule, const char *text)
{
	return text ? g_string_chunk_insert(schedule->texts, text) : NULL;
}

bool schedule_add(struct schedule *schedule, struct timewheel_job_request request, uint32_t line,
		  struct fault *fault)
{
	uint32_t earlier = GPOINTER_TO_UINT(g_hash_table_lookup(schedule->lines, request.key));

	if (earlier)
		return fault_at(fault, line, "id %s is also on line %u; a wheel has one timer an "
				"id", request.key, earlier);
	request.key = copy_of(schedule, request.key);
	if (request.payload)
		request.payload = g_string_chunk_insert_len(schedule->texts, request.payload,
							    (gssize)request.payload_size);
	request.cron = copy_of(schedule, request.cron);
	request.zone = copy_of(schedule, request.zone);
	g_array_append_val(schedule->requests, request);
	g_hash_table_insert(schedule->lines, (char *)request.key, GUINT_TO_POINTER(line));
	schedule->first_line = schedule->first_line ?: line;
	return true;
}

static uint64_t due_time(const struct timewheel_job_request *request, const int64_t *now)
{
	return request->when_ns + (request->flags & TIMEWHEEL_WALL_CLOCK ? 0 : *now);
}

static int soonest_first(const void *a, const void *b, void *now)
{
	return (due_time(a, now) > due_time(b, now)) - (due_time(a, now) < due_time(b, now));
}

/* The sort is stable, so equal times keep the order of their rows. */
void schedule_sort(struct schedule *schedule)
{
	int64_t now = wall_clock_now();

	g_hash_table_remove_all(schedule->lines);
	g_array_sort_with_data(schedule->requests, soonest_first, &now);
}
