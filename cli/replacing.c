// SPDX-License-Identifier: MIT
/*
 * A draft is written with no name, so that a kill leaves nothing. It needs one
 * for the moment before rename(), and all along on a file system that lacks
 * O_TMPFILE. That name follows from the target's, and the writer holds a lock on
 * the draft, so the next writer can find an abandoned draft and remove it.
 */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program/messages.h"
#include "cli/replacing.h"

#define MOST_WRITERS	64

struct draft {
	const char *target, *folder;
	char *name;	/* NULL while it has none */
	int fd;
};

static char *draft_name(const struct draft *draft, int number)
{
	g_autofree char *base = g_path_get_basename(draft->target);

	return g_strdup_printf("%s/.timewheel-draft-%08x-%d", draft->folder, g_str_hash(base),
			       number);
}

static bool has_name(int fd, const char *name)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && lstat(name, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static void remove_abandoned_drafts(const struct draft *draft)
{
	for (int number = 0; number < MOST_WRITERS; number++) {
		g_autofree char *name = draft_name(draft, number);
		int fd = open(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

		if (fd < 0)
			continue;
		if (flock(fd, LOCK_EX | LOCK_NB) == 0 && has_name(fd, name))
			unlink(name);
		close(fd);
	}
}

/* These return 0 or -errno. */
static int link_as(struct draft *draft, const char *name)
{
	g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", draft->fd);

	return linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW) ? -errno : 0;
}

static int create_as(struct draft *draft, const char *name)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	/* Until it is locked, another writer may take it for abandoned. */
	if ((flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) || !has_name(fd, name)) {
		close(fd);
		return -EEXIST;
	}
	draft->fd = fd;
	return 0;
}

static int take_a_name(struct draft *draft, int (*take)(struct draft *, const char *))
{
	int err = -EEXIST;

	for (int number = 0; number < MOST_WRITERS && err == -EEXIST; number++) {
		g_autofree char *name = draft_name(draft, number);

		err = take(draft, name);
		if (!err)
			draft->name = g_steal_pointer(&name);
	}
	return err;
}

static int open_draft(struct draft *draft)
{
	if (access("/proc/self/fd", F_OK) == 0)
		draft->fd = open(draft->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (draft->fd < 0)
		return take_a_name(draft, create_as);
	flock(draft->fd, LOCK_EX | LOCK_NB);
	return 0;
}

static int publish(struct draft *draft)
{
	int err = 0;

	if (!draft->name) {
		err = link_as(draft, draft->target);
		if (err != -EEXIST)
			return err;
		err = take_a_name(draft, link_as);
	}
	return err ?: rename(draft->name, draft->target) ? -errno : 0;
}

static int write_and_publish(struct draft *draft, const struct stat *old,
			     write_fn *write_content, const void *content)
{
	FILE *file = fdopen(draft->fd, "w");
	int err = -errno;

	if (file) {
		if (old && fchown(draft->fd, old->st_uid, old->st_gid) == 0)
			fchmod(draft->fd, old->st_mode & 0777);
		write_content(file, content);
		err = fflush(file) || ferror(file) || fsync(draft->fd) ? -errno : publish(draft);
	}
	if (err && draft->name)
		unlink(draft->name);
	if (file)
		fclose(file);
	return err;
}

static int sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (fd < 0)
		return errno == EACCES ? 0 : -errno;
	err = fsync(fd) && errno != EINVAL ? -errno : 0;
	close(fd);
	return err;
}

void replace_file(const char *path, write_fn *write_content, const void *content)
{
	char *resolved = realpath(path, NULL);
	g_autofree char *folder = g_path_get_dirname(resolved ?: path);
	struct draft draft = { .target = resolved ?: path, .folder = folder, .fd = -1 };
	struct stat old;
	bool exists = stat(path, &old) == 0;
	sigset_t all, before;
	int err;

	if (exists && !S_ISREG(old.st_mode))
		fail(EXIT_BAD_INPUT, "'%s' is not an ordinary file; name one to save to", path);

	/* So that an interrupt leaves no named draft behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	remove_abandoned_drafts(&draft);
	err = open_draft(&draft) ?:
	      write_and_publish(&draft, exists ? &old : NULL, write_content, content);
	if (err)
		fail(EXIT_REFUSED, "cannot write '%s': %s. Any earlier file is untouched; check "
		     "that the folder exists, is writable and has room.", path, strerror(-err));
	sigprocmask(SIG_SETMASK, &before, NULL);

	err = sync_folder(folder);
	if (err)
		fail(EXIT_REFUSED, "'%s' may not have reached the disk: %s", path, strerror(-err));
	g_free(draft.name);
	free(resolved);
}
