// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/input.h"
#include "store/replay.h"
#include "store/sql.h"
#include "store/text_formats.h"

/* Two bytes of SQLite's header: 2 with a write-ahead log, and else 1. */
#define JOURNAL_MODE_AT	18

static void open_copy(struct store *store, FILE *input)
{
	char bytes[1 << 16];
	size_t size;
	FILE *copy;

	if (store_open_scratch(store))
		return;
	copy = fdopen(dup(store->fd), "w");
	if (!copy) {
		store_fail_by_errno(store);
		return;
	}
	do
		size = fread(bytes, 1, sizeof(bytes), input);
	while (size && fwrite(bytes, size, 1, copy));
	if (ferror(input) || ferror(copy) || fflush(copy))
		store_fail_by_errno(store);
	fclose(copy);
	/* A keeper's file asks for a log, which one with no name cannot have. */
	if (pwrite(store->fd, "\1\1", 2, JOURNAL_MODE_AT) < 0)
		store_fail_by_errno(store);
	store_check(store);
}

static void open_as_it_is(struct store *store, const char *path)
{
	FILE *input = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	bool is_database, is_in_place;
	struct stat file;

	*store = (struct store){ .fd = -1 };
	if (!input) {
		store_fail(store, EUCLEAN, "%s", strerror(errno));
		return;
	}
	/* A database begins with "SQLite", and a stream can take back only one byte. */
	is_database = ungetc(getc(input), input) == 'S';
	is_in_place = is_database && input != stdin && fstat(fileno(input), &file) == 0 &&
		      S_ISREG(file.st_mode) && file.st_nlink;
	if (!is_database)
		store_open_text(store, input);
	else if (!is_in_place)
		open_copy(store, input);
	/* Before SQLite opens the file, whose locks this would drop. */
	if (input != stdin)
		fclose(input);
	if (is_in_place)
		store_open_to_read(store, path);
}

static void rebuild_in_scratch(struct store *store, bool replays)
{
	struct store given = *store;

	if (!store_open_scratch(store) && !store_rebuild(store, &given) && replays)
		store_replay(store, &given);
	g_strlcpy(store->doubt, given.doubt, sizeof(store->doubt));
	store_close(&given);
}

int store_open_input(struct store *store, const char *path, bool salvages)
{
	bool replays;

	open_as_it_is(store, path);
	if (!store->has_wheel)
		return store_fail(store, EUCLEAN, "%s", *store->doubt ? store->doubt :
									"it holds no wheel");
	if (*store->doubt && !salvages)
		return store_fail(store, EUCLEAN, "%s; --salvage takes what is sound",
				  store->doubt);
	replays = store->has_no_writer && store_needs_replay(store);
	if (!store->error && (replays || store_needs_rebuild(store)))
		rebuild_in_scratch(store, replays);
	return -store->error;
}
