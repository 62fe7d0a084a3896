// SPDX-License-Identifier: MIT
/*
 * watch. An event that has been read must be handled, so it takes one at a
 * time, and only when it can print it or has room to run the command.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/child.h"
#include "cli/command.h"
#include "cli/event.h"
#include "cli/worker.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define MOST_JOBS	1024
#define FOR_READING	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_NONBLOCK)

struct waiting {
	int signals;
	int epoll;	/* the signals and the wheel */
	sigset_t original_mask;
};

static int watch_fd(const struct waiting *waiting, int fd, uint32_t events)
{
	return epoll_ctl(waiting->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events });
}

/* A signal that the parent ignores, as nohup does, stays ignored. */
static struct waiting prepare_waiting(struct timewheel *wheel, bool for_children)
{
	static const int stops[] = { SIGTERM, SIGINT, SIGHUP };
	sigset_t signals, failed_writes;
	struct sigaction action;
	struct waiting waiting;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
		if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, stops[i]);
	if (for_children)
		sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &waiting.original_mask);
	/* A failed write must be reported, since its event is gone. */
	sigemptyset(&failed_writes);
	sigaddset(&failed_writes, SIGPIPE);
	sigaddset(&failed_writes, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &failed_writes, NULL);
	/* Or an ignored SIGCHLD would hide how COMMAND ended. */
	signal(SIGCHLD, SIG_DFL);

	waiting.signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	waiting.epoll = epoll_create1(EPOLL_CLOEXEC);
	if (waiting.signals < 0 || waiting.epoll < 0 ||
	    watch_fd(&waiting, waiting.signals, EPOLLIN) ||
	    watch_fd(&waiting, timewheel_fd(wheel), EPOLLIN | EPOLLEXCLUSIVE))
		check(-errno, "wait for events");
	return waiting;
}

/* Waits until an event could be printed. False if it is time to stop. */
static bool may_print(const struct waiting *waiting)
{
	struct pollfd fds[] = { { waiting->signals, POLLIN }, { STDOUT_FILENO, POLLOUT } };

	while (poll(fds, G_N_ELEMENTS(fds), -1) < 0)
		if (errno != EINTR)
			check(-errno, "wait for events");
	return !fds[0].revents && !(fds[1].revents & ~POLLOUT);
}

static void print_event(const struct timewheel_job *job, unsigned int clock, bool json)
{
	if (json)
		print_event_json(job, clock);
	else
		tw_print_event(stdout, job);
	if (fflush(stdout) || ferror(stdout)) {
		const char *cause = strerror(errno);

		note("cannot print %s, %s: %s", describe_event(job, clock), fate_of(job), cause);
		note_lost_payload(job);
		exit(EXIT_REFUSED);
	}
}

static int print_events(const struct invocation *call, uint64_t left)
{
	struct timewheel *wheel;
	struct waiting waiting;
	unsigned int clock;

	if (call->options[OPTION_JOBS] || call->options[OPTION_TIMEOUT])
		fail(EXIT_BAD_INPUT, "--jobs and --timeout need a command; add: -- COMMAND");
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		fail(EXIT_REFUSED, "cannot print events: standard output is closed");
	wheel = open_wheel(call, FOR_READING);
	clock = status_of(wheel).settings.clock;
	waiting = prepare_waiting(wheel, false);
	/* For its closing only. An ordinary file is refused here, and cannot close. */
	watch_fd(&waiting, STDOUT_FILENO, 0);

	while (left && may_print(&waiting)) {
		struct timewheel_job *job;
		int count = timewheel_take_jobs(wheel, &job, 1);

		if (count == -EAGAIN) {
			epoll_wait(waiting.epoll, &(struct epoll_event){}, 1, -1);
			continue;
		}
		check(count, "read events");
		note_if_last(job);
		print_event(job, clock, call->options[OPTION_JSON]);
		free(job);
		left--;
	}
	timewheel_close(wheel);
	return 0;
}

