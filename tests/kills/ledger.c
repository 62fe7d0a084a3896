// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ledger.h"

#define MOST_SETS	(1 << 22)

static struct entry entries[MOST_SETS];
static atomic_size_t sets, cancels, in_doubt, set_while_running;

int64_t now(void)
{
	return timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC);
}

/* Every other key is a number. */
static void key_of(const struct entry *entry, char key[32])
{
	size_t number = entry->first - entries;

	snprintf(key, 32, "%s%zu", number % 2 ? "job:" : "", number);
}

static char byte_of(size_t number, size_t at)
{
	return (char)(number * 31 + at * 7 + at / 251);
}

/* A request that was cut off may have had its effect. One that found no server has had none. */
static enum promise promise_after(int err, enum promise if_done, enum promise if_not)
{
	in_doubt += err == -ECONNRESET;
	if (err == -ECONNRESET)
		return MAY_RUN;
	if (err && err != -ECONNREFUSED && err != -ENOENT && err != -EBUSY)
		errx(1, "a request failed: %s", strerror(-err));
	return err ? if_not : if_done;
}

int ledger_set(struct timewheel *wheel, struct entry **made, struct entry *first, int64_t delay,
	       size_t payload_size)
{
	char key[32], payload[TIMEWHEEL_PAYLOAD_MAX];
	size_t number = sets++;
	struct entry *entry;
	int err;

	if (number >= MOST_SETS)
		errx(1, "the ledger is full");
	entry = &entries[number];
	*entry = (struct entry){ first ?: entry, now() + delay, payload_size };
	*made = entry;
	key_of(entry, key);
	for (size_t at = 0; at < payload_size; at++)
		payload[at] = byte_of(number, at);
	err = timewheel_submit_jobs(wheel, &(struct timewheel_job_request){
		TIMEWHEEL_OP_SET, .when_ns = delay, .data = number, .key = key, .payload = payload,
		.payload_size = payload_size,
	}, 1, NULL);
	entry->promise = promise_after(err, MUST_RUN, MUST_NOT_RUN);
	set_while_running += first && !err;
	return err;
}

/* With that flag, success means that no reader has had the job. */
void ledger_cancel(struct timewheel *wheel, struct entry *entry)
{
	char key[32];
	int err;

	key_of(entry, key);
	err = timewheel_cancel_job(wheel, key, TIMEWHEEL_EXISTING);
	cancels += !err;
	entry->promise = promise_after(err, MUST_NOT_RUN, entry->promise);
}

struct entry *ledger_begin_run(const struct timewheel_job *job)
{
	struct entry *entry = &entries[job->data];

	if (now() < entry->earliest)
		errx(1, "%s came early", job->key);
	if (entry->first->running++)
		errx(1, "%s runs twice at once", job->key);
	if (entry->runs++)
		errx(1, "%s ran again, although its worker had not failed", job->key);
	if (job->payload_size != entry->payload_size)
		errx(1, "%s came with a payload of another size", job->key);
	for (size_t at = 0; at < job->payload_size; at++)
		if (((const char *)job->payload)[at] != byte_of(job->data, at))
			errx(1, "%s came with another payload", job->key);
	return entry;
}

void ledger_end_run(struct entry *entry)
{
	entry->first->running--;
}

void ledger_close(void)
{
	size_t ran = 0;

	for (size_t i = 0; i < sets; i++) {
		if (entries[i].promise == MUST_RUN && !entries[i].runs)
			errx(1, "set %zu returned, and its job was lost", i);
		if (entries[i].promise == MUST_NOT_RUN && entries[i].runs)
			errx(1, "set %zu was cancelled or refused, and its job ran", i);
		ran += entries[i].runs;
	}
	printf("# %zu jobs ran, %zu were cancelled, %zu were set while their key ran, and %zu "
	       "requests were cut off\n", ran, (size_t)cancels, (size_t)set_while_running,
	       (size_t)in_doubt);
	if (!ran || !cancels || !set_while_running || !in_doubt)
		errx(1, "the kills met too little to show anything");
}
