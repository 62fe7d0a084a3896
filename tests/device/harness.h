/* SPDX-License-Identifier: MIT */
/*
 * Tests of the real device. A file is a suite. Each test runs in a process of
 * its own, so an assertion may fail in any of its threads or children, and it
 * need not close or destroy anything.
 */
#ifndef HARNESS_H
#define HARNESS_H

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
#define PAGE	4096L

#define DEVICE		"/dev/timewheel"
#define NODE		"/dev/timewheels/test"
#define SYSFS		"/sys/class/timewheel/wheel-test/"
#define MAX_USER_BYTES	"/sys/module/timewheel/parameters/max_user_bytes"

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

/* Wheels. Binary files are non-blocking unless opened with open_binary(). */
#define SETTINGS(...)		(&(struct timewheel_settings){ __VA_ARGS__ })
#define private_wheel(...)	open_private(SETTINGS(__VA_ARGS__))
#define named_wheel(...)	create_and_open(SETTINGS(__VA_ARGS__))
int open_text(const char *path, int flags);
int open_binary(const char *path, int flags);
int open_private(const struct timewheel_settings *settings);
int create_and_open(const struct timewheel_settings *settings);
int control(int fd, unsigned long command, const void *argument);
int set_format(int fd, uint32_t format);
struct timewheel_status status_of(int fd);
struct timewheel_timer timer_of(int fd, uint64_t id);
uint64_t timers_in(int fd);
#define counter(fd, name) (status_of(fd).counters.name)

/* Requests return 0 or -errno. Further arguments are fields of the record. */
#define REQUEST(...)	((struct timewheel_request){ __VA_ARGS__ })
#define SET(timer, when, ...) \
	REQUEST(.op = TIMEWHEEL_OP_SET, .id = (timer), .when_ns = (when), __VA_ARGS__)
#define set(fd, ...)	submit(fd, SET(__VA_ARGS__))
#define cancel(fd, timer, ...) \
	submit(fd, REQUEST(.op = TIMEWHEEL_OP_CANCEL, .id = (timer), __VA_ARGS__))
#define ack(fd, timer, receipt, ...) \
	submit(fd, REQUEST(.op = TIMEWHEEL_OP_ACK, .id = (timer), .data = (receipt), __VA_ARGS__))
int submit(int fd, struct timewheel_request request);

/* Repeats a request with ids @step apart. Returns how many were applied. */
size_t submit_many(int fd, struct timewheel_request request, size_t count, uint64_t step);
#define set_many(fd, count, ...) \
	assert_int_equal(submit_many(fd, SET(__VA_ARGS__), count, 1), count)

/* Events */
bool is_readable(int fd);
void await_readable(int fd);
struct timewheel_event next_event(int fd);
size_t next_events(int fd, struct timewheel_event *events, size_t most);
void assert_quiet(int fd);
int epoll_on(int fd, uint32_t events);

/* Text */
long say(int fd, const char *text);
#define assert_said(fd, text) assert_int_equal(say(fd, text), strlen(text))
const char *next_line(int fd);
const char *read_file(const char *path);
void write_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Processes. "IN_CHILD(pid) { ... }" runs the block in a new one. */
#define IN_CHILD(pid)	for (; forked(&(pid)); _exit(0))
bool forked(pid_t *child);
void join(pid_t child);
void kill_and_join(pid_t child);
void await_sleep(pid_t child);
void become(uid_t uid);
void enter_user_namespace(void);
void *shared_memory(size_t bytes);

/* Whether this kernel has the checkers, which make it some 20 times slower. */
bool kernel_is_checked(void);

#endif
