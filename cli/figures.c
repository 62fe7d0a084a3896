// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/figures.h"
#include "lib/served.h"
#include "lib/vocabulary.h"
#include "program/messages.h"

#define FILE_SIZE	4096
/* One server that is stuck must not keep the others from being shown. */
#define PATIENCE_S	2

static struct figures *figures_new(const char *name)
{
	struct figures *wheel = g_new0(struct figures, 1);

	wheel->name = g_strdup(name);
	wheel->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return wheel;
}

static void check_unless_gone(const char *name)
{
	if (errno != ENOENT && errno != ENODEV)
		fail(EXIT_REFUSED, "cannot read " SYSFS_PREFIX "%s: %s", name, strerror(errno));
}

static void read_file(struct figures *wheel, DIR *folder, const char *file)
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
static struct figures *read_sysfs(const char *name)
{
	g_autofree char *path = g_strconcat(SYSFS_PREFIX, name, NULL);
	DIR *folder = opendir(path);
	struct figures *wheel = NULL;
	const struct dirent *entry;

	if (!folder) {
		check_unless_gone(name);
		return NULL;
	}
	if (is_whole(folder)) {
		wheel = figures_new(name);
		while ((entry = readdir(folder)))
			if (entry->d_type == DT_REG)
				read_file(wheel, folder, entry->d_name);
		if (!is_whole(folder))
			g_clear_pointer(&wheel, figures_free);
	}
	closedir(folder);
	return wheel;
}

static void add_figure(void *wheel, const char *name, const char *text)
{
	g_hash_table_insert(((struct figures *)wheel)->files, g_strdup(name), g_strdup(text));
}

static struct figures *ask_server(const char *name)
{
	struct timewheel *served;
	int err = tw_open_served(&served, name, TIMEWHEEL_OPEN_READ, PATIENCE_S);
	struct figures *wheel;

	if (err == -ENOENT)
		return NULL;
	wheel = figures_new(name);
	wheel->err = err ?: tw_read_figures(served, add_figure, wheel);
	if (tw_server_is_away(wheel->err))
		add_figure(wheel, "keeper", tw_name_of_keeper_state(TIMEWHEEL_KEEPER_GONE));
	timewheel_close(served);
	return wheel;
}

struct figures *read_figures(const char *name)
{
	return tw_served_folder() ? ask_server(name) : read_sysfs(name);
}

/* NULL if that file is no wheel's. */
static char *name_in(const char *file)
{
	size_t length = strlen(file);

	if (!tw_served_folder())
		return g_str_has_prefix(file, "wheel-") ? g_strdup(file + strlen("wheel-")) : NULL;
	return g_str_has_suffix(file, TW_SOCKET_SUFFIX) ?
	       g_strndup(file, length - strlen(TW_SOCKET_SUFFIX)) : NULL;
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

GPtrArray *list_wheels(void)
{
	g_autofree char *in_sysfs = g_path_get_dirname(SYSFS_PREFIX);
	g_autoptr(GDir) folder = g_dir_open(tw_served_folder() ?: in_sysfs, 0, NULL);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	const char *file;

	while (folder && (file = g_dir_read_name(folder))) {
		g_autofree char *name = name_in(file);

		if (name && tw_is_wheel_name(name))
			g_ptr_array_add(names, g_steal_pointer(&name));
	}
	g_ptr_array_sort(names, compare_names);
	return names;
}

/* Of a relay that could not be asked, the wheel knows whether it runs and has its database. */
static enum relay_state unasked_state(const struct figures *wheel)
{
	switch (keeper_state_in(wheel)) {
	case TIMEWHEEL_KEEPER_NONE:
	case TIMEWHEEL_KEEPER_GONE:
		return wheel->err && !tw_server_is_away(wheel->err) ? RELAY_UNASKED : RELAY_GONE;
	case TIMEWHEEL_KEEPER_FAILING:
		return RELAY_NO_DATABASE;
	default:
		return RELAY_UNASKED;
	}
}

static struct figures *read_fresh_figures(const char *name)
{
	enum relay_state relay = is_relayed(name) ? ask_relay(name) : RELAY_NONE;
	struct figures *wheel = read_figures(name);

	if (wheel)
		wheel->relay = relay == RELAY_UNASKED ? unasked_state(wheel) : relay;
	return wheel;
}

bool has_job_figures(const struct figures *wheel)
{
	/* A relay that has just started has published nothing. */
	if (wheel->relay == RELAY_UNASKED)
		return keeper_state_in(wheel) == TIMEWHEEL_KEEPER_CURRENT;
	return !wheel->err && !relay_trouble(wheel->relay);
}

GPtrArray *read_all_figures(void)
{
	GPtrArray *wheels = g_ptr_array_new_with_free_func(figures_free);
	GPtrArray *names = list_wheels();

	for (size_t i = 0; i < names->len; i++) {
		struct figures *wheel = read_fresh_figures(names->pdata[i]);

		if (wheel)
			g_ptr_array_add(wheels, wheel);
	}
	g_ptr_array_unref(names);
	return wheels;
}

void figures_free(void *pointer)
{
	struct figures *wheel = pointer;

	g_hash_table_unref(wheel->files);
	g_free(wheel->name);
	g_free(wheel);
}

const char *figure_text(const struct figures *wheel, const char *file)
{
	return g_hash_table_lookup(wheel->files, file);
}

uint64_t figure_number(const struct figures *wheel, const char *file)
{
	return g_ascii_strtoull(figure_text(wheel, file) ?: "", NULL, 10);
}

uint32_t keeper_state_in(const struct figures *wheel)
{
	uint32_t state;

	return tw_read_keeper_state(figure_text(wheel, "keeper") ?: "", &state) ?
	       state : TIMEWHEEL_KEEPER_NONE;
}

char *node_of(const char *name)
{
	if (tw_served_folder())
		return g_strconcat(tw_served_folder(), "/", name, TW_SOCKET_SUFFIX, NULL);
	return g_strconcat(NAMED_FOLDER, name, NULL);
}

bool wheel_exists(const char *name)
{
	g_autofree char *path = tw_served_folder() ? node_of(name) :
						     g_strconcat(SYSFS_PREFIX, name, NULL);

	return access(path, F_OK) == 0;
}

uint32_t keeper_state_of(const char *name)
{
	struct figures *wheel = read_figures(name);
	uint32_t state = wheel ? keeper_state_in(wheel) : TIMEWHEEL_KEEPER_NONE;

	g_clear_pointer(&wheel, figures_free);
	return state;
}
