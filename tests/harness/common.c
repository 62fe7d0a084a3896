// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "common.h"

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

const char *noise(void)
{
	static char bytes[2 * TIMEWHEEL_PAYLOAD_MAX];
	static uint32_t state;

	for (size_t i = state ? sizeof(bytes) : 0; i < sizeof(bytes); i++) {
		state = state * 1664525 + 1013904223;
		bytes[i] = (char)(state >> 24);
	}
	return bytes;
}

bool polls_readable(int fd, int timeout_ms)
{
	struct pollfd polled = { fd, POLLIN };

	assert_between(poll(&polled, 1, timeout_ms), 0, 1);
	return polled.revents & POLLIN;
}

int epoll_on(int fd, uint32_t events)
{
	int epoll = epoll_create1(0);

	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events }));
	return epoll;
}

int open_text(const char *path, int flags)
{
	int fd = open(path, flags);

	assert_between(result_of(fd), 0, INT32_MAX);
	return fd;
}

const char *read_once(int fd)
{
	static char text[4096];
	long bytes = result_of(read(fd, text, sizeof(text) - 1));

	assert_between(bytes, 0, sizeof(text));
	text[bytes] = '\0';
	return text;
}

const char *read_file(const char *path)
{
	int fd = open_text(path, O_RDONLY);
	const char *text = read_once(fd);

	close(fd);
	return text;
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
