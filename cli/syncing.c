// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program/messages.h"
#include "cli/syncing.h"
#include "cli/wheel.h"
#include "engine/words.h"

/*
 * For g_free(). NULL if the file or its wheel is not there. With a 32-bit time_t,
 * g_file_get_contents() would refuse a file from after 2038.
 */
static char *read_word(const char *name, const char *file)
{
	g_autofree char *path = g_strconcat(SYSFS_PREFIX, name, "/", file, NULL);
	FILE *stream = fopen(path, "re");
	char text[64], *word;

	if (!stream)
		return NULL;
	word = fgets(text, sizeof(text), stream) ? g_strdup(g_strchomp(text)) : NULL;
	fclose(stream);
	return word;
}

static uint64_t read_number(const char *name, const char *file)
{
	g_autofree char *word = read_word(name, file);

	return word ? strtoull(word, NULL, 10) : 0;
}

bool read_keeper_state(const char *name, struct keeper_state *keeper)
{
	g_autofree char *word = read_word(name, "keeper");

	*keeper = (struct keeper_state){
		.error = (int)read_number(name, "keeper_error"),
		.unsaved = read_number(name, "unsaved"),
		.unsaved_ns = read_number(name, "unsaved_ns"),
	};
	for (; word && keeper->state <= TIMEWHEEL_KEEPER_HALF_RESTORED; keeper->state++)
		if (strcmp(word, tw_keeper_name(keeper->state)) == 0)
			return true;
	return false;
}

static const char *why_keeper_did_not_save(const char *name)
{
	struct keeper_state keeper;

	switch (read_keeper_state(name, &keeper) ? keeper.state : TIMEWHEEL_KEEPER_NONE) {
	case TIMEWHEEL_KEEPER_GONE:
	case TIMEWHEEL_KEEPER_HALF_RESTORED:
		return "the wheel's keeper is gone; start it again, and it catches up";
	case TIMEWHEEL_KEEPER_RESTORING:
		return "the keeper is still restoring the wheel; try again when it has finished";
	case TIMEWHEEL_KEEPER_FAILING:
		return g_strdup_printf("the keeper cannot write its database: %s; it catches up "
				       "when that is mended", strerror(keeper.error));
	default:
		return "the keeper was gone, failing or restoring; see 'timewheel doctor'";
	}
}

static const char *why_sync_failed(const char *name, struct timewheel *wheel, int err)
{
	if (!name)
		return "a user wheel is never kept on disk; use a named wheel with a keeper";
	if (timewheel_get_version(wheel) == 1)
		return explain(-EOPNOTSUPP);
	if (err == -EINVAL)
		return "the wheel was never kept on disk; give its unit DURABLE=yes, or run "
		       "'timewheel keep'";
	return err == -EIO ? why_keeper_did_not_save(name) : explain(err);
}

void finish_changes(const struct invocation *call, struct timewheel *wheel)
{
	int err = call->options[OPTION_SYNC] ? timewheel_sync(wheel) : 0;

	if (err == -ENODEV)
		fail(EXIT_NOT_FOUND, "cannot sync: the wheel was destroyed meanwhile, and the "
		     "change may or may not be on disk");
	if (err)
		fail(EXIT_REFUSED, "cannot sync: %s. The change stays applied, but may not be on "
		     "disk", why_sync_failed(call->options[OPTION_WHEEL], wheel, err));
	timewheel_close(wheel);
}
