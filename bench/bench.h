/* SPDX-License-Identifier: MIT */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define MS	1000000LL
#define SECOND	(1000 * MS)
#define BATCH	256

/* A library does nothing until it is called, and must not then wait out its rounding. */
#define LIBRARY_LEAD_NS	(10 * MS)

#define require(condition) do {							\
	if (!(condition))							\
		errx(1, "%s:%d: %s (errno %d)", __FILE__, __LINE__, #condition, errno); \
} while (0)

struct operation {
	uint64_t id;	/* for those that find a timer by id */
	uint32_t index;	/* for those that keep timers in the caller's array */
	int64_t ns;	/* a delay, or a time on the monotonic clock */
};

/* Each takes up to BATCH operations. */
typedef void operate_fn(const struct operation *operations, size_t count);

/* One way to keep timers. It has one instance at a time, and never closes it. */
struct facility {
	const char *name;
	void (*open)(size_t timers);
	operate_fn *set, *reset, *cancel, *set_at;
	size_t (*collect)(void);	/* waits for expiries and counts them */
	bool works_ahead;		/* of a deadline, in interrupts */
	size_t most_in_guest, most_on_host;	/* timers; 0 for any number */
	bool searches;			/* all its timers, to reset or cancel one */
	const struct facility *in_bulk;	/* a quicker way to the same instance */
	void (*open_polled)(size_t timers);	/* if it takes an interrupt for each deadline */
};

extern const struct facility batched_wheel, unbatched_wheel, native_wheel;
extern const struct facility timerfds, posix_timers, uring_timeouts;
extern const struct facility libev, libuv, libevent;

#define for_each(op, operations, count) \
	for (const struct operation *(op) = (operations); (op) < (operations) + (count); (op)++)

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / SECOND, ns % SECOND };
}

static inline void keep_least(double *least, double value)
{
	if (!*least || value < *least)
		*least = value;
}

/* meter.c */
int64_t now(void);
void sleep_until(int64_t when);
int64_t sum_of(const char *path, const char *key);
int64_t busy_time(void);
int64_t extra_busy_time(int64_t start, int64_t busy_at_start);
int64_t settled_free_bytes(void);
int64_t free_bytes(void);
void result(const char *name, const char *what, size_t timers, double value);

/* costs.c */
enum cost { SET_COST, RESET_COST, CANCEL_COST, EXPIRY_COST, BYTES_COST, NR_COSTS };
extern const char *const cost_names[NR_COSTS];

void measure_costs(const struct facility *facility, size_t timers, bool icount);
void profile_costs(const struct facility *facility, size_t timers);

/* spread.c, in a guest only */
void measure_spread(const struct facility *facility, size_t timers);
void profile_spread(size_t timers);

/* text.c */
void measure_text(size_t timers);
void profile_text(size_t timers);

/* figures.c */
void measure_empty_wheel(void);
void measure_memory(void);
void measure_figures(bool icount);
void load_the_lock(void);
double libev_again_cost(void);

/* native.c and threads.c */
#define NATIVE_TIMERS	1000000
#define NATIVE_ROUNDS	3

void compare_operations(const struct facility *const *facilities, size_t count);
void compare_lives(const struct facility *const *facilities, size_t count);
void compare_longest_steps(const struct facility *const *facilities, size_t count);
void compare_threads(void);

#endif
