// SPDX-License-Identifier: MIT
/* Zones by their names in tzdata: which names those are, the caller's own, and a cache. */
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/reason.h"
#include "lib/zone.h"

/* tzdata has about 600 names, and a zone takes up to 14 kB. */
#define MOST_CACHED	1024
#define SYSTEM_ZONE	"/etc/localtime"
#define MOST_LINKS	8

struct cached {
	struct tw_zone *zone;
	struct stat file;
	time_t checked;
	char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *cache;

/* The capital leaves out what else is in the folder: localtime, posixrules, right/ and so on. */
static bool looks_like_a_name(const char *name)
{
	if (!g_ascii_isupper(*name))
		return false;
	for (const char *at = name; *at; at++)
		if (*at == '/' ? !g_ascii_isalpha(at[1]) :
				 !g_ascii_isalnum(*at) && !strchr("_+-", *at))
			return false;
	return true;
}

static void find_file(char path[PATH_MAX], const char *name)
{
	const char *folder = secure_getenv("TZDIR");

	snprintf(path, PATH_MAX, "%s/%s", folder && *folder == '/' ? folder : "/usr/share/zoneinfo",
		 name);
}

/* GLib complains on standard error of any other file, and does not say why it cannot open one. */
static int check_file(const char *path, struct stat *file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[4];
	bool is_zone;

	if (fd < 0)
		return errno == ENOTDIR || errno == ENAMETOOLONG ? -ENOENT : -errno;
	is_zone = fstat(fd, file) == 0 && read(fd, magic, sizeof(magic)) == sizeof(magic) &&
		  memcmp(magic, "TZif", sizeof(magic)) == 0;
	close(fd);
	return is_zone ? 0 : -ENOENT;
}

static int read_named(struct cached *entry)
{
	char path[PATH_MAX];

	/* This one needs no tzdata. */
	if (strcmp(entry->name, "UTC") == 0)
		return tw_zone_read(&entry->zone, "UTC");
	if (!looks_like_a_name(entry->name))
		return -ENOENT;
	/* By its path, or GLib would take a name like EST5EDT or CET1 for a POSIX rule. */
	find_file(path, entry->name);
	return check_file(path, &entry->file) ?: tw_zone_read(&entry->zone, path);
}

/* A reader may run for longer than a country keeps its rules. Looks once a second. */
static bool is_outdated(struct cached *entry)
{
	time_t now = time(NULL);
	char path[PATH_MAX];
	struct stat file;

	if (entry->checked == now || !entry->file.st_size)
		return false;
	entry->checked = now;
	find_file(path, entry->name);
	return stat(path, &file) == 0 &&
	       (file.st_ino != entry->file.st_ino || file.st_size != entry->file.st_size ||
		file.st_mtime != entry->file.st_mtime);
}

static void forget(void *entry)
{
	tw_zone_put(((struct cached *)entry)->zone);
	free(entry);
}

static int add_to_cache(const char *name, struct cached **added)
{
	size_t size = strlen(name) + 1;
	struct cached *entry = calloc(1, sizeof(*entry) + size);
	int err;

	if (!entry)
		return -ENOMEM;
	memcpy(entry->name, name, size);
	entry->checked = time(NULL);
	err = read_named(entry);
	if (err) {
		free(entry);
		return err;
	}
	if (g_hash_table_size(cache) >= MOST_CACHED)
		g_hash_table_remove_all(cache);
	g_hash_table_replace(cache, entry->name, entry);
	*added = entry;
	return 0;
}

static void lock_cache(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_cache(void)
{
	pthread_mutex_unlock(&lock);
}

static void make_cache(void)
{
	cache = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, forget);
	/* Or a child could inherit the lock from a thread that it does not have. */
	pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

int tw_zone_get(struct tw_zone **zone, const char *name, char *reason)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cached *entry;
	int err = 0;

	pthread_once(&once, make_cache);
	lock_cache();
	entry = g_hash_table_lookup(cache, name);
	/* If the new file cannot be read, the old entry stays. */
	if (!entry || is_outdated(entry))
		err = add_to_cache(name, &entry);
	if (entry) {
		*zone = entry->zone;
		atomic_fetch_add(&entry->zone->holders, 1);
		err = 0;
	}
	unlock_cache();
	if (err == -ENOENT)
		return tw_refuse(reason, "zone: '%s' is not a name in this system's tzdata, such "
				 "as Europe/Berlin or UTC", tw_excerpt(name, strlen(name)).text);
	return err;
}

/* Follows @path until it leads into a folder of zones. Returns NULL if it never does. */
static const char *name_behind(char path[PATH_MAX])
{
	static const char folder[] = "zoneinfo/";

	for (int links = 0; links < MOST_LINKS; links++) {
		const char *name = g_strrstr(path, folder);
		char target[PATH_MAX] = "";
		char *last_part;

		if (name && strcmp(name + strlen(folder), "localtime") != 0)
			return name + strlen(folder);
		if (readlink(path, target, sizeof(target) - 1) < 0)
			break;
		last_part = *target == '/' ? path : strrchr(path, '/') + 1;
		g_strlcpy(last_part, target, path + PATH_MAX - last_part);
	}
	return NULL;
}

int tw_zone_own_name(char name[TW_ZONE_NAME_SIZE], char *reason)
{
	const char *setting = getenv("TZ") ?: SYSTEM_ZONE, *found;
	char path[PATH_MAX];

	setting += *setting == ':';
	found = setting;
	/* As the C library has it. */
	if (!*setting || (strcmp(setting, SYSTEM_ZONE) == 0 && access(setting, F_OK) < 0 &&
			  errno == ENOENT)) {
		found = "UTC";
	} else if (*setting == '/') {
		g_strlcpy(path, setting, sizeof(path));
		found = name_behind(path);
	}
	if (found && g_str_has_prefix(found, "posix/"))
		found += strlen("posix/");
	if (!found || !looks_like_a_name(found))
		return tw_refuse(reason, "zone: the local one, from %s'%s', has no name in tzdata; "
				 "give one, such as Europe/Berlin or UTC",
				 getenv("TZ") ? "TZ=" : "",
				 tw_excerpt(setting, strlen(setting)).text);
	g_strlcpy(name, found, TW_ZONE_NAME_SIZE);
	return 0;
}
