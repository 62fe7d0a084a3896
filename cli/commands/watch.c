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
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/event.h"
#include "cli/figures.h"
#include "cli/sending.h"
#include "cli/worker.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define MOST_JOBS		1024
#define SIGTERM_TO_SIGKILL_NS	(5 * TIMEWHEEL_SECOND)
#define FOR_READING		(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_NONBLOCK)

struct waiting {
	int signals;
	int epoll;	/* the signals and the wheel */
};

static int watch_fd(const struct waiting *waiting, int fd, uint32_t events)
{
	return epoll_ctl(waiting->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ events });
}

static const int stops[] = { SIGTERM, SIGINT, SIGHUP };

/* Returns a signalfd. A signal that the parent ignores, as nohup does, stays ignored. */
static int catch_signals(sigset_t *original_mask, bool for_children)
{
	sigset_t signals, failed_writes;
	struct sigaction action;
	int fd;

	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(stops); i++)
		if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&signals, stops[i]);
	if (for_children)
		sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, original_mask);
	/* A failed write must be reported, since its event is gone. */
	sigemptyset(&failed_writes);
	sigaddset(&failed_writes, SIGPIPE);
	sigaddset(&failed_writes, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &failed_writes, NULL);
	/* Or an ignored SIGCHLD would hide how COMMAND ended. */
	signal(SIGCHLD, SIG_DFL);

	fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		check(-errno, "wait for signals");
	return fd;
}

/* Waits until what was taken and answered is on disk. One more signal ends that wait. */
static void finish_watching(const struct invocation *call, struct timewheel *wheel)
{
	const char *name = call->options[OPTION_WHEEL];
	sigset_t signals;

	if (name && keeper_state_of(name) != TIMEWHEEL_KEEPER_NONE) {
		sigemptyset(&signals);
		for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
			/* Ignoring a signal drops one that is pending. */
			signal(stops[i], signal(stops[i], SIG_IGN));
			sigaddset(&signals, stops[i]);
		}
		sigprocmask(SIG_UNBLOCK, &signals, NULL);
		finish_answers(call, wheel);
	} else {
		timewheel_close(wheel);
	}
}

static struct waiting prepare_waiting(struct timewheel *wheel)
{
	struct waiting waiting = { catch_signals(NULL, false), epoll_create1(EPOLL_CLOEXEC) };

	if (waiting.epoll < 0 || watch_fd(&waiting, waiting.signals, EPOLLIN) ||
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

static void refuse_to_use_up_attempts(const char *name)
{
	fail(EXIT_REFUSED, "watch takes jobs, so printing them here would use up their attempts; "
	     "to look, use 'timewheel -w %s list', 'get KEY', 'status' or 'history --follow'; to "
	     "run them, add: -- COMMAND", name);
}

static int print_events(const struct invocation *call, uint64_t left)
{
	struct timewheel_settings settings;
	struct timewheel *wheel;
	struct waiting waiting;

	if (call->options[OPTION_JOBS] || call->options[OPTION_TIMEOUT] ||
	    call->options[OPTION_GRACE])
		fail(EXIT_BAD_INPUT, "--jobs, --timeout and --grace need a command; add: "
		     "-- COMMAND");
	if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		fail(EXIT_REFUSED, "cannot print events: standard output is closed");
	wheel = open_wheel(call, FOR_READING);
	settings = status_of(wheel).settings;
	if (settings.lease_ns && isatty(STDOUT_FILENO))
		refuse_to_use_up_attempts(call->options[OPTION_WHEEL]);
	waiting = prepare_waiting(wheel);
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
		print_event(job, settings.clock, call->options[OPTION_JSON]);
		free(job);
		left--;
	}
	finish_watching(call, wheel);
	return 0;
}

/* Takes all the signals that wait. */
static void obey_signals(int signals, struct worker *worker)
{
	struct signalfd_siginfo info;

	while (read(signals, &info, sizeof(info)) > 0)
		if (info.ssi_signo != SIGCHLD)
			stop_worker(worker);
}

static int work(struct worker *worker)
{
	int signals = catch_signals(&worker->signal_mask, true);
	struct pollfd fds[] = {
		{ signals, POLLIN }, { timewheel_worker_fd(worker->core), POLLIN }
	};

	do {
		poll(fds, G_N_ELEMENTS(fds), -1);
		obey_signals(signals, worker);
	} while (tend_runs(worker));
	/* Only with -n does it end by itself, and then the caller wants to know. */
	if (!worker->exit_status && worker->a_command_failed && !worker->was_signalled)
		return EXIT_REFUSED;
	return worker->exit_status;
}

static uint64_t timeout_from(const char *text)
{
	uint64_t ns = duration_from("--timeout", text);

	if (!ns || ns > TIMEWHEEL_HORIZON_NS)
		fail(EXIT_BAD_INPUT, "--timeout %s is out of range; use more than 0, and up to 100 "
		     "years", text);
	return ns;
}

static struct timewheel_worker_settings settings_from(const struct invocation *call)
{
	const char *timeout = call->options[OPTION_TIMEOUT], *grace = call->options[OPTION_GRACE];
	struct timewheel_worker_settings settings = TIMEWHEEL_WORKER_DEFAULTS;

	settings.concurrency = count_from("--jobs", call->options[OPTION_JOBS] ?: "1", MOST_JOBS);
	settings.time_limit_ns = timeout ? timeout_from(timeout) : 0;
	settings.wind_down_ns = SIGTERM_TO_SIGKILL_NS;
	if (grace)
		settings.grace_ns = duration_from("--grace", grace);
	return settings;
}

static int run_commands(const struct invocation *call, uint64_t left)
{
	struct timewheel_worker_settings settings = settings_from(call);
	struct worker worker = {
		.wheel_name = call->options[OPTION_WHEEL],
		.handlers = handlers_from(call),
		.timeout_ns = settings.time_limit_ns,
	};
	struct timewheel *wheel;
	int status;

	wheel = open_wheel(call, FOR_READING | TIMEWHEEL_OPEN_WRITE);
	worker.settings = status_of(wheel).settings;
	settings.most_jobs = left;
	check(timewheel_worker_new(&worker.core, wheel, &settings), "start working");
	status = left ? work(&worker) : 0;
	timewheel_worker_free(worker.core);
	handlers_free(&worker.handlers);
	finish_watching(call, wheel);
	return status;
}

static int run_watch(const struct invocation *call)
{
	const char *count = call->options[OPTION_COUNT];
	uint64_t left = count ? number_from("-n", count) : UINT64_MAX;

	if (*call->operands || call->nr_handlers)
		return run_commands(call, left);
	return print_events(call, left);
}

const struct command watch_command = {
	.name = "watch",
	.usage = "[-n COUNT] [--jobs N] [--timeout D] [--grace D]\n"
		 "        [--handler PREFIX=PROGRAM]... [-- COMMAND ARG...]",
	.purpose = "Print events, or run COMMAND for each and acknowledge if it succeeds.",
	.example = "watch -n 1 -- sh -c 'echo \"$TIMEWHEEL_KEY is due\"'",
	.most_operands = INT_MAX,
	.takes = { [OPTION_WHEEL] = true, [OPTION_JSON] = true, [OPTION_COUNT] = true,
		   [OPTION_JOBS] = true, [OPTION_TIMEOUT] = true, [OPTION_GRACE] = true,
		   [OPTION_HANDLER] = true, [OPTION_NO_SYNC] = true },
	.run = run_watch,
};
