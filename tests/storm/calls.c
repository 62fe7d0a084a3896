// SPDX-License-Identifier: MIT
/* The traffic's calls: in plain records, or as jobs whose keys and payloads are checked. */
#include "storm.h"

int calls_send(const struct calls *calls, struct timewheel_job_request request)
{
	uint64_t payload[PAYLOAD_WORDS];
	char key[KEY_SIZE];

	if (calls->with_jobs) {
		request.key = contents_key(request.id, key);
		request.id = 0;
	}
	if (calls->with_jobs && request.op == TIMEWHEEL_OP_SET) {
		request.payload = payload;
		request.payload_size = contents_payload(request.data, payload);
	}
	return timewheel_submit_jobs(calls->wheel, &request, 1, NULL);
}

/* Frees @jobs, and passes on their @count. */
static int check_and_keep(struct timewheel_job *jobs, int count, struct timewheel_job *kept)
{
	for (int i = 0; i < count; i++) {
		contents_check(&jobs[i]);
		kept[i] = jobs[i];
		kept[i].key = NULL;
		kept[i].payload = NULL;
	}
	free(jobs);
	return count;
}

int calls_take(const struct calls *calls, struct timewheel_job *taken, size_t most)
{
	struct timewheel_event events[CALLS_BATCH];
	struct timewheel_job *jobs;
	int count;

	if (calls->with_jobs) {
		count = timewheel_take_jobs(calls->wheel, &jobs, most);
		return check_and_keep(jobs, count, taken);
	}
	count = timewheel_read(calls->wheel, events, most);
	for (int i = 0; i < count; i++)
		taken[i] = (struct timewheel_job){
			events[i].id, events[i].data, events[i].deadline_ns,
			.receipt = events[i].receipt, .count = events[i].count,
			.attempt = events[i].attempt,
		};
	return count;
}

int calls_list(const struct calls *calls, uint64_t *cursor, struct timewheel_job *listed)
{
	struct timewheel_timer timers[CALLS_BATCH];
	struct timewheel_job *jobs;
	int count;

	if (calls->with_jobs) {
		count = timewheel_list_jobs(calls->wheel, cursor, &jobs, CALLS_BATCH, 0);
		return check_and_keep(jobs, count, listed);
	}
	count = timewheel_list_timers(calls->wheel, cursor, timers, CALLS_BATCH);
	for (int i = 0; i < count; i++)
		listed[i] = (struct timewheel_job){
			timers[i].id, timers[i].data, timers[i].deadline_ns,
			.period_ns = timers[i].period_ns, .state = timers[i].state,
		};
	return count;
}
