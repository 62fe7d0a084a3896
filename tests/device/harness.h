/* SPDX-License-Identifier: MIT */
/* Tests of the real device, through its system calls. */
#ifndef HARNESS_H
#define HARNESS_H

#include "../harness/common.h"

#define DEVICE		"/dev/timewheel"
#define NODE		"/dev/timewheels/test"
#define SYSFS		"/sys/class/timewheel/wheel-test/"
#define MAX_USER_BYTES	"/sys/module/timewheel/parameters/max_user_bytes"

/* Wheels. Binary files are non-blocking unless opened with open_binary(). */
#define private_wheel(...)	open_private(SETTINGS(__VA_ARGS__))
#define named_wheel(...)	create_and_open(SETTINGS(__VA_ARGS__))
int open_binary(const char *path, int flags);
int open_private(const struct timewheel_settings *settings);
int open_as_user(uid_t uid);
int create_and_open(const struct timewheel_settings *settings);
int control(int fd, unsigned long command, const void *argument);
int set_format(int fd, uint32_t format);
struct timewheel_status status_of(int fd);
struct timewheel_record timer_of(int fd, uint64_t id);
uint64_t timers_in(int fd);

/* What a query gives for a timer with an id and no payload. */
struct plain_record {
	struct timewheel_record head;
	char padding[8];
};

/* For as many records as fit @array. */
#define FETCH_INTO(array, ...) \
	((struct timewheel_fetch){ (uintptr_t)(array), sizeof(array), ARRAY_SIZE(array), \
				   __VA_ARGS__ })

/* These return 0 or -errno. */
int submit(int fd, struct timewheel_request request);
int set_keyed(int fd, const char *key, uint64_t delay, const void *payload, size_t size);

/* Repeats a request with ids @step apart. Returns how many were applied. */
size_t submit_many(int fd, struct timewheel_request request, size_t count, uint64_t step);

/* Events */
bool is_readable(int fd);
void await_readable(int fd);
struct timewheel_event next_event(int fd);
size_t next_events(int fd, struct timewheel_event *events, size_t most);
void assert_quiet(int fd);

/* Text */
long say(int fd, const char *text);
#define assert_said(fd, text) assert_int_equal(say(fd, text), strlen(text))
const char *next_line(int fd);
void write_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Processes */
void make_memory_cgroup(const char *path);
void become(uid_t uid);
void enter_user_namespace(void);
void *shared_memory(size_t bytes);

/* Whether this kernel has the checkers, which make it some 20 times slower. */
bool kernel_is_checked(void);

#endif
