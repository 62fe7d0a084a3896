// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/guard.h"

#define GUARD_NAME	"tw-guard"

/* As the subreaper it inherits the program's orphans, those that left its session too. */
void prepare_guard(pid_t owner)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	prctl(PR_SET_PDEATHSIG, GUARD_KILL_SIGNAL);
	if (getppid() != owner)
		_exit(EXIT_FAILURE);
}

void take_guards_name(void)
{
	g_autofree char *arguments = NULL;
	gsize size;

	prctl(PR_SET_NAME, GUARD_NAME);
	if (!g_file_get_contents("/proc/self/cmdline", &arguments, &size, NULL))
		return;
	memset(program_invocation_name, 0, size);
	g_strlcpy(program_invocation_name, GUARD_NAME, size);
}

/* Only a parent can wait for a process, so this needs nothing from /proc but the numbers. */
static bool is_our_child(pid_t process)
{
	return process > 0 &&
	       !waitid(P_PID, process, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

/* False if there was none that it could kill. */
static bool kill_children(void)
{
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	bool killed = false;
	const char *name;

	while (processes && (name = g_dir_read_name(processes))) {
		pid_t process = (pid_t)strtol(name, NULL, 10);

		if (is_our_child(process) && !kill(process, SIGKILL)) {
			waitpid(process, NULL, __WALL);
			killed = true;
		}
	}
	return killed;
}

/* Each that dies leaves its children to us. */
static void kill_descendants(void)
{
	while (kill_children())
		continue;
}

static noreturn void die_of(int number)
{
	sigset_t fatal;

	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, number);
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(number);
	_exit(EXIT_FAILURE);
}

/* Another signal stands in for SIGKILL, which would say that the guard itself was killed. */
static noreturn void end_with(int status)
{
	if (WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	die_of(WTERMSIG(status) == SIGKILL ? GUARD_KILL_SIGNAL : WTERMSIG(status));
}

int status_of_guarded(int guard_status)
{
	int number = WIFSIGNALED(guard_status) ? WTERMSIG(guard_status) : 0;

	if (number == SIGKILL) {
		kill_descendants();
		die_of(SIGKILL);
	}
	return number == GUARD_KILL_SIGNAL ? W_EXITCODE(0, SIGKILL) : guard_status;
}

/* Returns whether @owner has asked for a stop. */
static bool await_signal(pid_t program, pid_t owner)
{
	siginfo_t info = {};
	sigset_t all;
	int number;

	sigfillset(&all);
	number = sigwaitinfo(&all, &info);
	if (number == GUARD_KILL_SIGNAL || getppid() != owner) {
		kill(-program, SIGKILL);
		kill_descendants();
		die_of(GUARD_KILL_SIGNAL);
	}
	if (number == SIGTERM && info.si_pid == owner) {
		kill(-program, SIGTERM);
		return true;
	}
	if (number > 0 && number != SIGCHLD && getsid(info.si_pid) == program)
		kill(owner, number);
	return false;
}

noreturn void guard_program(pid_t program, pid_t owner, struct copier *copier)
{
	bool has_ended = false, waits_for_all = false;
	int program_status = 0, status;

	take_guards_name();
	for (;;) {
		pid_t child;

		waits_for_all |= await_signal(program, owner);
		while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
			if (child == program && !has_ended) {
				program_status = status;
				has_ended = true;
				close(copier->lifeline);
			}
			if (child == copier->process)
				copier->process = 0;
		}
		if (has_ended && copier_has_caught_up(copier) && (child < 0 || !waits_for_all))
			end_with(program_status);
	}
}
