// SPDX-License-Identifier: MIT
/* The back end for wheels in the kernel. */
#include <stdlib.h>

#include "backend.h"
#include "frames.h"
#include "node.h"
#include "served.h"

#define READ_WRITE	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

/* Two descriptors only for a user wheel, as a read-write open makes a private one. */
struct device {
	struct timewheel wheel;
	int write_fd;
};

static struct device *device_of(struct timewheel *wheel)
{
	return (struct device *)wheel;
}

static void device_close(struct timewheel *wheel)
{
	if (device_of(wheel)->write_fd != wheel->fd)
		close(device_of(wheel)->write_fd);
	close(wheel->fd);
	free(wheel);
}

/* Whether @result means that the relay is to be asked. */
static bool is_for_relay(struct timewheel *wheel, int result)
{
	if (result == -EREMOTE)
		wheel->is_relayed = true;
	return result == -EREMOTE;
}

static int device_write(struct timewheel *wheel, const struct timewheel_request *requests,
			size_t count)
{
	ssize_t bytes = write(device_of(wheel)->write_fd, requests, count * sizeof(*requests));

	if (bytes < 0 && is_for_relay(wheel, -errno))
		return tw_frames_write(wheel, requests, count);
	return bytes < 0 ? -errno : (int)(bytes / sizeof(*requests));
}

static int device_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	ssize_t bytes = read(wheel->fd, events, most * sizeof(*events));

	return bytes < 0 ? -errno : (int)(bytes / sizeof(*events));
}

static int device_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
			 size_t count)
{
	struct timewheel_submit submit = { (uintptr_t)requests, count };
	int result;

	/* A reader may plan without write access, but a writer's plan serves every reader. */
	if (requests->request.op == TIMEWHEEL_OP_PLAN && device_of(wheel)->write_fd == wheel->fd)
		return node_ioctl(wheel->fd, TIMEWHEEL_IOC_PLAN, &submit);
	result = node_ioctl(device_of(wheel)->write_fd, TIMEWHEEL_IOC_SUBMIT, &submit);
	return is_for_relay(wheel, result) ? tw_frames_submit(wheel, requests, count) : result;
}

static noinline int fetch_from_relay(struct timewheel *wheel, unsigned int command,
				     struct timewheel_fetch *fetch)
{
	struct tw_fetch_call call;

	tw_fetch_call_begin(&call, command, fetch);
	return tw_fetch_call_end(&call, fetch,
				 wheel->backend->control(wheel, TW_CONTROL_ASK, &call.exchange));
}

static int device_fetch(struct timewheel *wheel, unsigned int command,
			struct timewheel_fetch *fetch)
{
	int result = node_ioctl(wheel->fd, command, fetch);

	return is_for_relay(wheel, result) ? fetch_from_relay(wheel, command, fetch) : result;
}

static int ask_keeper(const struct timewheel *wheel, struct tw_exchange *exchange)
{
	struct tw_frame frame = { exchange->size, exchange->kind };
	struct timewheel_message message = {
		.size = sizeof(frame) + exchange->size,
		.room = sizeof(exchange->reply) + min_t(size_t, exchange->room, TW_BODY_BYTES),
	};
	char *bytes = malloc(max(message.size, message.room));
	int size;

	if (!bytes)
		return -ENOMEM;
	memcpy(mempcpy(bytes, &frame, sizeof(frame)), exchange->body ?: "", exchange->size);
	message.buffer = (uintptr_t)bytes;
	size = node_ioctl(wheel->fd, TIMEWHEEL_IOC_ASK, &message);
	if (size >= (int)sizeof(exchange->reply)) {
		memcpy(&exchange->reply, bytes, sizeof(exchange->reply));
		exchange->reply.size = size - sizeof(exchange->reply);
		if (exchange->reply.size)
			memcpy(exchange->answer, bytes + sizeof(exchange->reply),
			       exchange->reply.size);
	} else {
		exchange->reply.result = size < 0 ? size : -EBADMSG;
	}
	free(bytes);
	return exchange->reply.result;
}

static bool changes_wheel(unsigned int command, const void *argument)
{
	const struct timewheel_tuning *tuning = argument;
	const struct timewheel_sweep *sweep = argument;

	return command == TIMEWHEEL_IOC_CLEAR ||
	       (command == TIMEWHEEL_IOC_TUNE && tuning->change) ||
	       (command == TIMEWHEEL_IOC_SWEEP && !(sweep->flags & TIMEWHEEL_SWEEP_ONLY_COUNT));
}

static int device_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	int fd = changes_wheel(command, argument) ? device_of(wheel)->write_fd : wheel->fd, result;

	if (command == TW_CONTROL_SYNC)
		return fsync(fd) ? -errno : 0;
	result = command == TW_CONTROL_ASK ? ask_keeper(wheel, argument) :
					     node_ioctl(fd, command, argument);
	if (is_for_relay(wheel, result) &&
	    (command == TIMEWHEEL_IOC_TUNE || command == TIMEWHEEL_IOC_SWEEP))
		return tw_frames_control(wheel, command, argument);
	return result == -ENOTTY && wheel->has_old_module ? -EOPNOTSUPP : result;
}

static const struct tw_backend device_backend = {
	.submit = device_submit,
	.fetch = device_fetch,
	.write = device_write,
	.read = device_read,
	.control = device_control,
	.close = device_close,
	.is_in_kernel = true,
};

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
	struct device *device;

	*wheel = NULL;
	if (fd < 0)
		return fd;
	device = malloc(sizeof(*device));
	if (!device) {
		close(fd);
		return -ENOMEM;
	}
	*device = (struct device){ { &device_backend, fd }, fd };
	*wheel = &device->wheel;
	device->wheel.has_old_module = timewheel_get_version(*wheel) < 4;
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

	*wheel = NULL;
	if (tw_served_folder())
		return -EDESTADDRREQ;
	if ((flags & READ_WRITE) != READ_WRITE)
		return open_path(wheel, DEVICE_PATH, flags);

	err = open_path(wheel, DEVICE_PATH, flags & ~TIMEWHEEL_OPEN_WRITE);
	fd = err ? err : node_open(DEVICE_PATH, O_WRONLY);
	if (fd < 0)
		return abandon(wheel, fd);
	device_of(*wheel)->write_fd = fd;
	return 0;
}

int timewheel_open_named(struct timewheel **wheel, const char *name, unsigned int flags)
{
	char path[sizeof(NAMED_FOLDER) + TIMEWHEEL_NAME_SIZE] = NAMED_FOLDER;
	int err = node_copy_name(path + strlen(NAMED_FOLDER), name);

	*wheel = NULL;
	if (tw_served_folder())
		err = tw_open_served(wheel, name, flags, TW_PATIENCE_S);
	else if (!err)
		err = open_path(wheel, path, flags);
	/* That shows whether it is relayed. */
	if (!err && flags & TIMEWHEEL_OPEN_READ)
		tw_describe_at_once(*wheel, &(struct timewheel_status){});
	return err;
}
