// SPDX-License-Identifier: MIT
/* Zones by their names in tzdata: which names those are, the caller's own, and a cache. */
#include <glib.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/reason.h"
#include "lib/zone_file.h"

/* tzdata has about 600 names, and a zone takes up to 21 kB. */
#define MOST_CACHED	1024
#define MOST_LINKS	8

struct cached {
	const char *name;	/* first, so that a pointer to a name can be looked up */
	struct tw_zone *zone;
	struct stat file;
	time_t checked;
	char own_name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A tree of tsearch(3), which unlike GLib's tables can fail for want of memory. */
static void *cache;
static int nr_cached;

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

/* Leaves @entry alone if it fails. */
static int read_named(struct cached *entry)
{
	struct stat file = {};
	struct tw_zone *zone;
	int err;

	/* This one needs no tzdata. */
	if (strcmp(entry->name, "UTC") == 0) {
		zone = tw_zone_new(0, 0);
		err = zone ? 0 : -ENOMEM;
	} else {
		err = tw_zone_from_file(&zone, entry->name, &file);
	}
	if (err)
		return err;
	tw_zone_put(entry->zone);
	entry->zone = zone;
	entry->file = file;
	return 0;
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
	tw_zone_find_file(path, entry->name);
	return stat(path, &file) == 0 &&
	       (file.st_ino != entry->file.st_ino || file.st_size != entry->file.st_size ||
		file.st_mtime != entry->file.st_mtime);
}

static void forget(void *entry)
{
	tw_zone_put(((struct cached *)entry)->zone);
	free(entry);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int add_to_cache(const char *name, struct cached **added)
{
	size_t size = strlen(name) + 1;
	struct cached *entry = calloc(1, sizeof(*entry) + size);
	int err;

	if (!entry)
		return -ENOMEM;
	entry->name = memcpy(entry->own_name, name, size);
	entry->checked = time(NULL);
	err = read_named(entry);
	if (!err && nr_cached >= MOST_CACHED) {
		tdestroy(cache, forget);
		cache = NULL;
		nr_cached = 0;
	}
	if (err || !tsearch(entry, &cache, by_name)) {
		forget(entry);
		return err ?: -ENOMEM;
	}
	nr_cached++;
	*added = entry;
	return 0;
}

static int find_in_cache(const char *name, struct cached **entry)
{
	struct cached **found = tfind(&name, &cache, by_name);

	if (!found)
		return looks_like_a_name(name) ? add_to_cache(name, entry) : -ENOENT;
	*entry = *found;
	/* If the new file cannot be read, the old zone stays. */
	if (is_outdated(*entry))
		read_named(*entry);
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

/* Or a child could inherit the lock from a thread that it does not have. */
static void lock_around_forks(void)
{
	pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

int tw_zone_get(struct tw_zone **zone, const char *name, char *reason)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct cached *entry;
	int err;

	pthread_once(&once, lock_around_forks);
	lock_cache();
	err = find_in_cache(name, &entry);
	if (!err) {
		*zone = entry->zone;
		atomic_fetch_add(&entry->zone->holders, 1);
	}
	unlock_cache();
	if (err == -EBADMSG)
		return tw_refuse(reason, "zone: the file of '%s' is cut short or damaged; install "
				 "tzdata again", tw_excerpt(name, strlen(name)).text);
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
	const char *setting = getenv("TZ") ?: TW_SYSTEM_ZONE, *found;
	char path[PATH_MAX];

	setting += *setting == ':';
	found = setting;
	/* As the C library has it. */
	if (!*setting || (strcmp(setting, TW_SYSTEM_ZONE) == 0 && access(setting, F_OK) < 0 &&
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
