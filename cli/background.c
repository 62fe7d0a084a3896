// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/background.h"
#include "program/messages.h"

static void leave_session(void *unused)
{
	setsid();
}

GPid start_in_background(char *const *words, const char *log)
{
	g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "NOTIFY_SOCKET");
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autoptr(GPtrArray) arguments = g_ptr_array_new();
	g_autoptr(GError) error = NULL;
	int output = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
			  0600);
	GPid child = 0;

	if (output < 0) {
		note("cannot open the log %s: %s", log, strerror(errno));
		return 0;
	}
	g_ptr_array_add(arguments, program ?: "timewheel");
	do
		g_ptr_array_add(arguments, *words);
	while (*words++);
	/* Or an ignored SIGCHLD would hide how it ended. */
	signal(SIGCHLD, SIG_DFL);
	if (!g_spawn_async_with_fds("/", (char **)arguments->pdata, environment,
				    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, leave_session,
				    NULL, &child, -1, output, output, &error))
		note("cannot start a process: %s", error->message);
	close(output);
	return child;
}

void show_log(const char *log)
{
	g_autofree char *said = NULL;

	if (g_file_get_contents(log, &said, NULL, NULL))
		fputs(said, stderr);
}
