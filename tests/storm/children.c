// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storm.h"

pid_t child_fork(void)
{
	pid_t child = fork();

	require(child >= 0);
	if (!child)
		require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
	return child;
}

/* child_end() must still follow. */
bool child_has_ended(pid_t child)
{
	siginfo_t info = {};

	require(waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0);
	return info.si_pid;
}

/* It must die of @signal, or with 0 succeed by itself. */
void child_end(pid_t child, int signal)
{
	int status;

	if (signal)
		kill(child, signal);
	require(waitpid(child, &status, 0) == child && status == signal);
}

pthread_t thread_start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}
