// SPDX-License-Identifier: MIT
/* The traffic's calls: in plain records, or as jobs whose keys and payloads are checked. */
#include "storm.h"

int calls_send(const struct calls *calls, struct timewheel_job_request request)
{
	uint64_t payload[PAYLOAD_WORDS];
	char key[KEY_SIZE];

	if (calls->with_jobs)
		contents_fill(&request, key, payload);
	else
		tally(LONE_WRITES, 1);
	return timewheel_submit_jobs(calls->wheel, &request, 1, NULL);
}

/* Up to CALLS_BATCH requests, as timewheel_submit(). */
int calls_send_batch(const struct calls *calls, const struct timewheel_job_request *requests,
		     size_t count, size_t *applied)
{
	static _Thread_local uint64_t (*payloads)[PAYLOAD_WORDS];
	struct timewheel_job_request batch[CALLS_BATCH];
	char keys[CALLS_BATCH][KEY_SIZE];
	int err;

	payloads = payloads ?: calloc(CALLS_BATCH, sizeof(*payloads));
	require(payloads);
	for (size_t i = 0; i < count; i++) {
		batch[i] = requests[i];
		if (calls->with_jobs)
			contents_fill(&batch[i], keys[i], payloads[i]);
	}
	err = timewheel_submit_jobs(calls->wheel, batch, count, applied);
	tally(BATCHED_WRITES, !calls->with_jobs && *applied > 1);
	return err;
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
	tally(LONE_READS, most == 1 && count == 1);
	tally(BATCHED_READS, count > 1);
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
