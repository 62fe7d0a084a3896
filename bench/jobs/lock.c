// SPDX-License-Identifier: MIT
/* All that can happen to a payload, for lock-probe.h to watch. */
#include <fcntl.h>
#include <string.h>
#include <timewheel.h>
#include <unistd.h>

#include "queue.h"

#define NAME	"lock"
#define JOBS	1000

static char bytes[TIMEWHEEL_PAYLOAD_MAX + 256];

static const char *key_of(int number)
{
	static char key[KEY_SIZE + 1];

	snprintf(key, sizeof(key), "order-%030d", number);
	return key;
}

/* With delays, a slower setting would spread the deadlines, and so change the moves inwards. */
static void set_all(struct timewheel *wheel, int64_t delay, size_t size)
{
	int64_t first = (now() + delay) / SECOND * SECOND;

	for (int i = 0; i < JOBS; i++)
		require(timewheel_set_job(wheel, key_of(i), first + i * MS / 100, bytes, size,
					  TIMEWHEEL_ABSOLUTE) == 0);
}

/* That request for each job, in one call. */
static void submit_all(struct timewheel *wheel, struct timewheel_job_request request)
{
	static struct timewheel_job_request requests[JOBS];
	static char keys[JOBS][KEY_SIZE + 1];

	for (int i = 0; i < JOBS; i++) {
		requests[i] = request;
		requests[i].key = memcpy(keys[i], key_of(i), sizeof(keys[i]));
	}
	require(timewheel_submit_jobs(wheel, requests, JOBS, NULL) == 0);
}

/* The dearest sets and restores replace jobs that are leased. */
static void replace_leased(struct timewheel *wheel, uint16_t op, size_t size)
{
	struct timewheel_job_request request = { op, .payload = bytes, .payload_size = size };
	struct timewheel_job *jobs;

	submit_all(wheel, request);
	for (int left = JOBS, count; left; left -= count) {
		count = timewheel_take_jobs(wheel, &jobs, left);
		require(count > 0);
		free(jobs);
	}
	submit_all(wheel, request);
	submit_all(wheel, (struct timewheel_job_request){ TIMEWHEEL_OP_CANCEL });
}

static void list_all(struct timewheel *wheel)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;

	while (timewheel_list_jobs(wheel, &cursor, &jobs, BATCH, 0) > 0)
		free(jobs);
}

/* A few as text, and the rest as records. */
static void take_all(struct timewheel *wheel)
{
	int file = open("/dev/timewheels/" NAME, O_RDONLY), left = JOBS;
	struct timewheel_job *jobs;

	for (; left > JOBS * 9 / 10; left--)
		require(read(file, bytes, sizeof(bytes)) > 0);
	close(file);
	while (left) {
		int count = timewheel_take_jobs(wheel, &jobs, left);

		require(count > 0);
		for (left -= count; count--;)
			require(timewheel_ack_job(wheel, &jobs[count], TIMEWHEEL_EXISTING) == 0);
		free(jobs);
	}
}

void load_the_lock_with_jobs(size_t payload_size)
{
	struct timewheel_settings settings = { .lease_ns = LEASE_SECONDS * SECOND };
	struct timewheel *wheel;

	/* A keeper may have made it. */
	if (access("/dev/timewheels/" NAME, F_OK))
		require(timewheel_create_named(NAME, &settings, 0, 0, 0) == 0);
	require(timewheel_open_named(&wheel, NAME, READ_AND_WRITE) == 0);
	set_all(wheel, 600 * SECOND, payload_size);
	set_all(wheel, 40 * SECOND, payload_size);
	list_all(wheel);
	take_all(wheel);
	require(timewheel_clear(wheel) == 0);
	replace_leased(wheel, TIMEWHEEL_OP_SET, payload_size);
	replace_leased(wheel, TIMEWHEEL_OP_RESTORE, payload_size);

	/* Holes, and time for them to be compacted. */
	set_all(wheel, 600 * SECOND, payload_size);
	for (int i = 0; i < JOBS; i++)
		require(i % 4 == 0 || timewheel_cancel_job(wheel, key_of(i), 0) == 0);
	sleep_until(now() + 10 * SECOND);
	require(timewheel_clear(wheel) == 0);

	set_all(wheel, 600 * SECOND, payload_size);
	timewheel_close(wheel);
	require(timewheel_destroy_named(NAME, TIMEWHEEL_DESTROY_FORCE) == 0);
}
