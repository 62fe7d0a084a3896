// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <paths.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/child.h"

/* A file with no #! line is a shell script, as it is to execvp() but not to posix_spawnp(). */
static int start_script(pid_t *child, const struct child_plan *plan,
			const posix_spawn_file_actions_t *actions,
			const posix_spawnattr_t *attributes)
{
	size_t count = g_strv_length(plan->arguments);
	char **words = g_new(char *, count + 2);
	int error = ENOENT;

	words[0] = _PATH_BSHELL;
	words[1] = g_find_program_in_path(plan->arguments[0]);
	memcpy(words + 2, plan->arguments + 1, count * sizeof(*words));
	if (words[1])
		error = posix_spawn(child, words[0], actions, attributes, words, plan->environment);
	g_free(words[1]);
	g_free(words);
	return error;
}

static int spawn(pid_t *child, const struct child_plan *plan,
		 const posix_spawn_file_actions_t *actions)
{
	posix_spawnattr_t attributes;
	int error = posix_spawnattr_init(&attributes);

	if (error)
		return error;
	posix_spawnattr_setflags(&attributes, plan->own_session ?
				 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID :
				 POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, plan->signal_mask);
	error = posix_spawnp(child, plan->arguments[0], actions, &attributes, plan->arguments,
			     plan->environment);
	if (error == ENOEXEC)
		error = start_script(child, plan, actions, &attributes);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static int spawn_reading(pid_t *child, const struct child_plan *plan, int input)
{
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!error)
		error = spawn(child, plan, &actions);
	posix_spawn_file_actions_destroy(&actions);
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
		return spawn(child, plan, NULL);
	input = memfd_create("payload", MFD_CLOEXEC);
	if (input < 0)
		return errno;
	error = fill_file(input, plan->input, plan->input_size);
	if (!error)
		error = spawn_reading(child, plan, input);
	close(input);
	return error;
}
