// SPDX-License-Identifier: MIT
/* Creating, changing and destroying shared wheels. */
#include "admin.h"
#include "backend.h"
#include "node.h"
#include "protocol.h"
#include "served.h"
#include "launch.h"

/* Read-write, since any other open would make the caller's user wheel busy. */
static int ask_module(unsigned long command, void *argument)
{
	int fd = node_open(DEVICE_PATH, O_RDWR), err;

	if (fd < 0)
		return fd == -ENOENT ? -ENODEV : fd;
	err = node_ioctl(fd, command, argument);
	close(fd);
	return err;
}

static int ask_server(unsigned long command, const char *name, void *argument)
{
	struct timewheel *wheel;
	int err = tw_open_served(&wheel, name, TIMEWHEEL_OPEN_WRITE, TW_PATIENCE_S);

	if (err)
		return err;
	err = wheel->backend->control(wheel, command, argument);
	timewheel_close(wheel);
	return err;
}

/* @name is NULL for what concerns user wheels. */
static int administer(unsigned long command, const char *name, void *argument)
{
	if (!tw_served_folder())
		return ask_module(command, argument);
	if (command == TIMEWHEEL_IOC_CREATE)
		return tw_launch_server(argument);
	if (name)
		return ask_server(command, name, argument);
	return command == TIMEWHEEL_IOC_NEXT_USER ? -ENOENT : -EDESTADDRREQ;
}

int tw_create_named(const char *name, struct timewheel_create create)
{
	return node_copy_name(create.name, name) ?: administer(TIMEWHEEL_IOC_CREATE, name, &create);
}

int timewheel_create_named(const char *name, const struct timewheel_settings *settings,
			   uint32_t uid, uint32_t gid, uint32_t mode)
{
	struct timewheel_create create = { .uid = uid, .gid = gid, .mode = mode };

	if (settings)
		create.settings = *settings;
	return tw_create_named(name, create);
}

static int change_limit(unsigned long command, const char *name, uint64_t max)
{
	struct timewheel_set_max change = { .max = max };
	struct timewheel_tuning tuning = { .max = max, .max_bytes = max };
	int err = node_copy_name(change.name, name);

	if (err || !tw_served_folder())
		return err ?: ask_module(command, &change);
	tuning.change = command == TIMEWHEEL_IOC_SET_MAX ? TIMEWHEEL_TUNE_MAX :
							   TIMEWHEEL_TUNE_MAX_BYTES;
	return ask_server(TIMEWHEEL_IOC_TUNE, name, &tuning);
}

int timewheel_change_max(const char *name, uint64_t max)
{
	return change_limit(TIMEWHEEL_IOC_SET_MAX, name, max);
}

int timewheel_change_max_bytes(const char *name, uint64_t max_bytes)
{
	return change_limit(TIMEWHEEL_IOC_SET_MAX_BYTES, name, max_bytes);
}

int timewheel_destroy_named(const char *name, unsigned int flags)
{
	struct timewheel_destroy destroy = { .flags = flags };
	int err = node_copy_name(destroy.name, name);

	return err ? err : administer(TIMEWHEEL_IOC_DESTROY, name, &destroy);
}

int timewheel_destroy_user(uint32_t uid, unsigned int flags)
{
	struct timewheel_destroy destroy = { .uid = uid, .flags = flags | TIMEWHEEL_DESTROY_USER };

	return administer(TIMEWHEEL_IOC_DESTROY, NULL, &destroy);
}

int timewheel_next_user(uint32_t *uid, struct timewheel_status *status)
{
	struct timewheel_user user = { .uid = *uid };
	int err = administer(TIMEWHEEL_IOC_NEXT_USER, NULL, &user);

	if (err)
		return err;
	*uid = user.uid;
	*status = user.status;
	return 0;
}
