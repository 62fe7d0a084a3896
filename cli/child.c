// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <paths.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/child.h"

static bool is_executable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

char *find_program(const char *program)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(program, '/'))
		return is_executable(program) ? g_strdup(program) : NULL;
	for (;; folder++) {
		int length = (int)strcspn(folder, ":");
		char *path = g_strdup_printf("%.*s%s/%s", length, folder, length ? "" : ".",
					     program);

		if (is_executable(path))
			return path;
		g_free(path);
		folder += length;
		if (!*folder)
			return NULL;
	}
}

/* A file with no #! line is a shell script, as it is to execvp() but not to posix_spawnp(). */
static int start_script(pid_t *child, char **arguments, char **environment,
			const posix_spawnattr_t *attributes)
{
	size_t count = g_strv_length(arguments);
	char **words = g_new(char *, count + 2);
	int error = ENOENT;

	words[0] = _PATH_BSHELL;
	words[1] = find_program(arguments[0]);
	memcpy(words + 2, arguments + 1, count * sizeof(*words));
	if (words[1])
		error = posix_spawn(child, words[0], NULL, attributes, words, environment);
	g_free(words[1]);
	g_free(words);
	return error;
}

int start_child(pid_t *child, char **arguments, char **environment, const sigset_t *mask)
{
	posix_spawnattr_t attributes;
	int error = posix_spawnattr_init(&attributes);

	if (error)
		return error;
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, mask);
	error = posix_spawnp(child, arguments[0], NULL, &attributes, arguments, environment);
	if (error == ENOEXEC)
		error = start_script(child, arguments, environment, &attributes);
	posix_spawnattr_destroy(&attributes);
	return error;
}
