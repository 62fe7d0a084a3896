// SPDX-License-Identifier: MIT
/* Starts the keeper, troubles it, and watches it from outside. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"

static const char *keeper_command;
static _Atomic pid_t keeper, keepers_thread;

static void check_that_keeper_runs(void)
{
	if (waitpid(keeper, NULL, WNOHANG))
		errx(1, "the keeper ended by itself");
}

/* In a server, the keeper is the second. */
static pid_t last_thread_of(pid_t process)
{
	char pattern[32];
	glob_t threads;
	pid_t last;

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*", process);
	if (glob(pattern, GLOB_NOSORT, NULL, &threads))
		errx(1, "the keeper has no thread");
	last = (pid_t)strtol(basename(threads.gl_pathv[threads.gl_pathc - 1]), NULL, 10);
	globfree(&threads);
	return last;
}

void start_keeper(const char *command)
{
	static const char * const arguments[] = {
		"timewheel", "-w", WHEEL, "keep", "/run/disk/orders.db", "--lease", "1h",
		"--attempts", "0", "--backoff", "0", NULL
	};
	pid_t pid;

	check(-posix_spawn(&pid, command, NULL, NULL, (char **)arguments, environ), command);
	keeper_command = command;
	keeper = pid;
	while (!wheel &&
	       timewheel_open_named(&wheel, WHEEL, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)) {
		check_that_keeper_runs();
		record("starting");
		rest(MS);
	}
	keepers_thread = last_thread_of(pid);
}

void signal_keeper(int signal)
{
	check_that_keeper_runs();
	kill(keeper, signal);
}

void replace_keeper(int signal)
{
	signal_keeper(signal);
	waitpid(keeper, NULL, 0);
	rest(10 * MS);
	start_keeper(keeper_command);
}

static unsigned int state_of_keeper(void)
{
	struct timewheel_status status;

	check(timewheel_get_status(wheel, &status), "status");
	return status.counters.keeper;
}

bool keeper_is(unsigned int state)
{
	check_that_keeper_runs();
	return state_of_keeper() == state;
}

/* As the scheduler has it: S is asleep, and amid a commit it is R, or D for the disk. */
static char activity_of_keeper(void)
{
	char path[48], text[64] = "", *name_end;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", keeper, keepers_thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 'X';
	name_end = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	close(fd);
	return name_end ? name_end[2] : 'X';
}

static void *watch_for_ever(void *unused)
{
	for (;;) {
		int64_t now = wall_clock() / MS;

		record("tick %" PRId64 " %u %c", now, state_of_keeper(), activity_of_keeper());
		rest(MS);
	}
	return NULL;
}

void start_watching_keeper(void)
{
	pthread_t thread;

	check(-pthread_create(&thread, NULL, watch_for_ever, NULL), "start the watch");
}
