// SPDX-License-Identifier: MIT
/* The calls for plain timers, which have an id and no payload. */
#include <stdlib.h>

#include "backend.h"
#include "engine/words.h"

int timewheel_submit(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count, size_t *applied)
{
	size_t done = 0;
	int result = 0;

	/* After a short count, sending the rest tells why it stopped. */
	for (; done < count; done += result) {
		result = wheel->backend->write(wheel, requests + done,
					       min(count - done, TW_MOST_PER_CALL));
		if (result < 0)
			break;
	}
	if (applied)
		*applied = done;
	return result < 0 ? result : 0;
}

static int write_one(struct timewheel *wheel, struct timewheel_request *request,
		     unsigned int flags)
{
	int result;

	if (flags > UINT16_MAX)
		return -EINVAL;
	request->flags = flags;
	result = wheel->backend->write(wheel, request, 1);
	return result < 0 ? result : 0;
}

int timewheel_set(struct timewheel *wheel, uint64_t id, uint64_t when_ns, uint64_t period_ns,
		  uint64_t data, unsigned int flags)
{
	struct timewheel_request request = {
		.op = TIMEWHEEL_OP_SET,
		.id = id,
		.when_ns = when_ns,
		.period_ns = period_ns,
		.data = data,
	};

	return write_one(wheel, &request, flags);
}

int timewheel_cancel(struct timewheel *wheel, uint64_t id, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_CANCEL, .id = id };

	return write_one(wheel, &request, flags);
}

int timewheel_ack(struct timewheel *wheel, uint64_t id, uint64_t receipt, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_ACK, .id = id, .data = receipt };

	return write_one(wheel, &request, flags);
}

int timewheel_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	return wheel->backend->read(wheel, events, min(most, TW_MOST_PER_CALL));
}

/* Frees @jobs. Returns @count, which may be an error, or -EPROTO if a job is no plain timer. */
static int to_timers(struct timewheel_job *jobs, int count, struct timewheel_timer *timers)
{
	for (int i = 0; i < count; i++) {
		const struct timewheel_job *job = &jobs[i];

		if (!job->has_id || job->payload_size || job->series)
			count = -EPROTO;
		else
			timers[i] = (struct timewheel_timer){
				job->id, job->data, job->deadline_ns, job->period_ns, job->rounds,
				job->slot, job->state, job->attempt,
			};
	}
	free(jobs);
	return count;
}

int timewheel_get_timer(struct timewheel *wheel, uint64_t id, struct timewheel_timer *timer)
{
	char key[TW_DIGITS_MAX + 1];
	struct timewheel_job *job;
	int count;

	*tw_put_number(key, id) = '\0';
	count = timewheel_get_job(wheel, key, &job);
	return min(to_timers(job, count, timer), 0);
}

int timewheel_list_timers(struct timewheel *wheel, uint64_t *cursor,
			  struct timewheel_timer *timers, size_t most)
{
	uint64_t at = *cursor;
	struct timewheel_job *jobs;
	size_t done = 0;
	int count;

	most = min(most, TW_MOST_PER_CALL);
	do {
		count = timewheel_list_jobs(wheel, &at, &jobs, most - done,
					    TIMEWHEEL_SKIP_PAYLOADS);
		count = to_timers(jobs, count, timers + done);
		if (count < 0)
			return count;
		done += count;
	} while (count && done < most);
	*cursor = at;
	return (int)done;
}
