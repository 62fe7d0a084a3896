// SPDX-License-Identifier: MIT
/*
 * watch. An event that has been read must be handled, so it takes one at a
 * time, and looks for signals and a closed output only between two.
 */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/child.h"
#include "cli/clock.h"
#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/formats/times.h"
#include "cli/messages.h"
#include "cli/wheel.h"

struct watch {
	const struct invocation *call;
	struct timewheel *wheel;
	struct timewheel_settings settings;
	int64_t taken_ns;	/* just before the latest event was read */
	char **command;		/* NULL to print */
	bool json;
	int signals, epoll;
	sigset_t original_mask;
};

static int watch_fd(const struct watch *watch, int fd, uint32_t events)
{
	return epoll_ctl(watch->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events });
}

/* A signal that the parent ignores, as nohup does, stays ignored. */
static void prepare_waiting(struct watch *watch)
{
	static const int stops[] = { SIGTERM, SIGINT, SIGHUP };
	struct sigaction action;
	sigset_t signals, broken_pipe;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
		if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, stops[i]);
	sigprocmask(SIG_BLOCK, &signals, &watch->original_mask);
	/* A failed write must be reported, since its event is gone. */
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	sigprocmask(SIG_BLOCK, &broken_pipe, NULL);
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

static bool take_event(struct watch *watch, struct timewheel_event *event)
{
	struct epoll_event ready;

	while (may_take_event(watch)) {
		int count;

		watch->taken_ns = timewheel_now(watch->settings.clock);
		count = timewheel_read(watch->wheel, event, 1);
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
	return format_time(event->deadline_ns + wall_clock_offset(watch->settings.clock));
}

static struct words decimal(__u64 value)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%llu", value);
	return words;
}

struct description {
	char text[192];
};

/* All of the event, since a message may be the only trace of it. */
static struct description describe(const struct watch *watch, const struct timewheel_event *event)
{
	struct description description;

	snprintf(description.text, sizeof(description.text),
		 "timer %llu (data=%llu count=%u deadline=%s)", event->id, event->data,
		 event->count, deadline_of(watch, event).text);
	return description;
}

static const char *fate_of(const struct timewheel_event *event)
{
	return event->receipt ? "which comes again when its lease ends" :
				"whose event does not come again";
}

static struct json_object *event_report(const struct watch *watch,
					const struct timewheel_event *event)
{
	struct json_object *report = report_new();

	report_number(report, "id", event->id);
	report_number(report, "data", event->data);
	report_number(report, "count", event->count);
	report_text(report, "deadline", deadline_of(watch, event).text);
	if (event->receipt) {
		report_text(report, "receipt", decimal(event->receipt).text);
		report_number(report, "attempt", event->attempt);
	}
	return report;
}

static void print_event(const struct watch *watch, const struct timewheel_event *event)
{
	if (watch->json) {
		report_print(event_report(watch, event));
	} else {
		printf("%llu data=%llu count=%u", event->id, event->data, event->count);
		if (event->receipt)
			printf(" receipt=%llu attempt=%u", event->receipt, event->attempt);
		putchar('\n');
	}
	if (fflush(stdout) || ferror(stdout)) {
		const char *cause = strerror(errno);

		fail(EXIT_REFUSED, "cannot print %s, %s: %s", describe(watch, event).text,
		     fate_of(event), cause);
	}
}

/* For g_strfreev(). */
static char **environment_for(const struct watch *watch, const struct timewheel_event *event)
{
	const char *wheel = watch->call->options[OPTION_WHEEL] ?: "";
	char **all = g_get_environ();

	all = g_environ_setenv(all, "TIMEWHEEL_WHEEL", wheel, true);
	all = g_environ_setenv(all, "TIMEWHEEL_ID", decimal(event->id).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_DATA", decimal(event->data).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_COUNT", decimal(event->count).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_RECEIPT", decimal(event->receipt).text, true);
	all = g_environ_setenv(all, "TIMEWHEEL_ATTEMPT", decimal(event->attempt).text, true);
	return g_environ_setenv(all, "TIMEWHEEL_DEADLINE", deadline_of(watch, event).text, true);
}

/* Fails if the id is in use, as that of a periodic timer still is. */
static int put_back(const struct watch *watch, const struct timewheel_event *event)
{
	const char *name = watch->call->options[OPTION_WHEEL];
	struct timewheel *wheel;
	int err = name ? timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE) :
			 timewheel_open_user(&wheel, TIMEWHEEL_OPEN_WRITE);

	if (err)
		return err;
	err = timewheel_set(wheel, event->id, event->deadline_ns < 0 ? 0 : event->deadline_ns, 0,
			    event->data, TIMEWHEEL_ABSOLUTE | TIMEWHEEL_NEW);
	timewheel_close(wheel);
	return err;
}

