/* SPDX-License-Identifier: MIT */
/* The files that bring a named wheel back after a boot. */
#ifndef CLI_STATE_FILES_H
#define CLI_STATE_FILES_H

#include <stdbool.h>

#define STATE_FOLDER	"/var/lib/timewheel"

/* These are for g_free(). */
char *database_of(const char *name);
/* Where the unit saves a wheel that stops with no keeper. That file outranks the database. */
char *saved_file_of(const char *name);

bool file_exists(const char *path);
bool is_stored(const char *name);

/* Makes the folder, and keeps other creates and destroys out until the exit. 0 or -errno. */
int lock_state_folder(void);
/* Puts the name @path on disk, or its absence. 0 or -errno. */
int sync_name(const char *path);
/* Waits until no keeper has @database, or for @seconds. */
void await_release(const char *database, int seconds);

/* Removes a database and its log. */
void remove_database(const char *database);

/* A failure of these ends the program. They may be killed at any point, and run again. */

/* Renames a file, and any log of it, to end in ".old". */
void set_aside(const char *path);
/* If there is a file @saved, of either format, it becomes the @database of the wheel @name. */
void take_over(const char *saved, const char *database, const char *name);

#endif
