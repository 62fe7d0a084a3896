/* SPDX-License-Identifier: MIT */
/* Inside the library: finding and opening the device's nodes. */
#ifndef TIMEWHEEL_NODE_H
#define TIMEWHEEL_NODE_H

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "descriptor.h"
#include "engine/words.h"
#include "timewheel.h"

#define DEVICE_PATH	"/dev/timewheel"
#define NAMED_FOLDER	"/dev/timewheels/"
#define SYSFS_PREFIX	"/sys/class/timewheel/wheel-"
/* The least TIMEWHEEL_VERSION that has all the calls which the library makes. */
#define OLDEST_MODULE	2

static inline int node_ioctl(int fd, unsigned long command, void *argument)
{
	int result = ioctl(fd, command, argument);

	return result < 0 ? -errno : result;
}

/* Returns a descriptor that speaks binary. */
static inline int node_open(const char *path, int flags)
{
	uint32_t format = TIMEWHEEL_FORMAT_BINARY, version = 0;
	int fd = own_descriptor(open(path, flags | O_CLOEXEC | O_NOCTTY)), err;

	if (fd < 0)
		return fd == -ENXIO ? -ENODEV : fd;
	err = node_ioctl(fd, TIMEWHEEL_IOC_VERSION, &version);
	if (!err && version < OLDEST_MODULE)
		err = -EOPNOTSUPP;
	err = err ?: node_ioctl(fd, TIMEWHEEL_IOC_SET_FORMAT, &format);
	if (!err)
		return fd;
	close(fd);
	return err == -ENOTTY ? -ENODEV : err;
}

/* Checked here too, since a name becomes part of a path. @field is zeroed. */
static inline int node_copy_name(char *field, const char *name)
{
	if (!tw_name_is_valid(name))
		return -EINVAL;
	memcpy(field, name, strlen(name) + 1);
	return 0;
}

#endif
