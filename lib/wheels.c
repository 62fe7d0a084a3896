// SPDX-License-Identifier: MIT
/* The calls on an open wheel, whichever back end it has. */
#include <errno.h>
#include <time.h>

#include "backend.h"
#include "engine/settings.h"

static size_t at_most_per_call(size_t count)
{
	return count < TW_MOST_PER_CALL ? count : TW_MOST_PER_CALL;
}

void timewheel_close(struct timewheel *wheel)
{
	if (wheel)
		wheel->backend->close(wheel);
}

int timewheel_fd(const struct timewheel *wheel)
{
	return wheel->fd;
}

int timewheel_submit(struct timewheel *wheel, const struct timewheel_request *requests,
		     size_t count, size_t *applied)
{
	size_t done = 0;
	int result = 0;

	/* After a short count, sending the rest tells why it stopped. */
	for (; done < count; done += result) {
		result = wheel->backend->submit(wheel, requests + done,
						at_most_per_call(count - done));
		if (result < 0)
			break;
	}
	if (applied)
		*applied = done;
	return result < 0 ? result : 0;
}

static int submit_one(struct timewheel *wheel, struct timewheel_request *request,
		      unsigned int flags)
{
	int result;

	if (flags > UINT16_MAX)
		return -EINVAL;
	request->flags = flags;
	result = wheel->backend->submit(wheel, request, 1);
	return result < 0 ? result : 0;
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
	return wheel->backend->clear(wheel);
}

int timewheel_sync(struct timewheel *wheel)
{
	return wheel->backend->sync ? wheel->backend->sync(wheel) : -EINVAL;
}

int timewheel_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	return wheel->backend->read(wheel, events, at_most_per_call(most));
}

int timewheel_configure(struct timewheel *wheel, const struct timewheel_settings *settings)
{
	return wheel->backend->configure(wheel, settings);
}

int timewheel_get_version(struct timewheel *wheel)
{
	return wheel->backend->get_version(wheel);
}

int timewheel_describe(struct timewheel *wheel, struct timewheel_status *status)
{
	return wheel->backend->describe(wheel, status);
}

int timewheel_get_status(struct timewheel *wheel, struct timewheel_status *status)
{
	return timewheel_describe(wheel, status) ?: tw_settings_for_version_1(&status->settings);
}

int timewheel_get_timer(struct timewheel *wheel, uint64_t id, struct timewheel_timer *timer)
{
	*timer = (struct timewheel_timer){ .id = id };
	return wheel->backend->get_timer(wheel, timer);
}

int timewheel_list_timers(struct timewheel *wheel, uint64_t *cursor,
			  struct timewheel_timer *timers, size_t most)
{
	return wheel->backend->list_timers(wheel, cursor, timers, at_most_per_call(most));
}

int64_t timewheel_get_time(struct timewheel *wheel)
{
	return wheel->backend->get_time(wheel);
}

int timewheel_advance(struct timewheel *wheel, uint64_t ns)
{
	return wheel->backend->advance ? wheel->backend->advance(wheel, ns) : -EINVAL;
}

int64_t timewheel_get_wall_time(struct timewheel *wheel)
{
	return wheel->backend->get_wall_time ? wheel->backend->get_wall_time(wheel) :
					       timewheel_now(TIMEWHEEL_CLOCK_REALTIME);
}

int timewheel_set_wall_time(struct timewheel *wheel, int64_t ns)
{
	return wheel->backend->set_wall_time ? wheel->backend->set_wall_time(wheel, ns) : -EINVAL;
}

int64_t timewheel_now(unsigned int clock)
{
	static const clockid_t clocks[] = {
		[TIMEWHEEL_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
		[TIMEWHEEL_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
		[TIMEWHEEL_CLOCK_REALTIME] = CLOCK_REALTIME,
	};
	struct timespec now;

	if (clock > TIMEWHEEL_CLOCK_REALTIME)
		return -EINVAL;
	clock_gettime(clocks[clock], &now);
	return now.tv_sec * (int64_t)TIMEWHEEL_SECOND + now.tv_nsec;
}
