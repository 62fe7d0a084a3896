// SPDX-License-Identifier: MIT
/* The thin layer: one open wheel. */
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "node.h"

#define READ_WRITE	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

/* The kernel cuts a call short at 2 GiB, which is no whole number of records. */
#define MOST_PER_CALL	((size_t)1 << 24)

/* Two descriptors only for a user wheel, as a read-write open makes a private one. */
struct timewheel {
	int read_fd;
	int write_fd;
};

static size_t at_most_per_call(size_t count)
{
	return count < MOST_PER_CALL ? count : MOST_PER_CALL;
}

static int open_flags(unsigned int flags)
{
	int nonblock = flags & TIMEWHEEL_OPEN_NONBLOCK ? O_NONBLOCK : 0;

	switch (flags & ~TIMEWHEEL_OPEN_NONBLOCK) {
	case TIMEWHEEL_OPEN_READ:
		return O_RDONLY | nonblock;
	case TIMEWHEEL_OPEN_WRITE:
		return O_WRONLY | nonblock;
	case READ_WRITE:
		return O_RDWR | nonblock;
	default:
		return -EINVAL;
	}
}

static int open_path(struct timewheel **wheel, const char *path, unsigned int flags)
{
	int mode = open_flags(flags), fd = mode < 0 ? mode : node_open(path, mode);

	*wheel = NULL;
	if (fd < 0)
		return fd;
	*wheel = malloc(sizeof(**wheel));
	if (!*wheel) {
		close(fd);
		return -ENOMEM;
	}
	**wheel = (struct timewheel){ fd, fd };
	return 0;
}

static int abandon(struct timewheel **wheel, int err)
{
	timewheel_close(*wheel);
	*wheel = NULL;
	return err;
}

int timewheel_open_private(struct timewheel **wheel, const struct timewheel_settings *settings,
			   unsigned int flags)
{
	int err = open_path(wheel, DEVICE_PATH, flags | READ_WRITE);

	if (!err && settings)
		err = timewheel_configure(*wheel, settings);
	return err ? abandon(wheel, err) : 0;
}

int timewheel_open_user(struct timewheel **wheel, unsigned int flags)
{
	int err, fd;

	if ((flags & READ_WRITE) != READ_WRITE)
		return open_path(wheel, DEVICE_PATH, flags);

	err = open_path(wheel, DEVICE_PATH, flags & ~TIMEWHEEL_OPEN_WRITE);
	fd = err ? err : node_open(DEVICE_PATH, O_WRONLY);
	if (fd < 0)
		return abandon(wheel, fd);
	(*wheel)->write_fd = fd;
	return 0;
}

int timewheel_open_named(struct timewheel **wheel, const char *name, unsigned int flags)
{
	char path[sizeof(NAMED_FOLDER) + TIMEWHEEL_NAME_SIZE] = NAMED_FOLDER;
	int err = node_copy_name(path + strlen(NAMED_FOLDER), name);

	*wheel = NULL;
	return err ? err : open_path(wheel, path, flags);
}

void timewheel_close(struct timewheel *wheel)
{
	if (!wheel)
		return;
	if (wheel->write_fd != wheel->read_fd)
		close(wheel->write_fd);
	close(wheel->read_fd);
	free(wheel);
}

int timewheel_fd(const struct timewheel *wheel)
{
	return wheel->read_fd;
}

int timewheel_submit(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count, size_t *applied)
{
	size_t done = 0;
	int err = 0;

	/* After a short write, writing the rest tells why it stopped. */
	while (!err && done < count) {
		ssize_t bytes = write(wheel->write_fd, requests + done,
				      at_most_per_call(count - done) * sizeof(*requests));

		if (bytes < 0)
			err = -errno;
		else
			done += bytes / sizeof(*requests);
	}
	if (applied)
		*applied = done;
	return err;
}

static int submit_one(struct timewheel *wheel, struct timewheel_request *request,
		      unsigned int flags)
{
	if (flags > UINT16_MAX)
		return -EINVAL;
	request->flags = flags;
	return write(wheel->write_fd, request, sizeof(*request)) < 0 ? -errno : 0;
}

int timewheel_set(struct timewheel *wheel, uint64_t id, uint64_t when_ns, uint64_t period_ns,
		  uint64_t data, unsigned int flags)
{
	struct timewheel_request request = {
		.op = TIMEWHEEL_OP_SET,
		.id = id,
		.when_ns = when_ns,
		.period_ns = period_ns,
		.data = data,
	};

	return submit_one(wheel, &request, flags);
}

int timewheel_cancel(struct timewheel *wheel, uint64_t id, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_CANCEL, .id = id };

	return submit_one(wheel, &request, flags);
}

int timewheel_ack(struct timewheel *wheel, uint64_t id, uint64_t receipt, unsigned int flags)
{
	struct timewheel_request request = { .op = TIMEWHEEL_OP_ACK, .id = id, .data = receipt };

	return submit_one(wheel, &request, flags);
}

int timewheel_clear(struct timewheel *wheel)
{
	return node_ioctl(wheel->write_fd, TIMEWHEEL_IOC_CLEAR, NULL);
}

int timewheel_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	ssize_t bytes = read(wheel->read_fd, events, at_most_per_call(most) * sizeof(*events));

	return bytes < 0 ? -errno : (int)(bytes / sizeof(*events));
}

int timewheel_configure(struct timewheel *wheel, const struct timewheel_settings *settings)
{
	return node_ioctl(wheel->write_fd, TIMEWHEEL_IOC_CONFIGURE, (void *)settings);
}

int timewheel_get_version(struct timewheel *wheel)
{
	uint32_t version = 0;
	int err = node_ioctl(wheel->read_fd, TIMEWHEEL_IOC_VERSION, &version);

	return err ? err : (int)version;
}

int timewheel_get_status(struct timewheel *wheel, struct timewheel_status *status)
{
	return node_ioctl(wheel->read_fd, TIMEWHEEL_IOC_STATUS, status);
}

int timewheel_get_timer(struct timewheel *wheel, uint64_t id, struct timewheel_timer *timer)
{
	*timer = (struct timewheel_timer){ .id = id };
	return node_ioctl(wheel->read_fd, TIMEWHEEL_IOC_GET, timer);
}

int timewheel_list_timers(struct timewheel *wheel, uint64_t *cursor,
			  struct timewheel_timer *timers, size_t most)
{
	struct timewheel_list list = {
		.cursor = *cursor,
		.timers = (uintptr_t)timers,
		.capacity = at_most_per_call(most),
	};
	int err = node_ioctl(wheel->read_fd, TIMEWHEEL_IOC_LIST, &list);

	if (err)
		return err;
	*cursor = list.cursor;
	return (int)list.count;
}

int64_t timewheel_now(unsigned int clock)
{
	struct timespec now;

	if (clock != TIMEWHEEL_CLOCK_MONOTONIC && clock != TIMEWHEEL_CLOCK_BOOTTIME)
		return -EINVAL;
	clock_gettime(clock == TIMEWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC, &now);
	return now.tv_sec * (int64_t)TIMEWHEEL_SECOND + now.tv_nsec;
}
