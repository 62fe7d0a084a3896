// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/save.h"
#include "store/sql.h"

/* A series has its own offset, which is exact: a measured one could make 09:00 08:59:59.999. */
static void move_to_wall_clock(struct timewheel_job *job, int64_t measured)
{
	int64_t offset = job->series ? job->series->first_ns - job->deadline_ns : measured;

	job->deadline_ns += offset;
	job->due_ns += offset;
}

int save_to_scratch(struct store *scratch, struct save *save)
{
	struct timewheel_job *jobs;
	uint64_t cursor = 0;
	int count = 0;

	if (store_open_scratch(scratch) || store_create_tables(scratch))
		return -scratch->error;
	/* A keeper that is given this file and this very wheel must copy the wheel afresh. */
	save->stored.restored = true;
	save->stored.copying = true;
	/* A listing runs from the newest timer back, and a restore should set the oldest first. */
	scratch->last_number = 2 * TIMEWHEEL_TIMERS_MAX;
	scratch->counts_down = true;
	while (!scratch->error &&
	       (count = timewheel_list_jobs(save->wheel, &cursor, &jobs, SIZE_MAX, 0)) > 0) {
		for (int i = 0; i < count; i++) {
			struct timer_row row;

			move_to_wall_clock(&jobs[i], save->wall_offset_ns);
			timer_row_make(&row, &save->stored, &jobs[i]);
			store_put(scratch, &row);
		}
		free(jobs);
	}
	if (count < 0)
		store_fail(scratch, -count, "the timers cannot be listed: %s", strerror(-count));
	save->timers = keys_count(&scratch->keys);
	return store_commit(scratch, &save->stored);
}

static GMappedFile *map(struct store *scratch)
{
	g_autoptr(GError) error = NULL;
	GMappedFile *bytes = g_mapped_file_new_from_fd(scratch->fd, false, &error);

	if (!bytes)
		store_fail(scratch, EIO, "%s", error->message);
	return bytes;
}

/* Signals wait meanwhile, so that an interrupt leaves no draft behind. */
static void replace(struct store *old, GMappedFile *bytes)
{
	g_autoptr(GError) error = NULL;
	sigset_t all, before;
	struct stat was;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (!g_file_set_contents_full(old->real_path, g_mapped_file_get_contents(bytes),
				      (gssize)g_mapped_file_get_length(bytes),
				      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
				      0600, &error))
		store_fail(old, EIO, "%s", error->message);
	else if (old->fd >= 0 && fstat(old->fd, &was) == 0 &&
		 lchown(old->real_path, was.st_uid, was.st_gid) == 0)
		fchmodat(AT_FDCWD, old->real_path, private_mode(was.st_mode), AT_SYMLINK_NOFOLLOW);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

int save_scratch_as(struct store *scratch, const char *path)
{
	GMappedFile *bytes = map(scratch);
	struct store old;

	if (!bytes)
		return -scratch->error;
	if (!store_hold_for_replacing(&old, path))
		replace(&old, bytes);
	if (old.error)
		store_fail(scratch, old.error, "%s", old.reason);
	store_close(&old);
	g_mapped_file_unref(bytes);
	return -scratch->error;
}

int save_scratch_to_stream(struct store *scratch, FILE *stream)
{
	GMappedFile *bytes = map(scratch);

	if (!bytes)
		return -scratch->error;
	if (!fwrite(g_mapped_file_get_contents(bytes), g_mapped_file_get_length(bytes), 1,
		    stream) || fflush(stream))
		store_fail_by_errno(scratch);
	g_mapped_file_unref(bytes);
	return -scratch->error;
}
