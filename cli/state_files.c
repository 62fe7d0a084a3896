// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/figures.h"
#include "cli/state_files.h"
#include "lib/served.h"
#include "program/messages.h"
#include "program/service.h"
#include "store/input.h"
#include "store/restore.h"
#include "store/save.h"
#include "store/spool.h"
#include "store/text_formats.h"

#define TRIES_PER_SECOND	100

/* The log comes last, so that a second run can finish what a first began. */
static const char *const database_parts[] = { "", "-wal", "-shm", SPOOL_SUFFIX };

const char *state_folder(void)
{
	static char *served;

	if (!served && tw_served_folder())
		served = g_canonicalize_filename(tw_served_folder(), NULL);
	return served ?: STATE_FOLDER;
}

char *state_file_of(const char *name, const char *suffix)
{
	return g_strconcat(state_folder(), "/", name, suffix, NULL);
}

char *database_of(const char *name)
{
	return state_file_of(name, ".db");
}

char *saved_file_of(const char *name)
{
	return state_file_of(name, ".wheel");
}

bool file_exists(const char *path)
{
	struct stat file;

	return lstat(path, &file) == 0;
}

bool is_stored(const char *name)
{
	g_autofree char *database = database_of(name), *saved = saved_file_of(name);

	return file_exists(database) || file_exists(saved);
}

void note_if_stored(const char *name)
{
	if (is_stored(name))
		note("another wheel '%s' is stored in %s, and stays there", name, state_folder());
}

/* A socket's own mode decides who may connect, so others may pass through its folder. */
int make_state_folder(void)
{
	int err;

	if (g_mkdir_with_parents(state_folder(), tw_served_folder() ? 0755 : 0700))
		return -errno;
	err = sync_name(state_folder());
	/* A folder above that we may only pass through is none of our making. */
	return err == -EACCES ? 0 : err;
}

int lock_state_folder(void)
{
	int err = make_state_folder(), fd;

	if (err)
		return err;
	fd = open(state_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 || flock(fd, LOCK_EX) ? -errno : 0;
}

int sync_name(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	/* A file system that cannot be written has nothing to flush. */
	err = fsync(fd) && errno != EINVAL && errno != EROFS ? -errno : 0;
	close(fd);
	return err;
}

bool await_release(const char *path, int seconds)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), left = seconds * TRIES_PER_SECOND;
	bool is_locked;

	if (fd < 0)
		return true;
	while ((is_locked = flock(fd, LOCK_SH | LOCK_NB)) && left--)
		g_usleep(G_USEC_PER_SEC / TRIES_PER_SECOND);
	close(fd);
	return !is_locked;
}

bool has_any_part(const char *database)
{
	for (size_t i = 0; i < G_N_ELEMENTS(database_parts); i++) {
		g_autofree char *part = g_strconcat(database, database_parts[i], NULL);

		if (file_exists(part))
			return true;
	}
	return false;
}

void remove_database(const char *database)
{
	for (int i = G_N_ELEMENTS(database_parts) - 1; i >= 0; i--) {
		g_autofree char *part = g_strconcat(database, database_parts[i], NULL);

		unlink(part);
	}
}

static void move(const char *from, const char *to)
{
	int err = rename(from, to) ? -errno : sync_name(to);

	if (err)
		fail(EXIT_REFUSED, "cannot rename %s to %s: %s", from, to, strerror(-err));
}

void set_aside(const char *path)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);

	if (file_exists(path))
		remove_database(old);
	for (size_t i = 0; i < G_N_ELEMENTS(database_parts); i++) {
		g_autofree char *from = g_strconcat(path, database_parts[i], NULL);
		g_autofree char *to = g_strconcat(old, database_parts[i], NULL);

		if (file_exists(from))
			move(from, to);
	}
}

static bool holds_text(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool is_text = fd >= 0 && is_in_text_format(fd);

	if (fd >= 0)
		close(fd);
	return is_text;
}

/* In place, so that the file counts until it is the database. The text stays as ".old". */
static int convert_text(struct store *scratch, const char *saved)
{
	g_autofree char *old = g_strconcat(saved, ".old", NULL);

	unlink(old);
	if (link(saved, old))
		fail(EXIT_REFUSED, "cannot keep a copy of %s as %s: %s", saved, old,
		     strerror(errno));
	return save_scratch_as(scratch, saved);
}

/* Any other wheel would be refused by the keeper, or lose what its database has. */
static void check_is_save_of(const char *name, const char *saved, uint64_t instance)
{
	struct figures *wheel = read_figures(name);

	if (!wheel)
		return;
	if (g_ascii_strtoull(figure_text(wheel, "instance") ?: "", NULL, 16) != instance)
		fail(EXIT_BAD_INPUT, "'%s' exists, and %s is not a save of it; restore that file "
		     "into the wheel and save the wheel there, or destroy the wheel", name, saved);
	figures_free(wheel);
}

void take_over(const char *saved, const char *database, const char *name)
{
	bool is_text = holds_text(saved);
	struct restore_needs needs;
	struct store source;
	int err;

	if (!file_exists(saved))
		return;
	service_will_read(saved);
	err = store_open_input(&source, saved, false) ?:
	      restore_rehearse(&source, &source.found, NULL, &needs);
	if (!err)
		check_is_save_of(name, saved, source.found.instance);
	if (!err && is_text)
		err = convert_text(&source, saved);
	if (err)
		fail(err == -EUCLEAN ? EXIT_BAD_INPUT : EXIT_REFUSED,
		     "cannot take over %s: %s. It was left as it is", saved, source.reason);
	store_close(&source);

	if (file_exists(database))
		note("%s replaces %s, which is now %s.old", saved, database, database);
	set_aside(database);
	move(saved, database);
}
