/* SPDX-License-Identifier: MIT */
/*
 * What the C tests share. A file is a suite, together with any of the same name.
 * Each test runs in a process of its own, so an assertion may fail in any of its
 * threads or children, and it need not close or destroy anything.
 */
#ifndef COMMON_H
#define COMMON_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>
#include <timewheel.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define US	1000LL
#define MS	(1000 * US)
#define SECOND	(1000 * MS)
#define MINUTE	(60 * SECOND)
#define HOUR	(60 * MINUTE)
#define PAGE	((long)getpagesize())
#define BLOCK	4096L	/* in which a wheel takes memory, whatever the size of a page */

typedef void test_fn(void);
void register_test(const char *file, const char *name, test_fn *function);

#define TEST(name)							\
	static test_fn name;						\
	static __attribute__((constructor)) void register_##name(void)	\
	{								\
		register_test(__FILE__, #name, name);			\
	}								\
	static void name(void)

/* The result of a system call, or -errno. */
static inline long result_of(long result)
{
	return result < 0 ? -errno : result;
}

#define assert_ok(result)		assert_int_equal(result, 0)
#define assert_errno(call, error)	assert_int_equal(result_of(call), -(error))
#define assert_between(value, least, most) \
	check_between(value, least, most, #value, __FILE__, __LINE__)
void check_between(int64_t value, int64_t least, int64_t most, const char *text, const char *file,
		   int line);

/* Time */
int64_t time_on(clockid_t clock);
int64_t now(void);
void sleep_for(int64_t ns);
void sleep_until(int64_t when);

/* Each test program has one back end, which defines these. */
extern const bool wakes_for_own_work, wheels_are_relayed;
extern const uint32_t kind_of_wheels;
int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags);
void clean_up_after_test(void);
/* And one that has private wheels, this. */
int new_tasks(struct timewheel_tasks **tasks, const struct timewheel_settings *settings);

/* Has @check run in the test's process if the test passes. There is room for one. */
void at_end_of_test(test_fn *check);

/*
 * Requests return 0 or -errno. Further arguments are fields of the record.
 * @to is a descriptor in device/harness.h, and a handle in rules/wheels.h.
 */
#define SETTINGS(...)	(&(struct timewheel_settings){ __VA_ARGS__ })
#define REQUEST(...)	((struct timewheel_request){ __VA_ARGS__ })
#define SET(timer, when, ...) \
	REQUEST(.op = TIMEWHEEL_OP_SET, .id = (timer), .when_ns = (when), __VA_ARGS__)
#define set(to, ...)	submit(to, SET(__VA_ARGS__))
#define cancel(to, timer, ...) \
	submit(to, REQUEST(.op = TIMEWHEEL_OP_CANCEL, .id = (timer), __VA_ARGS__))
#define ack(to, timer, receipt, ...) \
	submit(to, REQUEST(.op = TIMEWHEEL_OP_ACK, .id = (timer), .data = (receipt), __VA_ARGS__))
#define set_many(to, count, ...) \
	assert_int_equal(submit_many(to, SET(__VA_ARGS__), count, 1), count)
#define counter(of, name) (status_of(of).counters.name)

/* Every value of a byte, in no short cycle. It is twice as long as the longest payload. */
const char *noise(void);

/* Descriptors and files */
bool polls_readable(int fd, int timeout_ms);
int epoll_on(int fd, uint32_t events);
int open_text(const char *path, int flags);
const char *read_once(int fd);
const char *read_file(const char *path);

/* Processes. "IN_CHILD(pid) { ... }" runs the block in a new one. */
#define IN_CHILD(pid)	for (; forked(&(pid)); _exit(0))
bool forked(pid_t *child);
void join(pid_t child);
void kill_and_join(pid_t child);
void await_sleep(pid_t child);

#endif