/* Every later event would go the same way, so stop. */
static noreturn void give_up(const struct watch *watch, const struct timewheel_event *event,
			     int error)
{
	struct description timer = describe(watch, event);
	int err;

	note("cannot run '%s' for timer %llu: %s%s", watch->command[0], event->id, strerror(error),
	     error == ENOENT ? "; check its #! line, and for CRLF line ends" : "");
	if (event->receipt)
		fail(EXIT_REFUSED, "%s comes again when its lease ends", timer.text);
	err = put_back(watch, event);
	if (err)
		fail(EXIT_REFUSED, "lost the event of %s, which cannot be put back: %s", timer.text,
		     err == -EEXIST ? "the timer is periodic, or was set again" : explain(err));
	fail(EXIT_REFUSED, "%s is back in the wheel", timer.text);
}

/*
 * A stale receipt alone proves nothing: the command may have acknowledged,
 * cancelled or set its own timer. So the time that it took decides.
 */
static void end_lease(const struct watch *watch, const struct timewheel_event *event,
		      bool succeeded)
{
	const struct timewheel_settings *settings = &watch->settings;
	int err = succeeded ? timewheel_ack(watch->wheel, event->id, event->receipt,
					    TIMEWHEEL_EXISTING) : 0;
	uint64_t took = timewheel_now(settings->clock) - watch->taken_ns;

	if (took >= settings->lease_ns)
		note("'%s' outlasted the lease of %s on %s, %s; make the lease longer",
		     watch->command[0], format_duration(settings->lease_ns).text,
		     describe(watch, event).text,
		     succeeded && !err ? "but no other reader had taken it" :
					 "which another reader may have taken");
	if (err != -ENOENT)
		check(err, "acknowledge");
}

static bool run_command(const struct watch *watch, const struct timewheel_event *event)
{
	char **environment = environment_for(watch, event);
	int status = 0, error;
	pid_t child;

	error = start_child(&child, watch->command, environment, &watch->original_mask);
	g_strfreev(environment);
	if (error)
		give_up(watch, event, error);
	if (waitpid(child, &status, 0) < 0)
		check(-errno, "wait for the command");

	if (status)
		note("'%s' ended with %s %d for %s, %s", watch->command[0],
		     WIFEXITED(status) ? "status" : "signal",
		     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
		     describe(watch, event).text, fate_of(event));
	if (event->receipt)
		end_lease(watch, event, !status);
	return !status;
}

static void check_program(const char *program)
{
	char *path = find_program(program);

	if (!path)
		fail(EXIT_BAD_INPUT, "cannot run '%s': no such program, or it is not executable; "
		     "for a shell line use: -- sh -c '...'", program);
	g_free(path);
}

static int run_watch(const struct invocation *call)
{
	const unsigned int flags = TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_NONBLOCK;
	const char *count = call->options[OPTION_COUNT];
	uint64_t left = count ? number_from("-n", count) : UINT64_MAX;
	struct watch watch = {
		.call = call,
		.command = *call->operands ? call->operands : NULL,
		.json = call->options[OPTION_JSON],
	};
	struct timewheel_event event;
	bool all_succeeded = true;

	if (watch.command)
		check_program(watch.command[0]);
	else if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		fail(EXIT_REFUSED, "cannot print events: standard output is closed");
	watch.wheel = open_wheel(call, flags);
	watch.settings = status_of(watch.wheel).settings;
	if (watch.command && watch.settings.lease_ns) {
		timewheel_close(watch.wheel);
		watch.wheel = open_wheel(call, flags | TIMEWHEEL_OPEN_WRITE);
	}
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

const struct command watch_command = {
	.name = "watch",
	.usage = "[-n COUNT] [-- COMMAND ARG...]",
	.purpose = "Print events, or run COMMAND for each and acknowledge if it succeeds.",
	.example = "watch -n 1 -- sh -c 'echo \"$TIMEWHEEL_ID is due\"'",
	.most_operands = INT_MAX,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_COUNT] = true },
	.run = run_watch,
};
