// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <unistd.h>

#include "lib/served.h"
#include "program/files.h"
#include "program/messages.h"
#include "server/folder.h"

/* Others hold the lock for a moment, to see whether a server runs. */
#define LOCK_TRIES	20
#define LOCK_POLL_US	5000

char *folder_path(const char *name, const char *suffix)
{
	g_autofree char *folder = g_canonicalize_filename(tw_served_folder(), NULL);

	return g_strconcat(folder, "/", name, suffix, NULL);
}

/* The file may be removed while we wait for it. */
void folder_lock_name(const char *name)
{
	g_autofree char *path = folder_path(name, LOCK_SUFFIX);

	/* A socket's own mode decides who may connect, so others may pass through its folder. */
	if (g_mkdir_with_parents(tw_served_folder(), 0755))
		fail(EXIT_REFUSED, "cannot use %s: %s", tw_served_folder(), strerror(errno));
	for (int tries = 0; tries < LOCK_TRIES; tries++) {
		int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

		if (fd < 0)
			fail(EXIT_REFUSED, "cannot use %s: %s", path, strerror(errno));
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 && is_file_at(fd, path))
			return;
		close(fd);
		g_usleep(LOCK_POLL_US);
	}
	fail(EXIT_REFUSED, "'%s' has a server already; use that, or stop it first", name);
}
