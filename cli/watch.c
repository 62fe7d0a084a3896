// SPDX-License-Identifier: MIT
/*
 * watch. An event that has been read must be handled, so it takes one at a
 * time, and looks for signals and a closed output only between two.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "clock.h"
#include "parse.h"

struct watch {
	const struct invocation *call;
	struct timewheel *wheel;
	unsigned int clock;
	char **command;		/* NULL to print */
	bool json;
	int signals, epoll;
	sigset_t original_mask;
};

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

static bool can_run(const char *program)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];

	if (strchr(program, '/'))
		return is_executable(program);
	for (;; folder++) {
		int length = (int)strcspn(folder, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, folder, length ? "/" : "",
			 program);
		if (is_executable(path))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

static int watch_fd(const struct watch *watch, int fd, uint32_t events)
{
	return epoll_ctl(watch->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events });
}

/* A signal that the parent ignores, as nohup does, stays ignored. */
static void prepare_waiting(struct watch *watch)
{
	static const int stops[] = { SIGTERM, SIGINT, SIGHUP };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++)
		if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, stops[i]);
	sigprocmask(SIG_BLOCK, &signals, &watch->original_mask);
	/* Or an ignored SIGCHLD would hide how COMMAND ended. */
	signal(SIGCHLD, SIG_DFL);

	watch->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	watch->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (watch->signals < 0 || watch->epoll < 0 || watch_fd(watch, watch->signals, EPOLLIN) ||
	    watch_fd(watch, timewheel_fd(watch->wheel), EPOLLIN | EPOLLEXCLUSIVE))
		check(-errno, "wait for events");
	/* For its closing only. An ordinary file is refused here, and cannot close. */
	if (!watch->command)
		watch_fd(watch, STDOUT_FILENO, 0);
}

/* Waits until an event could be printed. False if it is time to stop. */
static bool may_take_event(const struct watch *watch)
{
	struct pollfd fds[] = { { watch->signals, POLLIN }, { STDOUT_FILENO, POLLOUT } };

	while (poll(fds, watch->command ? 1 : 2, watch->command ? 0 : -1) < 0)
		if (errno != EINTR)
			check(-errno, "wait for events");
	return !fds[0].revents && !(fds[1].revents & ~POLLOUT);
}

static bool take_event(const struct watch *watch, struct timewheel_event *event)
{
	struct epoll_event ready;

	while (may_take_event(watch)) {
		int count = timewheel_read(watch->wheel, event, 1);

		if (count > 0)
			return true;
		if (count != -EAGAIN)
			check(count, "read events");
		epoll_wait(watch->epoll, &ready, 1, -1);
	}
	return false;
}

static struct words deadline_of(const struct watch *watch, const struct timewheel_event *event)
{
	return format_time(event->deadline_ns + wall_clock_offset(watch->clock));
}

static void print_event(const struct watch *watch, const struct timewheel_event *event)
{
	if (watch->json) {
		printf("{\"id\":%llu,\"data\":%llu,\"count\":%u,\"deadline\":\"%s\"", event->id,
		       event->data, event->count, deadline_of(watch, event).text);
		if (event->receipt)
			printf(",\"receipt\":\"%llu\",\"attempt\":%u", event->receipt,
			       event->attempt);
		puts("}");
	} else {
		printf("%llu data=%llu count=%u", event->id, event->data, event->count);
		if (event->receipt)
			printf(" receipt=%llu attempt=%u", event->receipt, event->attempt);
		putchar('\n');
	}
	if (fflush(stdout))
		fail(EXIT_REFUSED, "cannot print timer %llu (data=%llu): %s", event->id,
		     event->data, strerror(errno));
}

static void export_text(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		check(-errno, "set the environment");
}

static void export_number(const char *name, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	export_text(name, text);
}

/* In a child, since the C library never frees the strings that setenv() replaces. */
static noreturn void execute(const struct watch *watch, const struct timewheel_event *event,
			     int failures)
{
	export_number("TIMEWHEEL_ID", event->id);
	export_number("TIMEWHEEL_DATA", event->data);
	export_number("TIMEWHEEL_COUNT", event->count);
	export_number("TIMEWHEEL_RECEIPT", event->receipt);
	export_number("TIMEWHEEL_ATTEMPT", event->attempt);
	export_text("TIMEWHEEL_DEADLINE", deadline_of(watch, event).text);
	sigprocmask(SIG_SETMASK, &watch->original_mask, NULL);
	execvp(watch->command[0], watch->command);
	_exit(write(failures, &errno, sizeof(errno)) < 0 ? 126 : 127);
}

/* Every later event would go the same way, so stop, and put this one back if it is gone. */
static noreturn void give_up(const struct watch *watch, const struct timewheel_event *event,
			     int error)
{
	struct timewheel *wheel;

	note("cannot run '%s' for timer %llu (data=%llu): %s%s", watch->command[0], event->id,
	     event->data, strerror(error),
	     error == ENOENT ? "; check its #! line, and for CRLF line ends" : "");
	wheel = open_wheel(watch->call, TIMEWHEEL_OPEN_WRITE);
	timewheel_set(wheel, event->id, event->deadline_ns < 0 ? 0 : event->deadline_ns, 0,
		      event->data, TIMEWHEEL_ABSOLUTE | TIMEWHEEL_NEW);
	exit(EXIT_REFUSED);
}

static bool run_command(const struct watch *watch, const struct timewheel_event *event)
{
	int status = 0, error, failures[2];
	pid_t child = pipe2(failures, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		give_up(watch, event, errno);
	if (!child)
		execute(watch, event, failures[1]);
	close(failures[1]);
	if (read(failures[0], &error, sizeof(error)) > 0)
		give_up(watch, event, error);
	close(failures[0]);
	if (waitpid(child, &status, 0) < 0)
		check(-errno, "wait for the command");

	if (status)
		note("'%s' ended with %s %d for timer %llu%s", watch->command[0],
		     WIFEXITED(status) ? "status" : "signal",
		     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), event->id,
		     event->receipt ? ", which comes again when its lease ends" : "");
	else if (event->receipt)
		check(timewheel_ack(watch->wheel, event->id, event->receipt, 0), "acknowledge");
	return !status;
}

int command_watch(const struct invocation *call)
{
	const unsigned int flags = TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_NONBLOCK;
	const char *count = call->options[OPTION_COUNT];
	uint64_t left = count ? number_from("-n", count) : UINT64_MAX;
	struct watch watch = {
		.call = call,
		.command = *call->operands ? call->operands : NULL,
		.json = call->options[OPTION_JSON],
	};
	struct timewheel_settings settings;
	struct timewheel_event event;
	bool all_succeeded = true;

	if (watch.command && !can_run(watch.command[0]))
		fail(EXIT_BAD_INPUT, "cannot run '%s': no such program, or it is not executable; "
		     "for a shell line use: -- sh -c '...'", watch.command[0]);
	watch.wheel = open_wheel(call, flags);
	settings = status_of(watch.wheel).settings;
	watch.clock = settings.clock;
	if (watch.command && settings.lease_ns) {
		timewheel_close(watch.wheel);
		watch.wheel = open_wheel(call, flags | TIMEWHEEL_OPEN_WRITE);
	}
	export_text("TIMEWHEEL_WHEEL", call->options[OPTION_WHEEL] ?: "");
	prepare_waiting(&watch);

	for (; left && take_event(&watch, &event); left--) {
		if (watch.command)
			all_succeeded &= run_command(&watch, &event);
		else
			print_event(&watch, &event);
	}
	timewheel_close(watch.wheel);
	return left || all_succeeded ? 0 : EXIT_REFUSED;
}
