/* SPDX-License-Identifier: MIT */
/* Wheels through the library, so that one test serves every back end. */
#ifndef WHEELS_H
#define WHEELS_H

#include "differences.h"

/* Non-blocking, on the program's back end. */
#define new_wheel(...) open_new(SETTINGS(__VA_ARGS__))

static inline struct timewheel *open_new(const struct timewheel_settings *settings)
{
	struct timewheel *wheel;

	assert_ok(open_wheel(&wheel, settings, TIMEWHEEL_OPEN_NONBLOCK));
	return wheel;
}

static inline struct timewheel_status status_of(struct timewheel *wheel)
{
	struct timewheel_status status;

	assert_ok(timewheel_describe(wheel, &status));
	return status;
}

static inline struct timewheel_timer timer_of(struct timewheel *wheel, uint64_t id)
{
	struct timewheel_timer timer;

	assert_ok(timewheel_get_timer(wheel, id, &timer));
	return timer;
}

static inline uint64_t timers_in(struct timewheel *wheel)
{
	struct timewheel_counters counters = status_of(wheel).counters;

	return counters.pending + counters.due + counters.leased;
}

static inline int submit(struct timewheel *wheel, struct timewheel_request request)
{
	return timewheel_submit(wheel, &request, 1, NULL);
}

/* Repeats a request with ids @step apart. Returns how many were applied. */
static inline size_t submit_many(struct timewheel *wheel, struct timewheel_request request,
				 size_t count, uint64_t step)
{
	struct timewheel_request *batch = calloc(count, sizeof(*batch));
	size_t applied;

	assert_non_null(batch);
	for (size_t i = 0; i < count; i++) {
		batch[i] = request;
		batch[i].id += i * step;
	}
	timewheel_submit(wheel, batch, count, &applied);
	free(batch);
	return applied;
}

/* Whether a set that goes past max or max_bytes has fared as it should. */
#define assert_no_room(result)		assert_int_equal(result, differs(NO_LIMITS) ? 0 : -ENOSPC)
#define assert_local(wheel, name, value) \
	assert_between(counter(wheel, name), differs(LOCAL_FIGURES) ? 0 : (value), value)

/* For a test of nothing but @limit, a TIMEWHEEL_TUNE_*. */
static inline bool lacks_limit(struct timewheel *wheel, uint32_t limit)
{
	struct timewheel_tuning tuning = { limit, .max = 1, .max_bytes = 1 };

	if (differs(NO_LIMITS))
		assert_int_equal(timewheel_tune(wheel, &tuning), -EINVAL);
	return differs(NO_LIMITS);
}

/* Whether a descriptor that polled readable did so for an event. */
static inline bool woke_for_an_event(struct timewheel *wheel)
{
	return !wakes_for_own_work ||
	       (counter(wheel, due) && !(status_of(wheel).flags & TIMEWHEEL_STATUS_THROTTLED));
}

static inline bool is_readable(struct timewheel *wheel)
{
	return polls_readable(timewheel_fd(wheel), 0) && woke_for_an_event(wheel);
}

/* At its timeout poll() looks once more, which would hide a missing wake-up. */
static inline void await_readable(struct timewheel *wheel)
{
	int64_t start = now();

	do {
		assert_true(polls_readable(timewheel_fd(wheel), 30000));
		assert_between(now() - start, 0, 29 * SECOND);
	} while (!woke_for_an_event(wheel));
}

static inline void end_unwanted_leases(struct timewheel *wheel, struct timewheel_event *events,
				       size_t count)
{
	struct timewheel_job_request *acks;

	if (!has_unwanted_lease(wheel))
		return;
	acks = calloc(count, sizeof(*acks));
	assert_non_null(acks);
	for (size_t i = 0; i < count; i++) {
		acks[i] = (struct timewheel_job_request){
			TIMEWHEEL_OP_ACK, .id = events[i].id, .data = events[i].receipt
		};
		events[i].receipt = 0;
	}
	assert_ok(timewheel_submit_jobs(wheel, acks, count, NULL));
	free(acks);
}

static inline size_t next_events(struct timewheel *wheel, struct timewheel_event *events,
				 size_t most)
{
	int count;

	await_readable(wheel);
	count = timewheel_read(wheel, events, most);
	assert_between(count, 1, most);
	end_unwanted_leases(wheel, events, count);
	return count;
}

static inline struct timewheel_event next_event(struct timewheel *wheel)
{
	struct timewheel_event event;

	next_events(wheel, &event, 1);
	return event;
}

static inline void assert_quiet(struct timewheel *wheel)
{
	struct timewheel_event event;

	assert_false(is_readable(wheel));
	assert_int_equal(timewheel_read(wheel, &event, 1), -EAGAIN);
}

#endif
