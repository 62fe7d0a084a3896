/* SPDX-License-Identifier: MIT */
/* A served wheel's files in TIMEWHEEL_DIR. */
#ifndef SERVER_FOLDER_H
#define SERVER_FOLDER_H

/* An empty file beside the socket. It tells a relayed wheel even while its relay is down. */
#define RELAYED_SUFFIX	".relayed"
#define LOCK_SUFFIX	".lock"

/* Absolute, and for g_free(). */
char *folder_path(const char *name, const char *suffix);
/* Makes the folder, and keeps other servers off @name until the exit. A failure is that exit. */
void folder_lock_name(const char *name);

#endif
