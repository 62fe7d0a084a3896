/* SPDX-License-Identifier: MIT */
/* Timers with keys and payloads, through the library. */
#ifndef JOBS_H
#define JOBS_H

#include "wheels.h"

#define submit_job(wheel, ...) \
	timewheel_submit_jobs(wheel, &(struct timewheel_job_request){ __VA_ARGS__ }, 1, NULL)

static inline int set_text(struct timewheel *wheel, const char *key, uint64_t when,
			   const char *payload)
{
	return timewheel_set_job(wheel, key, when, payload, strlen(payload), 0);
}

/* Like the next, it leaves the job for the end of the test's process to free. */
static inline const struct timewheel_job *next_job(struct timewheel *wheel)
{
	struct timewheel_job *job;

	await_readable(wheel);
	assert_int_equal(timewheel_take_jobs(wheel, &job, 1), 1);
	if (has_unwanted_lease(wheel))
		assert_ok(timewheel_ack_job(wheel, job, TIMEWHEEL_EXISTING));
	return job;
}

static inline const struct timewheel_job *job_of(struct timewheel *wheel, const char *key)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_get_job(wheel, key, &job), 1);
	return job;
}

static inline bool has_job(struct timewheel *wheel, const char *key)
{
	struct timewheel_job *job;
	int result = timewheel_get_job(wheel, key, &job);

	assert_true(result == 1 || (result == -ENOENT && !job));
	free(job);
	return result == 1;
}

static inline void assert_payload(const struct timewheel_job *job, const void *payload, size_t size)
{
	assert_int_equal(job->payload_size, size);
	assert_ok(memcmp(job->payload, payload, size));
	assert_int_equal(((const char *)job->payload)[size], '\0');
}

#define tune(wheel, what, ...) \
	timewheel_tune(wheel, &(struct timewheel_tuning){ what, __VA_ARGS__ })

static inline void assert_no_event(struct timewheel *wheel)
{
	struct timewheel_job *job;

	assert_int_equal(timewheel_take_jobs(wheel, &job, 1), -EAGAIN);
}

/* Sets a job for now, and takes it. */
static inline const struct timewheel_job *start_job(struct timewheel *wheel, const char *key)
{
	assert_ok(submit_job(wheel, TIMEWHEEL_OP_SET, .key = key, .data = 7, .payload = "work",
			     .payload_size = 4));
	return next_job(wheel);
}

#endif
