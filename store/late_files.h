/* SPDX-License-Identifier: MIT */
#ifndef STORE_LATE_FILES_H
#define STORE_LATE_FILES_H

/* Call it once SQLite is configured, and before it opens a file. */
void let_sqlite_see_late_files(void);

#endif
