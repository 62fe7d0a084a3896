// SPDX-License-Identifier: MIT
#include <grp.h>
#include <inttypes.h>
#include <sched.h>
#include <sys/prctl.h>

#include "harness.h"

void check_between(int64_t value, int64_t least, int64_t most, const char *text, const char *file,
		   int line)
{
	if (value >= least && value <= most)
		return;
	printf("# %s is %" PRId64 ", not %" PRId64 " to %" PRId64 "\n", text, value, least, most);
	_assert_true(false, text, file, line);
}

int64_t time_on(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t now(void)
{
	return time_on(CLOCK_MONOTONIC);
}

void sleep_until(int64_t when)
{
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			       &(struct timespec){ when / SECOND, when % SECOND }, NULL) == EINTR)
		;
}

void sleep_for(int64_t ns)
{
	sleep_until(now() + ns);
}

int open_text(const char *path, int flags)
{
	int fd = open(path, flags);

	assert_between(result_of(fd), 0, INT32_MAX);
	return fd;
}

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

	assert_ok(ioctl(fd, TIMEWHEEL_IOC_STATUS, &status));
	return status;
}

struct timewheel_timer timer_of(int fd, uint64_t id)
{
	struct timewheel_timer timer = { .id = id };

	assert_ok(result_of(ioctl(fd, TIMEWHEEL_IOC_GET, &timer)));
	return timer;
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
	struct pollfd polled = { fd, POLLIN };

	assert_between(poll(&polled, 1, 0), 0, 1);
	return polled.revents & POLLIN;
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

int epoll_on(int fd, uint32_t events)
{
	int epoll = epoll_create1(0);

	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events }));
	return epoll;
}

long say(int fd, const char *text)
{
	return result_of(write(fd, text, strlen(text)));
}

static const char *read_once(int fd)
{
	static char text[4096];
	long bytes = result_of(read(fd, text, sizeof(text) - 1));

	assert_between(bytes, 0, sizeof(text));
	text[bytes] = '\0';
	return text;
}

const char *next_line(int fd)
{
	await_readable(fd);
	return read_once(fd);
}

const char *read_file(const char *path)
{
	int fd = open_text(path, O_RDONLY);
	const char *text = read_once(fd);

	close(fd);
	return text;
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

/* True in the child. */
bool forked(pid_t *child)
{
	*child = fork();
	assert_int_not_equal(*child, -1);
	return !*child;
}

void join(pid_t child)
{
	int status = -1;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_ok(status);
}

void kill_and_join(pid_t child)
{
	int status = 0;

	assert_ok(kill(child, SIGKILL));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, SIGKILL);
}

/* Twice in a row, so as not to be fooled by a page fault on the way. */
void await_sleep(pid_t child)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", child);
	for (int seen = 0, tries = 0; seen < 2; tries++) {
		assert_between(tries, 0, 2000);
		sleep_for(10 * MS);
		seen = strstr(read_file(path), ") S ") ? seen + 1 : 0;
	}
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
