/* SPDX-License-Identifier: MIT */
/*
 * The writer's care of the file and its write-ahead log, where SQLite takes none. SQLite
 * commits to a log that has been removed or cut, and takes a missing one for empty. It lets
 * a log grow that the disk has no room to move into the file, and leaves old payloads in it.
 */
#ifndef STORE_LOG_H
#define STORE_LOG_H

#include "store/store.h"

/* The longest time for which a commit stays in the log, unless a reader holds it there. */
#define CHECKPOINT_MS	5000

enum log_state {
	LOG_SOUND,
	LOG_DISTURBED,		/* someone has changed the files, perhaps harmlessly */
	LOG_FILE_GONE,		/* the database's name is no longer that of our file */
};

int log_open(struct store *store);
/* Moves what is sound into the file. Any store may be given. */
void log_close(struct store *store);

/* Around each commit. The first fails if the disk has no room for its checkpoint. */
int log_prepare_commit(struct store *store);
void log_note_commit(struct store *store);

enum log_state log_state(struct store *store);
/* Empties the log into the file, if that is due or @at_once. A failure loses nothing. */
void log_checkpoint(struct store *store, bool at_once);
/* Milliseconds until that is due, and at most CHECKPOINT_MS. */
int log_ms_to_checkpoint(const struct store *store);
/* How many bytes a transaction can change without much fear of a full disk. */
int64_t log_room(const struct store *store);

/*
 * The file's inode records how many commits the file and its log should have. So a log
 * that is lost while no keeper runs is missed, and a backup in the file's place is not blamed.
 */
int64_t log_promised_commits(int fd);
void log_promise_commits(int fd, int64_t commits);

#endif
