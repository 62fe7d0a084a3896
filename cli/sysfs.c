// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "cli/sysfs.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define FILE_SIZE	4096

static void check_unless_gone(const char *name)
{
	if (errno != ENOENT && errno != ENODEV)
		fail(EXIT_REFUSED, "cannot read " SYSFS_PREFIX "%s: %s", name, strerror(errno));
}

static void read_file(struct sysfs_wheel *wheel, DIR *folder, const char *file)
{
	int fd = openat(dirfd(folder), file, O_RDONLY | O_CLOEXEC);
	char text[FILE_SIZE];
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text));

	if (size < 0)
		check_unless_gone(wheel->name);
	else
		g_hash_table_insert(wheel->files, g_strdup(file),
				    g_strchomp(g_strndup(text, size)));
	if (fd >= 0)
		close(fd);
}

/* The driver core adds this file after a device's own, and removes it before them. */
static bool is_whole(DIR *folder)
{
	return faccessat(dirfd(folder), "dev", F_OK, 0) == 0;
}

/* All goes through one open folder, which keeps out a new wheel of the same name. */
struct sysfs_wheel *sysfs_read_wheel(const char *name)
{
	g_autofree char *path = g_strconcat(SYSFS_PREFIX, name, NULL);
	DIR *folder = opendir(path);
	struct sysfs_wheel *wheel = NULL;
	const struct dirent *entry;

	if (!folder) {
		check_unless_gone(name);
		return NULL;
	}
	if (is_whole(folder)) {
		wheel = g_new(struct sysfs_wheel, 1);
		wheel->name = g_strdup(name);
		wheel->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		while ((entry = readdir(folder)))
			if (entry->d_type == DT_REG)
				read_file(wheel, folder, entry->d_name);
		if (!is_whole(folder))
			g_clear_pointer(&wheel, sysfs_wheel_free);
	}
	closedir(folder);
	return wheel;
}

GPtrArray *sysfs_read_wheels(void)
{
	GPtrArray *wheels = g_ptr_array_new_with_free_func(sysfs_wheel_free);
	glob_t folders = {};

	if (glob(SYSFS_PREFIX "*", 0, NULL, &folders) == GLOB_NOSPACE)
		check(-ENOMEM, "list the wheels");
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *name = folders.gl_pathv[i] + strlen(SYSFS_PREFIX);
		struct sysfs_wheel *wheel = sysfs_read_wheel(name);

		if (wheel)
			g_ptr_array_add(wheels, wheel);
	}
	globfree(&folders);
	return wheels;
}

void sysfs_wheel_free(void *pointer)
{
	struct sysfs_wheel *wheel = pointer;

	g_hash_table_unref(wheel->files);
	g_free(wheel->name);
	g_free(wheel);
}

const char *sysfs_text(const struct sysfs_wheel *wheel, const char *file)
{
	return g_hash_table_lookup(wheel->files, file);
}

uint64_t sysfs_number(const struct sysfs_wheel *wheel, const char *file)
{
	return g_ascii_strtoull(sysfs_text(wheel, file) ?: "", NULL, 10);
}

uint32_t sysfs_keeper_state(const struct sysfs_wheel *wheel)
{
	uint32_t state;

	return tw_read_keeper_state(sysfs_text(wheel, "keeper") ?: "", &state) ?
	       state : TIMEWHEEL_KEEPER_NONE;
}

bool sysfs_has_wheel(const char *name)
{
	g_autofree char *path = g_strconcat(SYSFS_PREFIX, name, NULL);

	return access(path, F_OK) == 0;
}

uint32_t sysfs_keeper_of(const char *name)
{
	g_autofree char *path = g_strconcat(SYSFS_PREFIX, name, "/keeper", NULL), *text = NULL;
	uint32_t state;

	if (g_file_get_contents(path, &text, NULL, NULL) &&
	    tw_read_keeper_state(g_strchomp(text), &state))
		return state;
	return TIMEWHEEL_KEEPER_NONE;
}
