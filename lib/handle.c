// SPDX-License-Identifier: MIT
/* The calls on an open wheel as a whole. */
#include <errno.h>

#include "backend.h"
#include "protocol.h"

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
	int err = wheel->backend->control(wheel, TIMEWHEEL_IOC_CLEAR, NULL);
	struct timewheel_sweep all = {};

	if (err != -EREMOTE)
		return err;
	do
		err = wheel->backend->control(wheel, TIMEWHEEL_IOC_SWEEP, &all);
	while (!err && all.cursor != TIMEWHEEL_WALK_END);
	return err;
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

bool tw_is_remote(const struct timewheel *wheel)
{
	return wheel->is_served || wheel->is_relayed;
}

int tw_describe_at_once(struct timewheel *wheel, struct timewheel_status *status)
{
	int err = wheel->backend->control(wheel, TIMEWHEEL_IOC_DESCRIBE, status);

	if (!err && status->flags & TIMEWHEEL_STATUS_RELAYED)
		wheel->is_relayed = true;
	if (!err && status->kind != TIMEWHEEL_KIND_PRIVATE)
		wheel->known_clock = status->settings.clock + 1;
	return err;
}

int tw_refresh_figures(struct timewheel *wheel)
{
	return wheel->backend->control(wheel, TW_CONTROL_ASK,
				       &(struct tw_exchange){ TW_FRAME_REFRESH });
}

/* A relay that cannot give fresh figures shows that as the keeper's state. */
int timewheel_describe(struct timewheel *wheel, struct timewheel_status *status)
{
	int err = tw_describe_at_once(wheel, status);

	if (err || !(status->flags & TIMEWHEEL_STATUS_RELAYED))
		return err;
	tw_refresh_figures(wheel);
	return tw_describe_at_once(wheel, status);
}

void tw_await_commit(struct timewheel *wheel)
{
	wheel->backend->control(wheel, TW_CONTROL_ASK, &(struct tw_exchange){ TW_FRAME_COMMIT });
}

int timewheel_get_status(struct timewheel *wheel, struct timewheel_status *status)
{
	return timewheel_describe(wheel, status);
}

/* A private wheel's timers have room for a lease or have none, so it must be empty for this. */
static int change_whether_leased(struct timewheel *wheel, struct timewheel_tuning *tuning)
{
	struct timewheel_settings settings;
	struct timewheel_status before;
	int err = timewheel_describe(wheel, &before);

	if (err || !(tuning->change & TIMEWHEEL_TUNE_LEASE) ||
	    !tuning->lease_ns == !before.settings.lease_ns)
		return err ?: -ENOLCK;
	settings = before.settings;
	settings.lease_ns = tuning->lease_ns;
	settings.attempts = tuning->lease_ns ? TIMEWHEEL_DEFAULT_ATTEMPTS : 0;
	settings.backoff_ns = tuning->lease_ns ? TIMEWHEEL_DEFAULT_BACKOFF_NS : 0;
	err = timewheel_configure(wheel, &settings);
	if (err)
		return err;
	err = wheel->backend->control(wheel, TIMEWHEEL_IOC_TUNE, tuning);
	/* A tuning makes all its changes or none. */
	if (err)
		timewheel_configure(wheel, &before.settings);
	return err;
}

int timewheel_tune(struct timewheel *wheel, struct timewheel_tuning *tuning)
{
	int err = wheel->backend->control(wheel, TIMEWHEEL_IOC_TUNE, tuning);

	return err == -ENOLCK ? change_whether_leased(wheel, tuning) : err;
}
