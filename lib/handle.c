// SPDX-License-Identifier: MIT
/* The calls on an open wheel as a whole. */
#include "backend.h"

void timewheel_close(struct timewheel *wheel)
{
	if (wheel)
		wheel->backend->close(wheel);
}

int timewheel_fd(const struct timewheel *wheel)
{
	if (wheel->backend->watch)
		wheel->backend->watch(wheel);
	return wheel->fd;
}

int timewheel_clear(struct timewheel *wheel)
{
	return wheel->backend->control(wheel, TIMEWHEEL_IOC_CLEAR, NULL);
}

int timewheel_sync(struct timewheel *wheel)
{
	return wheel->backend->control(wheel, TW_CONTROL_SYNC, NULL);
}

int timewheel_configure(struct timewheel *wheel, const struct timewheel_settings *settings)
{
	return wheel->backend->control(wheel, TIMEWHEEL_IOC_CONFIGURE, (void *)settings);
}

int timewheel_get_version(struct timewheel *wheel)
{
	uint32_t version = 0;

	return wheel->backend->control(wheel, TIMEWHEEL_IOC_VERSION, &version) ?: (int)version;
}

int timewheel_describe(struct timewheel *wheel, struct timewheel_status *status)
{
	return wheel->backend->control(wheel, TIMEWHEEL_IOC_DESCRIBE, status);
}

int timewheel_get_status(struct timewheel *wheel, struct timewheel_status *status)
{
	return timewheel_describe(wheel, status);
}
