/* SPDX-License-Identifier: MIT */
/* For suites that run with --icount, where the clock is exact enough to assert on. */
#ifndef TIMING_H
#define TIMING_H

#include <sched.h>

#include "harness.h"

/* From the end of a tick to the return of the read that it wakes. */
static inline int64_t scheduling(void)
{
	static int64_t allowed;

	return allowed = allowed ?: kernel_is_checked() ? 10 * MS : 200 * US;
}

/* Returns the next event, which must come within @slack of its deadline. */
static inline struct timewheel_event next_within(int fd, int64_t slack)
{
	struct timewheel_event event;

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, -1), 1);
	assert_int_equal(read(fd, &event, sizeof(event)), sizeof(event));
	assert_between(now() - event.deadline_ns, 0, slack + scheduling());
	return event;
}

static inline void assert_exact_at(int64_t delay)
{
	int fd = private_wheel();
	int64_t start = now();

	assert_ok(set(fd, 1, delay));
	assert_between(next_within(fd, MS).deadline_ns - start, delay, delay + scheduling());
	assert_between(counter(fd, callbacks), 1, 8);
	assert_int_equal(counter(fd, behind), 0);
}

/* What a busy kernel without preemption may add before a process runs. */
#define ALLOWED_DELAY	(3 * MS)

/* Has timers of its own on the same CPU, at real-time priority, and fails if one is late. */
static inline pid_t start_bystander(int64_t allowed_delay)
{
	pid_t bystander;

	IN_CHILD(bystander) {
		int fd = private_wheel();

		assert_ok(mlockall(MCL_CURRENT));
		assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		for (;;) {
			assert_ok(set(fd, 1, 3 * MS));
			next_within(fd, MS + allowed_delay);
		}
	}
	sleep_for(100 * MS);
	return bystander;
}

static inline void assert_dies_quickly(pid_t child)
{
	int64_t start;

	assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	sleep_for(30 * MS);
	start = now();
	kill_and_join(child);
	assert_between(now() - start, 0, 20 * MS);
	assert_ok(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
}

#endif
