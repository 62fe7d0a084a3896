/* SPDX-License-Identifier: MIT */
/* A whole file's timers, held until all of it has been checked. */
#ifndef CLI_FORMATS_BATCH_H
#define CLI_FORMATS_BATCH_H

#include <timewheel.h>

#include "cli/formats/fault.h"
#include "cli/formats/series.h"

/* What a plain timer lacks. The fields are those of a restore request. */
struct batch_job {
	uint64_t due_ns, count;
	uint32_t attempt, state;
	uint32_t key_size, payload_size;
	const char *key;	/* NULL if the timer goes by its id */
	const char *payload;
	/* NULL for none. One with no first_ns has only its rule, and begins when it is set. */
	const struct timewheel_series *series;
};

/* Millions are held at once, so mind the size. The fields are those of a set request. */
struct batch_timer {
	__u64 id, when_ns, period_ns, data;
	struct batch_job *job;	/* NULL for a plain timer */
	uint32_t line;		/* in the file; it also orders equal deadlines */
	uint16_t flags;
};

struct batch {
	struct batch_timer *timers;
	size_t count, capacity;
};

/* Copies the job too, unless that is empty. A key that is a number becomes the id. */
bool batch_add(struct batch *batch, const struct batch_timer *timer, struct fault *fault);
bool batch_check_keys(struct batch *batch, struct fault *fault);
/* Keeps the last of each key. Fails only for lack of memory. */
bool batch_drop_repeats(struct batch *batch, struct fault *fault);
void batch_drop_jobs(struct batch *batch);
/* Whether it has what the first release lacks. */
bool batch_has_jobs(const struct batch *batch);
void batch_free(struct batch *batch);

struct id_digits {
	char text[24];
};

/* That of an id is written into @digits. */
const char *batch_key(const struct batch_timer *timer, struct id_digits *digits);

static inline bool batch_has_text_key(const struct batch_timer *timer)
{
	return timer->job && timer->job->key;
}

static inline const struct timewheel_series *batch_series(const struct batch_timer *timer)
{
	return timer->job ? timer->job->series : NULL;
}

/* The deadline, or the end of a wait for a retry. */
static inline uint64_t batch_due_time(const struct batch_timer *timer)
{
	return timer->job && timer->job->due_ns ? timer->job->due_ns : timer->when_ns;
}

#endif
