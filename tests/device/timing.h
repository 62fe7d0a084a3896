/* SPDX-License-Identifier: MIT */
/* For suites that run with --icount, where the clock is exact enough to assert on. */
#ifndef TIMING_H
#define TIMING_H

#include <sched.h>
#include <sys/prctl.h>
#include <sys/utsname.h>

#include "harness.h"

/*
 * khugepaged copies 2 MiB with preemption off, and here each byte counts as an
 * instruction. That would make a test late by milliseconds, through no wheel's fault.
 */
static __attribute__((constructor)) void keep_khugepaged_away(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

/*
 * When any process frees much memory, the page allocator passes up to 2,016 pages on with
 * interrupts off, which takes a millisecond. Short lists leave the lateness to the module.
 */
static inline void shorten_the_page_allocators_lists(void)
{
	const size_t bytes = 1 << 20;

	write_file("/proc/sys/vm/percpu_pagelist_high_fraction", "1000000");
	/* A free adopts the limit, and an update of the statistics then sheds the excess. */
	assert_ok(munmap(memset(shared_memory(bytes), 1, bytes), bytes));
	write_file("/proc/sys/vm/stat_refresh", "1");
}

/* From the end of a tick to the return of the read that it wakes. */
static inline int64_t scheduling(void)
{
	static int64_t allowed;

	return allowed = allowed ?: kernel_is_checked() ? 10 * MS : 200 * US;
}

/* Returns the next event, which must come within @slack of its deadline. */
static inline struct timewheel_event next_within(int fd, int64_t slack)
{
	/* Beforehand, as finding it out takes time. */
	int64_t allowed = slack + scheduling();
	struct timewheel_event event;

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, -1), 1);
	assert_int_equal(read(fd, &event, sizeof(event)), sizeof(event));
	assert_between(now() - event.deadline_ns, 0, allowed);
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

/*
 * What a busy kernel without preemption may add before a process runs. While a reader
 * frees a million timers, Linux 6.1 keeps interrupts off for 2.7 ms, probably in its
 * page allocator. The module itself turns them off only for a wake-up or an hrtimer.
 */
static inline int64_t allowed_delay(void)
{
	static int64_t allowed;
	struct utsname kernel;

	if (!allowed && uname(&kernel) == 0)
		allowed = strncmp(kernel.release, "6.1.", 4) == 0 ? 3 * MS : MS;
	return allowed;
}

#define ALLOWED_DELAY	allowed_delay()

#define BYSTANDER_USER		2000
#define BYSTANDER_TIMERS	5000
/* Beyond the inner ring, so that each timer must be drained in time. */
#define BYSTANDER_PERIOD	(625 * MS)

struct bystander {
	pid_t pid;
	atomic_llong *woken;	/* when last */
};

static inline void stand_by(atomic_llong *woken)
{
	int64_t first = now() + BYSTANDER_PERIOD, step = BYSTANDER_PERIOD / BYSTANDER_TIMERS;
	struct timewheel_event events[64];
	int fd;

	assert_ok(mlockall(MCL_CURRENT));
	assert_ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	fd = open_as_user(BYSTANDER_USER);
	for (int id = 0; id < BYSTANDER_TIMERS; id++)
		assert_ok(set(fd, id, first + id * step, .flags = TIMEWHEEL_ABSOLUTE,
			      .period_ns = BYSTANDER_PERIOD));
	for (;;) {
		assert_between(read(fd, events, sizeof(events)), 1, sizeof(events));
		*woken = now();
		assert_between(*woken - (events->deadline_ns + MS - 1) / MS * MS, 0, ALLOWED_DELAY);
	}
}

/* Another user on the same CPU, at real-time priority, who has timers in every tick. */
static inline struct bystander start_bystander(void)
{
	struct bystander bystander = { .woken = shared_memory(sizeof(atomic_llong)) };

	shorten_the_page_allocators_lists();
	IN_CHILD(bystander.pid) {
		stand_by(bystander.woken);
	}
	sleep_for(BYSTANDER_PERIOD + 100 * MS);
	return bystander;
}

/* Fails if one of its timers was late, or still is. */
static inline void stop_bystander(struct bystander bystander)
{
	/* Read before the clock, since it may wake again in between. */
	int64_t woken = *bystander.woken;

	assert_between(now() - woken, 0, MS + ALLOWED_DELAY);
	kill_and_join(bystander.pid);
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