/* Takes all the signals that wait. */
static bool is_told_to_stop(const struct waiting *waiting, struct worker *worker)
{
	struct signalfd_siginfo info;
	bool stop = false;

	while (read(waiting->signals, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		if (info.ssi_code == SI_KERNEL)
			forward_signal(worker, (int)info.ssi_signo);
		stop = true;
	}
	return stop;
}

static bool start_next(struct worker *worker)
{
	int64_t taken_ns = now_of(worker);
	struct timewheel_job *job;
	int count = timewheel_take_jobs(worker->wheel, &job, 1);

	if (count > 0)
		start_run(worker, job, taken_ns);
	else if (count != -EAGAIN)
		note_fault(worker, count, "read events");
	return count > 0;
}

static int work(struct worker *worker, uint64_t jobs, uint64_t left)
{
	struct waiting waiting = prepare_waiting(worker->wheel, true);
	bool stopping = false;

	worker->signal_mask = waiting.original_mask;
	for (;;) {
		int wait_ms;

		stopping |= is_told_to_stop(&waiting, worker);
		wait_ms = tend_runs(worker);
		if (left && !stopping && !worker->exit_status && worker->runs.length < jobs) {
			if (start_next(worker))
				left--;
			else if (!worker->exit_status)
				epoll_wait(waiting.epoll, &(struct epoll_event){}, 1, wait_ms);
		} else if (worker->runs.length) {
			/* Not on the wheel, whose wake-up belongs to a reader with room. */
			poll(&(struct pollfd){ waiting.signals, POLLIN }, 1, wait_ms);
		} else {
			break;
		}
	}
	return worker->exit_status ?: !left && worker->a_command_failed ? EXIT_REFUSED : 0;
}

static void check_program(const char *program)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (!path)
		fail(EXIT_BAD_INPUT, "cannot run '%s': no such program, or it is not executable; "
		     "for a shell line use: -- sh -c '...'", program);
}

static int64_t timeout_from(const char *text)
{
	uint64_t ns = duration_from("--timeout", text);

	if (!ns || ns > TIMEWHEEL_HORIZON_NS)
		fail(EXIT_BAD_INPUT, "--timeout %s is out of range; use more than 0, and up to 100 "
		     "years", text);
	return (int64_t)ns;
}

static int run_commands(const struct invocation *call, uint64_t left)
{
	const char *timeout = call->options[OPTION_TIMEOUT];
	uint64_t jobs = count_from("--jobs", call->options[OPTION_JOBS] ?: "1", MOST_JOBS);
	struct worker worker = {
		.wheel_name = call->options[OPTION_WHEEL],
		.command = call->operands,
		.timeout_ns = timeout ? timeout_from(timeout) : 0,
	};
	int status;

	check_program(worker.command[0]);
	worker.wheel = open_wheel(call, FOR_READING);
	worker.settings = status_of(worker.wheel).settings;
	if (worker.settings.lease_ns) {
		timewheel_close(worker.wheel);
		worker.wheel = open_wheel(call, FOR_READING | TIMEWHEEL_OPEN_WRITE);
	}
	/* So that SIGCHLD tells when the last process of a command that timed out has gone. */
	if (timeout)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	status = work(&worker, jobs, left);
	timewheel_close(worker.wheel);
	return status;
}

static int run_watch(const struct invocation *call)
{
	const char *count = call->options[OPTION_COUNT];
	uint64_t left = count ? number_from("-n", count) : UINT64_MAX;

	return *call->operands ? run_commands(call, left) : print_events(call, left);
}

const struct command watch_command = {
	.name = "watch",
	.usage = "[-n COUNT] [--jobs N] [--timeout D] [-- COMMAND ARG...]",
	.purpose = "Print events, or run COMMAND for each and acknowledge if it succeeds.",
	.example = "watch -n 1 -- sh -c 'echo \"$TIMEWHEEL_KEY is due\"'",
	.most_operands = INT_MAX,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_COUNT] = true,
		   [OPTION_JOBS] = true, [OPTION_TIMEOUT] = true },
	.run = run_watch,
};
