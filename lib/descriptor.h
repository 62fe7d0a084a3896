/* SPDX-License-Identifier: MIT */
/* Inside the library: keeping clear of standard input, output and error. */
#ifndef TIMEWHEEL_DESCRIPTOR_H
#define TIMEWHEEL_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * Takes what open() or its like returned, and gives a descriptor above 2, or -errno.
 * Or a program that was started with its output closed would print into its wheel.
 */
static inline int own_descriptor(int fd)
{
	int moved;

	if (fd < 0)
		return -errno;
	if (fd > STDERR_FILENO)
		return fd;
	moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved < 0 ? -EMFILE : moved;
}

#endif
