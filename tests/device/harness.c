// SPDX-License-Identifier: MIT
#include <grp.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "harness.h"

int open_binary(const char *path, int flags)
{
	int fd = open_text(path, flags);

	assert_ok(set_format(fd, TIMEWHEEL_FORMAT_BINARY));
	return fd;
}

int open_private(const struct timewheel_settings *settings)
{
	int fd = open_binary(DEVICE, O_RDWR | O_NONBLOCK);

	assert_ok(control(fd, TIMEWHEEL_IOC_CONFIGURE, settings));
	return fd;
}

/* A private wheel that is that user's, and within their quota. */
int open_as_user(uid_t uid)
{
	int fd;

	assert_ok(seteuid(uid));
	setfsuid(0);
	fd = open_binary(DEVICE, O_RDWR);
	assert_ok(seteuid(0));
	return fd;
}

int create_and_open(const struct timewheel_settings *settings)
{
	assert_ok(timewheel_create_named("test", settings, 0, 0, 0));
	return open_binary(NODE, O_RDWR | O_NONBLOCK);
}

int control(int fd, unsigned long command, const void *argument)
{
	return (int)result_of(ioctl(fd, command, argument));
}

int set_format(int fd, uint32_t format)
{
	return control(fd, TIMEWHEEL_IOC_SET_FORMAT, &format);
}

struct timewheel_status status_of(int fd)
{
	struct timewheel_status status = {};

	assert_ok(ioctl(fd, TIMEWHEEL_IOC_DESCRIBE, &status));
	return status;
}

struct timewheel_record timer_of(int fd, uint64_t id)
{
	struct plain_record found[1] = {};

	assert_int_equal(control(fd, TIMEWHEEL_IOC_FIND, &FETCH_INTO(found, .id = id)), 1);
	return found->head;
}

uint64_t timers_in(int fd)
{
	struct timewheel_counters counters = status_of(fd).counters;

	return counters.pending + counters.due + counters.leased;
}

int submit(int fd, struct timewheel_request request)
{
	long bytes = result_of(write(fd, &request, sizeof(request)));

	assert_true(bytes < 0 || bytes == sizeof(request));
	return bytes < 0 ? (int)bytes : 0;
}

int set_keyed(int fd, const char *key, uint64_t delay, const void *payload, size_t size)
{
	struct timewheel_keyed_request request = {
		SET(0, delay), (uintptr_t)key, (uintptr_t)payload, strlen(key), size
	};
	int result = control(fd, TIMEWHEEL_IOC_SUBMIT,
			     &(struct timewheel_submit){ (uintptr_t)&request, 1 });

	assert_true(result < 0 || result == 1);
	return result < 0 ? result : 0;
}

size_t submit_many(int fd, struct timewheel_request request, size_t count, uint64_t step)
{
	struct timewheel_request batch[256];
	size_t done = 0;

	while (done < count) {
		size_t size = count - done < ARRAY_SIZE(batch) ? count - done : ARRAY_SIZE(batch);
		ssize_t bytes;

		for (size_t i = 0; i < size; i++) {
			batch[i] = request;
			batch[i].id += (done + i) * step;
		}
		bytes = write(fd, batch, size * sizeof(request));
		if (bytes < 0)
			break;
		done += bytes / sizeof(request);
	}
	return done;
}

bool is_readable(int fd)
{
	return polls_readable(fd, 0);
}

/* At its timeout poll() looks once more, which would hide a missing wake-up. */
void await_readable(int fd)
{
	int64_t start = now();

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN }, 1, 30000), 1);
	assert_between(now() - start, 0, 29 * SECOND);
}

size_t next_events(int fd, struct timewheel_event *events, size_t most)
{
	long bytes;

	await_readable(fd);
	bytes = result_of(read(fd, events, most * sizeof(*events)));
	assert_between(bytes, sizeof(*events), most * sizeof(*events));
	assert_int_equal(bytes % sizeof(*events), 0);
	return bytes / sizeof(*events);
}

struct timewheel_event next_event(int fd)
{
	struct timewheel_event event;

	next_events(fd, &event, 1);
	return event;
}

void assert_quiet(int fd)
{
	struct timewheel_event event;

	assert_false(is_readable(fd));
	assert_errno(read(fd, &event, sizeof(event)), EAGAIN);
}

long say(int fd, const char *text)
{
	return result_of(write(fd, text, strlen(text)));
}

const char *next_line(int fd)
{
	await_readable(fd);
	return read_once(fd);
}

void write_file(const char *path, const char *format, ...)
{
	int fd = open_text(path, O_WRONLY);
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	assert_said(fd, text);
	close(fd);
}

void make_memory_cgroup(const char *path)
{
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	assert_ok(mkdir(path, 0700));
}

void become(uid_t uid)
{
	assert_ok(setgroups(0, NULL));
	assert_ok(setresgid(uid, uid, uid));
	assert_ok(setresuid(uid, uid, uid));
	prctl(PR_SET_DUMPABLE, 1);
}

/* As its root, with every capability in it. */
void enter_user_namespace(void)
{
	uid_t uid = geteuid();

	assert_ok(unshare(CLONE_NEWUSER));
	write_file("/proc/self/uid_map", "0 %u 1", uid);
	assert_int_equal(geteuid(), 0);
}

void *shared_memory(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

bool kernel_is_checked(void)
{
	return access("/proc/lockdep", F_OK) == 0;
}
