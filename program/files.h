/* SPDX-License-Identifier: MIT */
#ifndef PROGRAM_FILES_H
#define PROGRAM_FILES_H

#include <stdbool.h>
#include <sys/stat.h>

/* A file that is open may since have been removed, or replaced by another. */
static inline bool is_file_at(int fd, const char *path)
{
	struct stat ours, named;

	return fstat(fd, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
	       ours.st_ino == named.st_ino;
}

#endif
