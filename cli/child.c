// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/guard.h"

static noreturn void report_errno(int errors)
{
	int error = errno;

	_exit(write(errors, &error, sizeof(error)) < 0 ? 126 : 127);
}

static noreturn void become_program(const struct child_plan *plan, int input, int error_output,
				    int errors)
{
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, plan->signal_mask, NULL);
	if (dup2(error_output, STDERR_FILENO) >= 0 && (input < 0 || dup2(input, STDIN_FILENO) >= 0))
		execvpe(plan->arguments[0], plan->arguments, plan->environment);
	report_errno(errors);
}

static noreturn void become_guard(const struct child_plan *plan, int input, int errors, pid_t owner)
{
	struct copier copier;
	pid_t program;

	prepare_guard(owner);
	program = start_copier(&copier, plan->error_tail, take_guards_name) ? fork() : -1;
	if (program < 0)
		report_errno(errors);
	if (!program)
		become_program(plan, input, copier.input, errors);
	close(copier.input);
	close(errors);
	guard_program(program, owner, &copier);
}

/* The pipe closes with nothing in it if the program starts. */
static int spawn(pid_t *child, const struct child_plan *plan, int input)
{
	pid_t owner = getpid();
	int errors[2], error;

	/* So that what a killed guard leaves behind can still be found. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (pipe2(errors, O_CLOEXEC))
		return errno;
	*child = fork();
	if (!*child)
		become_guard(plan, input, errors[1], owner);
	error = *child < 0 ? errno : 0;
	close(errors[1]);
	if (read(errors[0], &error, sizeof(error)) < 0)
		error = errno;
	close(errors[0]);
	return error;
}

static int fill_file(int fd, const char *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)done);

		if (written < 0)
			return errno;
		done += written;
	}
	return 0;
}

/* The input is a file in memory, since a pipe could hold us up if the child does not read. */
int start_child(pid_t *child, const struct child_plan *plan)
{
	int input, error;

	if (!plan->input_size)
		return spawn(child, plan, -1);
	input = memfd_create("payload", MFD_CLOEXEC);
	if (input < 0)
		return errno;
	error = fill_file(input, plan->input, plan->input_size);
	if (!error)
		error = spawn(child, plan, input);
	close(input);
	return error;
}

void stop_child(pid_t child)
{
	kill(child, SIGTERM);
}

void kill_child(pid_t child)
{
	kill(child, GUARD_KILL_SIGNAL);
}
