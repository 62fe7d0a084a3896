/* SPDX-License-Identifier: MIT */
/*
 * SQLite's secure_delete wipes a row where it lies. But when SQLite packs a page anew, copies
 * of rows stay in its unused middle, and outlast their deletion. These wipe that part.
 */
#ifndef STORE_SCRUB_H
#define STORE_SCRUB_H

#include <sqlite3.h>
#include <stddef.h>

/* Some pages begin with the number of another. A higher one would look like a page of rows. */
#define SCRUB_MOST_PAGES	"218103807"

/* In each page that this connection writes to the database from now on. */
void scrub_checkpoints(sqlite3 *db);
/* In all pages, for those that others wrote. Only for the one writer, while the log is empty. */
void scrub_file(int fd, size_t page_bytes);

#endif
