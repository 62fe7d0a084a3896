/* SPDX-License-Identifier: MIT */
/* The files that bring a named wheel back after a boot. */
#ifndef CLI_STATE_FILES_H
#define CLI_STATE_FILES_H

#include <stdbool.h>

#define STATE_FOLDER	"/var/lib/timewheel"

/* That one, or TIMEWHEEL_DIR as an absolute path. */
const char *state_folder(void);

/* These are for g_free(). */
char *state_file_of(const char *name, const char *suffix);
char *database_of(const char *name);
/* Where the unit saves a wheel that stops with no keeper. That file outranks the database. */
char *saved_file_of(const char *name);

bool file_exists(const char *path);
bool is_stored(const char *name);
/* For a transient wheel that is made beside a stored one. */
void note_if_stored(const char *name);

/* 0 or -errno. The second also keeps other creates and destroys out until the exit. */
int make_state_folder(void);
int lock_state_folder(void);
/* Puts the name @path on disk, or its absence. 0 or -errno. */
int sync_name(const char *path);
/* Waits until no keeper or server has locked @path, and returns false after @seconds. */
bool await_release(const char *path, int seconds);

/* For a database, its log and its spool. */
bool has_any_part(const char *database);
void remove_database(const char *database);

/* A failure of these ends the program. They may be killed at any point, and run again. */

/* Renames a file, and any log of it, to end in ".old". */
void set_aside(const char *path);
/* If there is a file @saved, of either format, it becomes the @database of the wheel @name. */
void take_over(const char *saved, const char *database, const char *name);

#endif
