// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <timewheel.h>
#include <unistd.h>

#include "cli/error_output.h"

/* The copier's descriptors, besides standard error. */
#define INPUT		0
#define LIFELINE	1

struct error_tail {
	atomic_bool is_final;
	size_t size;
	char bytes[TIMEWHEEL_ERROR_MAX];
};

struct error_tail *error_tail_new(void)
{
	void *tail = mmap(NULL, sizeof(struct error_tail), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return tail == MAP_FAILED ? NULL : tail;
}

void error_tail_free(struct error_tail *tail)
{
	if (tail)
		munmap(tail, sizeof(*tail));
}

static bool is_amid_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* A full tail may begin amid a character, but it is longer than the room, so that is cut off. */
char *error_with_tail(const char *cause, const struct error_tail *tail)
{
	g_autofree char *text = g_utf8_make_valid(tail->bytes, (gssize)tail->size);
	size_t size = strlen(g_strstrip(text));
	size_t room = TIMEWHEEL_ERROR_MAX - strlen(cause) - strlen(": ...");
	const char *start = text + size - MIN(size, room);

	while (is_amid_character(*start))
		start++;
	return g_strconcat(cause, *start ? ": " : "", start > text ? "..." : "", start, NULL);
}

static void remember(struct error_tail *tail, const char *bytes, size_t size)
{
	size_t added = MIN(size, sizeof(tail->bytes));
	size_t kept = MIN(tail->size, sizeof(tail->bytes) - added);

	memmove(tail->bytes, tail->bytes + tail->size - kept, kept);
	memcpy(tail->bytes + kept, bytes + size - added, added);
	tail->size = kept + added;
}

/* What cannot be written is dropped, since the job is not to blame for that. */
static void pass_on(const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(STDERR_FILENO, bytes + done, size - done);

		if (written > 0)
			done += written;
		else if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, -1);
		else
			return;
	}
}

/* Returns how many bytes. At the end of the input it exits. */
static int copy_some(struct error_tail *tail)
{
	char bytes[65536];
	ssize_t size = read(INPUT, bytes, sizeof(bytes));

	if (size <= 0)
		_exit(0);
	if (!tail->is_final)
		remember(tail, bytes, size);
	pass_on(bytes, size);
	return (int)size;
}

static noreturn void copy(struct error_tail *tail, pid_t guard)
{
	struct pollfd polled[] = { { INPUT, POLLIN }, { LIFELINE, POLLIN } };
	int left = 0;

	while (!polled[1].revents)
		if (poll(polled, G_N_ELEMENTS(polled), -1) > 0 && polled[0].revents)
			copy_some(tail);
	/* Only what waits now, since a child of the program may write for ever. */
	ioctl(INPUT, FIONREAD, &left);
	while (left > 0)
		left -= copy_some(tail);
	tail->is_final = true;
	if (getppid() == guard)
		kill(guard, SIGCHLD);
	for (;;)
		copy_some(tail);
}

/* The copier may outlive watch, and must then hold neither the wheel nor any other pipe. */
static void close_all_from(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0))
		for (int fd = first; fd < sysconf(_SC_OPEN_MAX); fd++)
			close(fd);
}

bool start_copier(struct copier *copier, struct error_tail *tail, void (*take_name)(void))
{
	int output[2], lifeline[2];
	pid_t guard = getpid();

	if (pipe2(output, O_CLOEXEC) || pipe2(lifeline, O_CLOEXEC))
		return false;
	*copier = (struct copier){ tail, fork(), output[1], lifeline[1] };
	if (!copier->process) {
		dup2(output[0], INPUT);
		dup2(lifeline[0], LIFELINE);
		close_all_from(STDERR_FILENO + 1);
		take_name();
		copy(tail, guard);
	}
	close(output[0]);
	close(lifeline[0]);
	return copier->process > 0;
}

bool copier_has_caught_up(const struct copier *copier)
{
	return !copier->process || copier->tail->is_final;
}
